"""module_statistic, operator_mfu and calibrate_npu_gpu."""
import difflib
import json
import random
import re
import zipfile

import pytest

from ascend import AscendRank
from kineto import KinetoRank
from nvtx import NsysExport, mstx


def module(rank, name, start, end):
    mstx(rank, name, start, end, "Module")


def launch(rank, op, time, *kernels, link=(), **texts):
    """An operator of 1 us; each kernel is a name and a duration."""
    connections = []
    for place, (name, duration) in enumerate(kernels):
        start = 10_000 * time + 2000 * place
        connections.append(rank.kernel(name, start, start + duration, launch=time, **texts))
    rank.op(op, time, time + 1, [*connections, *link])


def statistic(result):
    return [row[:7] for row in result.select("SELECT * FROM ModuleStatistic")]


def sheet(path):
    """The texts and the merged ranges of a workbook's first sheet."""
    with zipfile.ZipFile(path) as book:
        return (re.findall(r"<t[^>]*>([^<]*)</t>", book.read("xl/sharedStrings.xml").decode()),
                re.findall(r'mergeCell ref="([^"]*)"', book.read("xl/worksheets/sheet1.xml").decode()))


def test_calls_add_up_and_variants_are_numbered(clusteran, data):
    rank = AscendRank(3)
    module(rank, "Net", 1, 100)
    for start in (10, 20):
        module(rank, "Linear", start, start + 9)
        launch(rank, "mm", start + 1, ("cast", 1), ("gemm", start))
    module(rank, "Linear", 30, 39)
    launch(rank, "mm", 31, ("gemm", 7))
    launch(rank, "add", 33, ("bias", 2))
    rank.op("c10d::allreduce_", 50, 51, [rank.comm("allReduce", "g", 0, 900_000, 900_005, launch=50)["connectionId"]])
    launch(rank, "outside", 200, ("k", 1))
    rank.write(data)
    result = clusteran.run("module_statistic", data, "--export_type", "text")
    assert statistic(result) == [
        ("Net", "Linear_0", "mm", "cast, gemm", 32000, 16000, 2), ("Net", "Linear_1", "mm", "gemm", 7000, 7000, 1),
        ("Net", "Linear_1", "add", "bias", 2000, 2000, 1),
        ("", "Net", "c10d::allreduce_", "hcom_allReduce_", 5000, 5000, 1)]
    texts, merged = sheet(result.directory / "ModuleStatistic" / "module_statistic_3.xlsx")
    assert merged == ["A2:A4", "B3:B4"] and "Kernel List" in texts and "Rank ID" not in texts


def test_backward_operators_follow_their_forward_ones(clusteran, data):
    rank = AscendRank(0)
    module(rank, "Net", 1, 100)
    module(rank, "Block", 5, 50)
    module(rank, "Linear", 10, 20)
    launch(rank, "mm", 11, ("gemm", 3))
    rank.op("aten::linear", 10.5, 13, [9000])
    rank.op("MmBackward0", 200, 210, [9000])
    launch(rank, "mm", 201, ("gemm_t", 4))
    rank.write(data)
    assert statistic(clusteran.run("module_statistic", data))[1] == (
        "Net/Block", "[Backward]Linear", "mm", "gemm_t", 4000, 4000, 1)


def test_nesting_has_no_limit(clusteran, data):
    rank = AscendRank(0)
    for depth in range(30):
        module(rank, f"m{depth}", depth + 1, 100 - depth)
    launch(rank, "mm", 50, ("gemm", 1))
    rank.write(data)
    assert statistic(clusteran.run("module_statistic", data))[0][:2] == ("/".join(f"m{n}" for n in range(29)), "m29")


def test_frames_stand_in_and_a_rank_without_any_names_the_setting(clusteran, data):
    for number in (0, 1):
        rank = KinetoRank(number, 2)
        if number == 0:
            rank.op("nn.Module: Net_0", 0, 100, "python_function")
            rank.op("nn.Module: Linear_0", 5, 50, "python_function")
        rank.op("aten::mm", 10, 20)
        rank.kernel("gemm", 30, 34, launch=12)
        rank.write(data)
    result = clusteran.run("module_statistic", data)
    assert statistic(result) == [("Net_0", "Linear_0", "aten::mm", "gemm", 4000, 4000, 1)]
    assert "rank 1" in result.stderr and "with_stack=True" in result.stderr
    clusteran.run("module_statistic", data, "--rank_list", 1, status=1)


def write_with_chip(rank, data):
    """10 cores at 1000 MHz: 81.92 TFLOP/s."""
    device = rank.write(data) / "PROF_000001" / "device_0"
    device.mkdir(parents=True)
    (device / "info.json.0").write_text(json.dumps({"DeviceInfo": [{"ai_core_num": 10, "aic_frequency": "1000"}]}))


def rated(rank, flops, time, dtype, *kernels):
    mstx(rank, f"{flops}-conv", time, time + 2, "mfu_flops")
    launch(rank, "aten::conv", time, *kernels, shapes='"2,3"', inputDataTypes=dtype, outputShapes='"4"')


def test_a_range_shares_its_flops_and_an_unknown_type_costs_only_its_range(clusteran, data):
    rank = AscendRank(0)
    module(rank, "Conv", 9, 15)
    rated(rank, 40_960_000_000, 10, "FLOAT16;FLOAT16", ("trans", 6), ("conv", 994))
    rated(rank, 1000, 20, "INT32", ("ints", 5))
    rated(rank, 4_096_000_000, 30, " ;int8", ("bytes", 100))
    write_with_chip(rank, data)
    result = clusteran.run("operator_mfu", data, "--export_type", "text")
    assert result.select("SELECT kernel_name, mfu, actual_tflops, chip_peak_tflops, input_shapes FROM OperatorMFU") == [
        ("trans", 0.5, 40.96, 81.92, "2,3"), ("conv", 0.5, 40.96, 81.92, "2,3"), ("bytes", 0.25, 40.96, 163.84, "2,3")]
    assert result.select("SELECT kernel_list, avg_mfu FROM ModuleMFU") == [("trans, conv", "50.0%,50.0%")]
    assert result.issues() == [(0, "unknown_peak", 1)]
    assert "Avg MFU" in sheet(result.directory / "OperatorMfu" / "operator_mfu_module_0.xlsx")[0]
    assert "MFU" in sheet(result.directory / "OperatorMfu" / "operator_mfu_kernel_0.xlsx")[0]


def test_without_a_peak_modules_have_no_mfu_column(clusteran, data):
    rank = AscendRank(0)
    module(rank, "Conv", 9, 15)
    rated(rank, 1000, 10, "FLOAT", ("conv", 5))
    rank.write(data)
    assert clusteran.run("operator_mfu", data, "--peak_tflops", 0.001).rows("ModuleMFU")[0]["avg_mfu"] == "20.0%"
    result = clusteran.run("operator_mfu", data)
    assert "OperatorMFU" not in result.tables() and "avg_mfu" not in result.rows("ModuleMFU")[0]
    assert "info.json" in result.stderr


def test_mfu_on_a_gpu_needs_its_peak(clusteran, data):
    rank = KinetoRank(0)
    rank.op("mfu_flops:2000000000-mm", 5, 25, "user_annotation")
    rank.op("aten::mm", 10, 20)
    rank.kernel("gemm", 30, 40, launch=12)
    rank.write(data)
    assert "--peak_tflops" in clusteran.run("operator_mfu", data, status=1).stderr
    clusteran.run("operator_mfu", data, "--peak_tflops", 0, status=2)
    assert clusteran.run("operator_mfu", data, "--peak_tflops", 800).select("SELECT mfu FROM OperatorMFU") == [(0.25,)]


def test_processes_of_one_export_stay_apart(clusteran, data):
    export = NsysExport()
    for device, duration in ((0, 10), (1, 20)):
        export.range("forward", 1 + device, 50, device)
        export.range("mfu_flops:2000000000-mm", 5, 25, device)
        export.range("aten::mm, op_id = 1", 10, 20, device)
        export.kernel("gemm", 12, 30, 30 + duration, device)
    result = clusteran.run("operator_mfu,pp_chart", export.write(data), "--peak_tflops", 800)
    assert result.select("SELECT mfu FROM OperatorMFU") == [(0.25,), (0.125,)]
    assert result.select("SELECT deviceId, endNs - startNs FROM StepTaskInfo") == [(0, 10000), (1, 20000)]


@pytest.fixture
def calibrate(clusteran, data, tmp_path):
    export = NsysExport()
    for device in (0, 1, 2):
        for text, start, end in (("QwenNet", 1, 100), ("Linear", 10, 20), ("aten::mm, op_id = 7", 11, 19),
                                 ("RMSNorm", 20, 30), ("Sampler", 40, 50)):
            export.range(text, start, end, device)
        for name, time, duration in (("gemm", 12, 2), ("gemm", 13, 2), ("splitk", 14, 9 + device), ("norm", 20, 4),
                                     ("pick", 41, 3), ("outside", 200, 50)):
            export.kernel(name, time, 100 * time, 100 * time + duration, device)
    baseline = export.write(tmp_path)
    for number in (0, 1):
        rank = AscendRank(number)
        module(rank, "QwenNet", 1, 100)
        for name, start, duration in (("AscendLinear", 10, 26), ("RmsNorm", 20, 2), ("Conv", 30, 12)):
            module(rank, name, start, start + 5)
            launch(rank, "op", start + 1, (name.lower(), duration))
        rank.write(data)
    return lambda *flags, **options: clusteran.run("calibrate_npu_gpu", data, "--baseline_profiling_path", baseline,
                                                   *flags, **options)


def test_calibration_report(calibrate):
    result = calibrate("--export_type", "text", "--dump_intermediate_results")
    absent = (" ", None, " ", None, " ", None)
    assert result.select("SELECT * FROM CompareProfileReportRank0") == [
        ("/QwenNet", "Sampler", "QwenNet", "Sampler", " ", *absent, "None", 1, "pick", 3, "15.00%", 3, " ", None),
        ("/QwenNet", "Linear", "QwenNet", "AscendLinear", "rule", "op", 1, "ascendlinear", 26, "65.00%", 26,
         "aten::mm", 3, "splitk, gemm", 13, "65.00%", pytest.approx(13 / 3), "2.00", 13),
        ("/QwenNet", "RMSNorm", "QwenNet", "RmsNorm", "fuzzy", "op", 1, "rmsnorm", 2, "5.00%", 2,
         "None", 1, "norm", 4, "20.00%", 4, "0.50", -2),
        ("QwenNet", "Conv", "QwenNet", "Conv", "rule", "op", 1, "conv", 12, "30.00%", 12, *absent, " ", None)]
    assert result.select('SELECT DISTINCT typeof("(GPU) Op Count") FROM CompareProfileReportRank0') == [
        ("integer",), ("null",)]
    assert result.select("SELECT * FROM GPUProfileRank1")[0][:6] == (
        "/QwenNet", "Linear", "aten::mm", 3, "splitk, gemm", 14)
    assert "leaves out rank 2" in result.stderr
    assert "A2:A4" in sheet(result.directory / "CalibrateNpuGpu" / "compare_profile_report_0.xlsx")[1]
    assert (result.directory / "CalibrateNpuGpu" / "npu_report_1.xlsx").exists()


@pytest.mark.parametrize("threshold, fuzzy", [(0, []), (0.99, []), (0.8, ["RmsNorm"]), (0.6, ["Conv", "RmsNorm"])])
def test_the_threshold_is_the_cutoff(calibrate, threshold, fuzzy):
    rows = calibrate("--fuzzy_threshold", threshold, "--rank_list", 1).rows("CompareProfileReportRank1")
    assert sorted(row["(NPU) Module"] for row in rows if row["Match Type"] == "fuzzy") == fuzzy


def test_calibration_needs_a_usable_baseline(clusteran, calibrate, data, tmp_path):
    calibrate("--fuzzy_threshold", 2, status=2)
    clusteran.run("calibrate_npu_gpu", data, status=2)
    export = NsysExport()
    export.kernel("k", 1, 2, 3)
    (tmp_path / "bare").mkdir()
    result = clusteran.run("calibrate_npu_gpu", data, "--bp", export.write(tmp_path / "bare"), status=1)
    assert "nsys -t nvtx" in result.stderr


@pytest.mark.parametrize("length", [12, 230])
def test_similarity_is_that_of_difflib(clusteran, data, tmp_path, length):
    choose = random.Random(length).choices
    letters = "abcé" * 12 + "".join(map(chr, range(0x4E00, 0x4E00 + length // 3)))
    gpu_names, npu_names = (["Qwen" + "".join(choose(letters, k=length)) for _ in range(25)] for _ in range(2))
    export, rank = NsysExport(), AscendRank(0)
    for place, (gpu_name, npu_name) in enumerate(zip(gpu_names, npu_names), 1):
        export.range(gpu_name, 10 * place, 10 * place + 5)
        export.kernel("k", 10 * place, 10 * place + 1, 10 * place + 2)
        module(rank, npu_name, 10 * place, 10 * place + 5)
        launch(rank, "op", 10 * place + 1, ("k", 1))
    rank.write(data)
    rows = clusteran.run("calibrate_npu_gpu", data, "--bp", export.write(tmp_path), "--fuzzy_threshold",
                         0.01).rows("CompareProfileReportRank0")
    assert {row["(NPU) Module"]: row["(GPU) Module"] for row in rows if row["Match Type"] == "fuzzy"} == {
        name: max(gpu_names, key=lambda other: (difflib.SequenceMatcher(None, f"/{other}", f"/{name}").ratio(), other))
        for name in npu_names}
