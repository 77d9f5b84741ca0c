"""Mode efficiency, and the other modes that build on the work from shapes."""
import zipfile

from pytest import approx

from comparison import Comparison
from shaped import GEMM, GpuJob, NpuJob

SIDE = 4096
FLOPS = 2 * SIDE**3
AT_PEAK_US = FLOPS / 989e6
PARTS = ["idle", "communication", "copy", "other_kernels", "uncounted", "recompute", "below_peak", "mfu"]


def training(steps=2, **options):
    """A step has two matmuls at half the peak, one more that is recomputed, and 100 us of each other part."""
    job = GpuJob(**options)
    for _ in range(steps):
        with job.step():
            job.mm(SIDE, SIDE, SIDE, 989 / 2)
            job.call("aten::gelu", (SIDE, SIDE), us=100)
            job.call("mylib::mystery", (SIDE, SIDE), us=100, kernel="mystery")
            with job.backward():
                job.mm(SIDE, SIDE, SIDE, 989 / 2, **{"Sequence number": 7})
                job.mm(SIDE, SIDE, SIDE, 989 / 2)
            launch, start, end = job.place(100)
            job.rank.comm("allreduce", "0", [0], start, end, launch)
    return job


def test_the_waterfall_adds_up_and_recomputation_is_not_the_models_work(clusteran, data):
    result = clusteran.run("efficiency", training().write(data))
    for step in result.rows("StepEfficiency"):
        us = {part: step[part] * step["step_us"] for part in PARTS}
        assert sum(us.values()) == approx(step["step_us"])
        assert us == approx(dict(idle=8, communication=100, copy=0, other_kernels=100, uncounted=100,
                                 recompute=2 * AT_PEAK_US, below_peak=2 * AT_PEAK_US, mfu=2 * AT_PEAK_US), abs=1)
        assert (step["flops"], step["hardware_flops"]) == (2 * FLOPS, 3 * FLOPS)
        assert step["hfu"] == approx(1.5 * step["mfu"])
        assert step["covered"] == approx(1 - 100 / (200 + 6 * AT_PEAK_US), rel=1e-3)
    parts = result.rows("EfficiencyWaterfall")
    assert sum(part["share"] for part in parts) == approx(1) and parts[-2]["remaining"] == approx(parts[-1]["share"])
    assert f"MFU: {100 * parts[-1]['share']:.1f}%" in result.stdout and "mylib::mystery" in result.stdout


def test_operators_add_up_over_ranks_and_find_their_roof(clusteran, data):
    for rank in range(2):
        training(rank=rank, world_size=2).write(data)
    sql = "SELECT operator, class, dtype, calls, flops, bytes, peak_share, bound FROM OperatorRoofline"
    assert clusteran.run("efficiency", data).select(sql) == [
        ("aten::mm", "matmul", "bf16", 12, 12 * FLOPS, 12 * 6 * SIDE**2, approx(0.5, rel=1e-4), "compute"),
        ("aten::gelu", "elementwise", "bf16", 4, None, 4 * 4 * SIDE**2, None, "memory"),
        ("mylib::mystery", "other", "bf16", 4, None, None, None, None)]
    result = clusteran.run("efficiency", data, "--step_id", 2)
    assert result.select(sql)[0][3] == 6 and result.select("SELECT DISTINCT step FROM StepEfficiency") == [(2,)]


def test_without_shapes_there_are_no_flops_and_the_setting_is_named(clusteran, data):
    result = clusteran.run("efficiency", training(has_shapes=False).write(data))
    assert result.select("SELECT DISTINCT flops, mfu, covered FROM StepEfficiency") == [(None, None, 0)]
    assert result.select("SELECT DISTINCT flops, tflops FROM OperatorRoofline") == [(None, None)]
    assert "record_shapes=True" in result.stdout
    assert "record_shapes=True" in clusteran.run("operator_mfu", data, status=1).stderr


def test_an_unknown_chip_has_rates_without_shares_until_its_peak_is_stated(clusteran, data):
    training(chip="Mystery 9000").write(data)
    sql = "SELECT tflops, peak_share FROM OperatorRoofline LIMIT 1"
    result = clusteran.run("efficiency", data)
    assert result.select(sql) == [(approx(494.5, rel=1e-4), None)] and "--peak_tflops" in result.stdout
    assert result.select("SELECT DISTINCT flops, mfu FROM StepEfficiency") == [(2 * FLOPS, None)]
    assert clusteran.run("efficiency", data, "--peak_tflops", 1978).select(sql)[0][1] == approx(0.25, rel=1e-4)
    clusteran.run("efficiency", data, "--peak_tflops", -1, status=2)


def test_a_rate_above_the_peak_is_a_wrong_count_and_so_is_the_same_buffer_elsewhere(clusteran, data):
    job = GpuJob()
    with job.step():
        job.mm(SIDE, SIDE, SIDE, 500)
        for us in (10, 1000):
            job.call("aten::_grouped_mm", (SIDE, SIDE), (8, SIDE, SIDE), us=us, kernel=GEMM)
    result = clusteran.run("efficiency", job.write(data))
    assert result.select("SELECT calls, flops, tflops, peak_share, count FROM OperatorRoofline LIMIT 1") == [
        (2, None, None, None, "above_peak")]
    assert result.select("SELECT flops FROM StepEfficiency") == [(FLOPS,)]
    assert "above the chip's peak" in result.stdout and result.issues() == [(None, "above_peak", 2)]


def test_an_npus_peak_comes_from_its_cores_and_clock(clusteran, data):
    job = NpuJob()
    with job.step():
        job.mm(SIDE, SIDE, SIDE, 294.912 / 4)
    job.write(data)
    assert clusteran.run("efficiency", data).select("SELECT mfu FROM StepEfficiency") == [(approx(0.25, rel=0.01),)]


def test_a_stored_run_has_the_same_work(clusteran, data, tmp_path):
    job = GpuJob()
    with job.step():
        job.call("aten::_scaled_dot_product_flash_attention", *[(1, 8, 64, 64)] * 3, 0.0, True, us=10)
    clusteran("load", "-d", job.write(data), "-o", tmp_path / "stored")
    (stored,) = (tmp_path / "stored").rglob("cluster_trace.db")
    assert clusteran.query(stored, "SELECT flops FROM step_efficiency") == [(2 * 8 * 64**3,)]


def test_the_module_modes_fall_back_on_shapes(clusteran, data):
    job = GpuJob()
    with job.step(), job.inside("nn.Module: Linear_0", category="python_function"):
        job.mm(SIDE, SIDE, SIDE, 989 / 2)
        job.call("aten::gelu", (SIDE, SIDE), us=2 * AT_PEAK_US)
    job.write(data)
    assert clusteran.run("operator_mfu", data).select("SELECT flops_op_name, flops, mfu FROM OperatorMFU") == [
        ("aten::mm", FLOPS, 0.5)]
    assert clusteran.run("module_statistic", data).select("SELECT mfu FROM ModuleTime") == [(approx(0.25, rel=1e-4),)]


def test_compare_tells_more_work_from_slower_work(clusteran, data):
    def run(name, rows, tflops):
        job = GpuJob()
        with job.step():
            job.mm(rows, SIDE, SIDE, tflops)
            job.call("aten::gelu", (rows, SIDE), us=rows / 40)
        return job.rank.write(data, name)

    def operators(comparison):
        return {row["name"]: row for row in comparison.rows("StepChanges") if row["kind"] == "operator"}
    base = run("base.json", SIDE, 600)
    larger = Comparison(clusteran, base, run("larger.json", 2 * SIDE, 600))
    changes = operators(larger)
    assert [changes[name]["cause"] for name in ("aten::mm", "aten::gelu")] == ["more work"] * 2
    assert changes["aten::mm"]["from_work_ms"] == approx(changes["aten::mm"]["diff_ms"], rel=1e-4)
    assert "(+100.0%), at 600.0 TFLOP/s" in larger.stdout
    slower = Comparison(clusteran, base, run("slower.json", SIDE, 300))
    change = operators(slower)["aten::mm"]
    assert (change["cause"], change["cmp_gflop"], change["cmp_tflops"]) == (
        "slower calls", approx(FLOPS / 1e9), approx(300, rel=1e-4))
    assert "(+0.0%), at 300.0 TFLOP/s (-50.0%)" in slower.stdout


def test_compare_calls_no_call_slower_whose_inputs_grew(clusteran, data):
    def run(name, side, indices, us, **options):
        job = GpuJob(**options)
        with job.step():
            job.call("aten::sub", (side, side) if side else (), us=us)
            job.call("mylib::lookup", (SIDE, 128), (indices,), us=us, kernel="lookup")
        return job.rank.write(data, name)

    def causes(base, other):
        comparison = Comparison(clusteran, base, other)
        found = {row["name"]: row["cause"] for row in comparison.rows("StepChanges") if row["kind"] == "operator"}
        return found["aten::sub"], found["mylib::lookup"], "record_shapes=True" in comparison.stdout
    base = run("base.json", 0, 10**6, 500)
    assert causes(base, run("larger.json", SIDE, 2 * 10**6, 1000))[:2] == ("more work", "other shapes")
    assert causes(base, run("slower.json", 0, 11 * 10**5, 1000))[:2] == ("slower calls", "slower calls")
    assert causes(run("bare.json", 0, 10**6, 500, has_shapes=False), run("larger.json", SIDE, 2 * 10**6, 1000)) == (
        "slower calls", "slower calls", True)


def test_a_graphs_kernels_do_not_take_the_shapes_of_what_replays_it(clusteran, data):
    job = GpuJob()
    with job.step():
        job.mm(64, 64, 64, 0.1)
        with job.inside("CompiledFunction", (SIDE, SIDE)):
            job.kernel("void cutlass::Kernel<cutlass_80_s1688gemm_align1>(Params)", 500)
    path = job.write(data)
    head, tail = path.read_text().rsplit("cudaLaunchKernel", 1)
    path.write_text(f"{head}cudaGraphLaunch{tail}")
    assert clusteran.query(data, "SELECT name, count, input_shapes IS NULL FROM op_work") == [
        ("aten::mm", "counted", 0), ("cutlass_80_s1688gemm_align1", "no_shapes", 1)]
    assert "MFU, at least: " in clusteran.run("efficiency", data).stdout


def test_the_roofline_is_drawn_on_logarithmic_axes(clusteran, data):
    result = clusteran.run("efficiency", training().write(data), "--export_type", "html,xlsx")
    (page,), (book,) = result.directory.glob("*.html"), result.directory.glob("*.xlsx")
    assert all(text in page.read_text() for text in ('"scatter"', "aten::mm 4096x4096, 4096x4096", "Roof for bf16"))
    share = result.select("SELECT share FROM EfficiencyWaterfall WHERE part = 'communication'")[0][0]
    assert f"Exposed communication: {100 * share:.1f}%" in page.read_text() and "operator's roof is" in result.stdout
    with zipfile.ZipFile(book) as parts:
        assert sum(parts.read(name).count(b"<c:logBase") for name in parts.namelist() if "charts/" in name) == 2


def matmuls_with_helpers(data, name, has_helpers, tflops=600):
    job = GpuJob()
    with job.step():
        for _ in range(3):
            with job.inside("aten::mm", (SIDE, SIDE), (SIDE, SIDE)):
                if has_helpers:
                    job.kernel("transpose_kernel", 100)
                    job.call("aten::fill_", (SIDE, SIDE), us=5)
                job.kernel(GEMM, FLOPS / tflops / 1e6)
    return job.rank.write(data, name)


def test_compare_keeps_the_flops_of_a_call_with_helper_kernels(clusteran, data):
    found = Comparison(clusteran, matmuls_with_helpers(data, "base.json", False),
                       matmuls_with_helpers(data, "helped.json", True))
    (step,) = found.rows("StepCompare")
    assert (step["base_gflop"], step["cmp_gflop"]) == approx((3 * FLOPS / 1e9,) * 2)
    assert {row["name"]: row["cmp_gflop"] for row in found.rows("StepKernelChanges") if row["cmp_gflop"]} == {
        GEMM: approx(3 * FLOPS / 1e9)}


def test_compare_counts_the_calls_of_an_operator_and_not_its_kernels(clusteran, data):
    found = Comparison(clusteran, matmuls_with_helpers(data, "base.json", False),
                       matmuls_with_helpers(data, "helped.json", True, tflops=400))
    assert [(row["name"], row["base_calls"], row["cmp_calls"], row["cause"]) for row in found.rows("StepChanges")
            if row["kind"] == "operator"] == [("aten::mm", 3, 3, "slower calls")]


def test_the_class_of_a_kernel_follows_from_its_name(clusteran, data):
    classes = {"sage_fwd": "attention", "_combined_routing_compute": "routing", "_combined_routing_memset": "routing",
               "_sum_bitmatrix_rows": "routing", "SubTensorOpWithScalar1d": "elementwise", "store_kvcache": "layout",
               "void ck::kernel_batched_gemm_xdlops_bwd_weight<float>": "convolution",
               "void ck::kernel_batched_gemm_xdlops_v2r3<float>": "matmul"}
    job = GpuJob()
    with job.step():
        for name in classes:
            job.kernel(name, 10)
    sql = "SELECT k.name, c.class FROM kernel k JOIN kernel_class c USING (rank, id)"
    assert dict(clusteran.query(job.write(data), sql)) == classes


def test_the_name_of_an_enum_is_not_a_kernels_type(clusteran, data):
    job = GpuJob()
    with job.step():
        job.kernel("void paged_attention_kernel<0, __hip_bfloat16, (vllm::Fp8KVCacheDataType)0>", 10)
        job.kernel("fmha_fwd_fp8", 10)
    assert clusteran.query(job.write(data), "SELECT dtype FROM op_work") == [("bf16",), ("fp8",)]


def test_a_winograd_convolution_above_the_peak_is_explained(clusteran, data):
    def said(tflops):
        job = GpuJob(chip="Tesla V100-SXM2-16GB")
        with job.step():
            job.call("aten::convolution", (32, 64, 56, 56), (64, 64, 3, 3), None, [1], [1], [1], False, dtype="float",
                     us=2 * 32 * 56**2 * 64**2 * 9 / tflops / 1e6, kernel="volta_scudnn_winograd_128x128")
        return " ".join(clusteran.run("efficiency", job.write(data)).stdout.split())
    assert "at 25.0 TFLOP/s against 15.7 TFLOP/s. Their kernels use Winograd's" in said(25)
    assert "Winograd" not in said(10)


def test_an_empty_name_of_the_chip_is_no_name(clusteran, data):
    path = training(chip="").write(data)
    assert "The peak of the chip (the capture does not name it)" in clusteran.run("efficiency", path).stdout
    assert clusteran.query(path, "SELECT name FROM device") == [(None,)]


def test_a_list_of_tensors_is_shown_whole_and_no_rate_passes_the_memorys(clusteran, data):
    job = GpuJob()
    with job.step():
        job.call("aten::cat", ((1, 1, 768), (1, 25088, 768)), us=100)
        job.call("aten::gelu", (SIDE, SIDE), us=10)
    result = clusteran.run("efficiency", job.write(data))
    assert "1x1x768, 1x25088x768" in result.stdout
    assert result.select("SELECT bytes, gb_per_s FROM OperatorRoofline WHERE operator = 'aten::gelu'") == [
        (4 * SIDE**2, None)]


def test_the_ranks_are_drawn_only_if_they_differ(clusteran, data):
    for tflops, is_drawn in (400, False), (200, True):
        for rank in range(2):
            job = GpuJob(rank, 2)
            with job.step():
                job.mm(SIDE, SIDE, SIDE, tflops if rank else 400)
            job.write(data)
        result = clusteran.run("efficiency", data, "--export_type", "html")
        page = (result.directory / "cluster_analysis.html").read_text()
        assert ("MFU by rank" in page) == is_drawn and page.count("peak to the MFU (%)</h3>") == 1
