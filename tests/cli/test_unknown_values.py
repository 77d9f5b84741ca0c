"""What a capture does not record must not pass for a number, and what it does record must be used."""
import json

import pytest

from advice import Advice
from ascend import AscendRank, group_hash, ns
from comparison import Comparison
from kineto import EPOCH_US, KinetoRank
from nvtx import mstx
from program import select


def test_details_and_counters_of_a_kernel_that_never_ran(clusteran, data):
    rank = AscendRank(0)
    rank.kernel("Ran", 0, 10, outputShapes="2,2")
    rank.kernel("Lost", 20, 30, outputShapes="4,4")
    lost = rank.tables["TASK"].pop()["globalTaskId"]
    rank.tables["TASK_PMU_INFO"].append(dict(globalTaskId=lost, name=rank.string("aic_mac_ratio"), value=0.5))
    rank.write(data)
    clusteran.run("export_summary", data)
    _, *lines = next(data.rglob("kernel_details.csv")).read_text().splitlines()
    assert [line.split(",")[0] for line in lines] == ["Ran"]


def test_a_launch_that_is_only_an_arrow_has_no_call_time(clusteran, data):
    host, device = dict(pid=1, tid=9, ts=str(EPOCH_US)), dict(pid=2, tid=2, ts=str(EPOCH_US + 100))
    arrow = dict(cat="async_npu", id=1)
    output = data / "node_1_20240101100000000_ascend_pt" / "ASCEND_PROFILER_OUTPUT"
    output.mkdir(parents=True)
    (output.parent / "profiler_info_0.json").write_text("{}")
    (output / "trace_view.json").write_text(json.dumps([
        dict(host, ph="X", name="aten::mm", cat="cpu_op", dur=5), dict(host, ph="s", **arrow),
        dict(device, ph="X", name="gemm", dur=40, args={"Task Type": "AI_CORE"}), dict(device, ph="f", **arrow)]))
    assert clusteran.run("launch_sum", data).select("SELECT name, call_time, delay FROM LaunchByKernel") == [
        ("gemm", None, 100)]


def test_one_run_has_no_deviation(clusteran, data):
    rank = AscendRank(0)
    rank.kernel("Once", 0, 10)
    rank.kernel("Twice", 20, 30)
    rank.kernel("Twice", 40, 60)
    rank.write(data)
    lines = clusteran.run("cluster_kernels_analysis", data).stdout.splitlines()
    assert ["Once", "10.00", "-"] in [line.split()[:3] for line in lines]


def test_requests_of_one_instant_have_no_rate(clusteran, data):
    (data / "served.csv").write_text("time_s,latency_ms,batch\n10,0,8\n10,0,8\n")
    assert "16 done, at an unknown rate" in clusteran.run("telemetry", data).stdout


def test_compare_does_not_take_missing_figures_for_zero(clusteran, data):
    gpu = KinetoRank(0)
    gpu.kernel("gemm", 10, 100, launch=1)
    gpu.comm("allreduce", "0", [0, 1], 100, 400, launch=5)
    npu = AscendRank(0)
    npu.kernel("MatMul", 0, 100)
    op = npu.comm("allReduce", "tp", 0, 100, 400)
    npu.transfer(op, "Notify_Wait", 100, 300, 0, 1)
    npu.transfer(op, "Memcpy", 300, 400, 0, 1)
    npu.tables["MEMORY_RECORD"].append(dict(component=npu.string("PTA"), timestamp=ns(1), totalAllocated=1,
                                            totalReserved=1 << 30, deviceId=0))
    table = Comparison(clusteran, npu.write(data), gpu.write(data)).terminal()
    assert ["Mem Usage", "1.000 GiB", "not recorded", "", ""] in table
    assert ["Wait Time", "0.200 ms", "unknown", "", ""] in table


@pytest.mark.parametrize("megabytes, result", [(180, "passed"), (20, "triggered")])
def test_a_missing_bandwidth_comes_from_size_and_time(clusteran, data, megabytes, result):
    rank = AscendRank(0)
    rank.step(1, 0, 100_000)
    rank.kernel("aclnnMatmul", 5000, 6000)
    key = dict(hccl_op_name="hcom_allReduce__1_0_1", group_name=group_hash("tp"), step="step1", type="collective")
    rank.summaries["CommAnalyzerTime"].append(dict(key, start_timestamp=ns(1000) / 1000, elapse_time=10,
                                                   transit_time=10))
    rank.summaries["CommAnalyzerBandwidth"].append(dict(key, transport_type="SDMA", transit_size=megabytes,
                                                        transit_time=10, bandwidth=None))
    rank.write(data)
    assert list(Advice(clusteran, data).results(9)) == [result]


@pytest.mark.parametrize("Rank", [AscendRank, KinetoRank])
def test_the_advisor_compares_runs_by_the_step(Rank, clusteran, data):
    for name, steps in ("base", 1), ("longer", 3):
        rank = Rank(0)
        for step in range(steps):
            rank.step(step + 1, 1000 * step, 1000 * step + 1000)
            rank.kernel("MatMul", 1000 * step + 10, 1000 * step + 900, launch=1000 * step + 1)
        (data / name).mkdir()
        rank.write(data / name)
    advice = Advice(clusteran, data / "longer", "-bp", data / "base")
    assert [row["Extra per step(us)"] for row in advice.records("Kernel compare")] == [0]


def test_a_pipeline_stage_spans_its_context_parallel_ranks(clusteran, data):
    for number, passes in enumerate((18, 18, 13, 13)):
        rank = AscendRank(number)
        rank.step(1, 0, 1000)
        rank.layout(pp=2, cp=2)
        rank.metadata["pp_info"] = dict(pp_type="DualPipeV", microbatch_num=4)
        for start in range(10, 10 + 10 * passes, 10):
            mstx(rank, "forward_backward", start, start + 5, device=(start, start + 10))
        rank.write(data)
    clusteran.run("pp_chart", data)
    labels = [select(next(data.rglob(f"ascend_pytorch_profiler_{number}.db")), "SELECT name FROM StepTaskInfo")
              for number in range(4)]
    assert labels[0] == labels[1] != labels[2] == labels[3]
