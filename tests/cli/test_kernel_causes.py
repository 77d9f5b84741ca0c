"""The causes in the kernels: each fires on a slow job, predicts its fix, and is quiet on the fixed job."""
import re

import pytest
from pytest import approx

from shaped import BF16, FP32, GEMM, GpuJob, NpuJob

TOKENS, WIDTH, VOCABULARY = 8192, 4096, 128000
SCORES = (2, 32, 4096, 4096)
SCORE_COUNT = 2 * 32 * 4096**2
SCORE_FLOPS = 2 * SCORE_COUNT * 128
GPU_TFLOPS, GPU_GB_PER_S, NPU_TFLOPS, NPU_GB_PER_S = 650, 2850, 220, 1200


def gpu_pass(job, name, shape, size, *more, **details):
    """An operator that moves `size` bytes for each element, at the memory's speed."""
    count = 1
    for side in shape:
        count *= side
    job.call(name, shape, *more, us=count * size / GPU_GB_PER_S / 1e3, **details)


def gpu_precision(job, fixed):
    job.mm(TOKENS, WIDTH, WIDTH, GPU_TFLOPS if fixed else 50, GEMM if fixed else "sm80_xmma_gemm_f32f32_f32f32_ffma",
           dtype=BF16 if fixed else FP32)


def gpu_alignment(job, fixed):
    job.mm(TOKENS, 50304 if fixed else 50257, WIDTH, GPU_TFLOPS if fixed else 130)
    job.mm(TOKENS + 1, WIDTH, WIDTH, GPU_TFLOPS)


def gpu_attention(job, fixed):
    if fixed:
        job.call("aten::_scaled_dot_product_flash_attention", *[(2, 32, 4096, 128)] * 3, 0.0, False,
                 us=2 * SCORE_FLOPS / 340e6, kernel="flash_fwd_kernel")
        return
    job.call("aten::bmm", (64, 4096, 128), (64, 128, 4096), us=SCORE_FLOPS / 300e6, kernel=GEMM)
    gpu_pass(job, "aten::mul", SCORES, 4, 0.1)
    gpu_pass(job, "aten::_softmax", SCORES, 4, -1, kernel="softmax_warp_forward")
    job.call("aten::bmm", (64, 4096, 4096), (64, 4096, 128), us=SCORE_FLOPS / 300e6, kernel=GEMM)


def gpu_optimizer(job, fixed):
    with job.inside("Optimizer.step#AdamW.step", category="user_annotation"):
        if fixed:
            job.call("aten::_fused_adamw_", us=40 * 28 * 4e6 / GPU_GB_PER_S / 1e3, kernel="multi_tensor_apply_kernel")
        for _ in range(0 if fixed else 40):
            for name, operands in [("mul_", 1), ("lerp_", 2), ("mul_", 1), ("addcmul_", 3), ("sqrt", 1), ("div", 1),
                                   ("add_", 1), ("addcdiv_", 3)]:
                gpu_pass(job, f"aten::{name}", (2000, 2000), 4 * (operands + 1), *[(2000, 2000)] * (operands - 1),
                         dtype=FP32)


def gpu_loss(job, fixed):
    logits = (TOKENS, VOCABULARY)
    if fixed:
        gpu_pass(job, "triton_red_fused__log_softmax_0", logits, 2, kernel="triton_red_fused__log_softmax_0")
        gpu_pass(job, "triton_poi_fused_1", logits, 4, logits, kernel="triton_poi_fused_1")
        return
    gpu_pass(job, "aten::copy_", logits, 8, logits, dtype=FP32)
    gpu_pass(job, "aten::_log_softmax", logits, 8, dtype=FP32, kernel="cunn_SoftMaxForward")
    job.call("aten::nll_loss_forward", logits, us=20, kernel="nll_loss_forward_reduce")
    gpu_pass(job, "aten::fill_", logits, 4, dtype=FP32)
    gpu_pass(job, "aten::_log_softmax_backward_data", logits, 12, logits, dtype=FP32, kernel="cunn_SoftMaxBackward")


def gpu_chain(job, fixed):
    x = (8 * TOKENS, WIDTH)
    if fixed:
        gpu_pass(job, "aten::_fused_rms_norm", x, 4, kernel="vectorized_layer_norm_kernel")
        return
    gpu_pass(job, "aten::pow", x, 4, 2)
    gpu_pass(job, "aten::mean", x, 2, kernel="reduce_kernel")
    job.call("aten::rsqrt", (8 * TOKENS, 1), us=2)
    gpu_pass(job, "aten::mul", x, 4, (8 * TOKENS, 1))
    gpu_pass(job, "aten::mul", x, 4, (WIDTH,))


def gpu_layout(job, fixed):
    with job.inside("aten::convolution", (256, 256, 56, 56), (256, 256, 3, 3), None, [1], [1], [1], False):
        for name, us in [("nchwToNhwcKernel", 300), ("sm90_xmma_fprop_implicit_gemm", 2000), ("nhwcToNchwKernel", 300)]:
            if "gemm" in name or not fixed:
                job.kernel(name, us)


def gpu_recompute(job, fixed):
    with job.backward():
        if not fixed:
            job.mm(TOKENS, WIDTH, WIDTH, GPU_TFLOPS, **{"Sequence number": 9})
        job.mm(TOKENS, WIDTH, WIDTH, GPU_TFLOPS)


def npu_pass(job, op_type, shape, size, dtype="FLOAT", reduces=False, **details):
    count = 1
    for side in shape:
        count *= side
    text = ",".join(map(str, shape))
    job.kernel(op_type, text, "1" if reduces else text, count * size / NPU_GB_PER_S / 1e3, dtype, **details)


def npu_precision(job, fixed):
    job.mm(TOKENS, WIDTH, WIDTH, NPU_TFLOPS if fixed else 60, dtype="DT_BF16" if fixed else "FLOAT")


def npu_alignment(job, fixed):
    job.mm(TOKENS, 50304 if fixed else 50257, WIDTH, NPU_TFLOPS if fixed else 90)


def npu_attention(job, fixed):
    heads = "2,32,4096,128"
    if fixed:
        job.kernel("FlashAttentionScore", ";".join([heads] * 3), "2,32,4096,8", 2 * SCORE_FLOPS / 100e6, "FLOAT",
                   dtypes="DT_BF16;DT_BF16;DT_BF16")
        return
    job.kernel("BatchMatMulV2", f"{heads};{heads}", "2,32,4096,4096", SCORE_FLOPS / 100e6)
    npu_pass(job, "SoftmaxV2", SCORES, 4, "DT_BF16")
    job.kernel("BatchMatMulV2", f"2,32,4096,4096;{heads}", heads, SCORE_FLOPS / 100e6)


def npu_optimizer(job, fixed):
    if fixed:
        job.kernel("ApplyAdamWV2", ";".join(["160000000"] * 4), "", 28 * 160e6 / NPU_GB_PER_S / 1e3, "FLOAT")
        return
    start = job.host
    for _ in range(40):
        for op_type, size in [("Muls", 8), ("Lerp", 12), ("Muls", 8), ("Addcmul", 16), ("Sqrt", 8), ("RealDiv", 8),
                              ("Adds", 8), ("Addcdiv", 16)]:
            before = job.host
            connection = job.kernel(op_type, "4000000", "4000000", 4e6 * size / NPU_GB_PER_S / 1e3, "FLOAT")
            job.rank.op(f"aten::{op_type.lower()}_", before + 0.1, job.host - 0.1, [connection])
    job.rank.op("Optimizer.step#AdamW.step", start, job.host)


def npu_loss(job, fixed):
    logits = (TOKENS, VOCABULARY)
    for op_type, size in [("CrossEntropyLoss", 2), ("CrossEntropyLossGrad", 4)] if fixed else [
            ("Cast", 8), ("ReduceMax", 4), ("Sub", 8), ("Exp", 8), ("ReduceSum", 4), ("RealDiv", 8)]:
        npu_pass(job, op_type, logits, size, reduces=op_type.startswith("Reduce"))


def npu_layout(job, fixed):
    if not fixed:
        npu_pass(job, "TransData", (8 * TOKENS, WIDTH), 4, "DT_BF16")
    job.mm(TOKENS, WIDTH, WIDTH, NPU_TFLOPS)


def npu_recompute(job, fixed):
    start = job.host
    for sequence in [None] if fixed else [9, None]:
        before = job.host
        connection = job.mm(TOKENS, WIDTH, WIDTH, NPU_TFLOPS)
        job.rank.op("aten::mm", before + 0.1, job.host - 0.1, [connection])
        job.rank.tables["PYTORCH_API"][-1]["sequenceNumber"] = sequence
    job.rank.op("autograd::engine::evaluate_function: CheckpointFunctionBackward", start, job.host)


def record(form, fixed, folder, prepare=None, **options):
    """Three steps of a sound matmul and the form's work."""
    is_gpu = form.__name__.startswith("gpu")
    job = GpuJob(**options) if is_gpu else NpuJob()
    for _ in range(3):
        with job.step():
            job.mm(TOKENS, WIDTH, WIDTH, GPU_TFLOPS if is_gpu else NPU_TFLOPS)
            form(job, fixed)
    if prepare:
        prepare(job)
    folder.mkdir()
    job.write(folder)
    return folder, job.host / 3


@pytest.mark.parametrize("form, cause, source", [
    (gpu_precision, "precision", "aten::mm"), (npu_precision, "precision", "MatMulV3"),
    (gpu_alignment, "alignment", "aten::mm"), (npu_alignment, "alignment", "4096x50257"),
    (gpu_attention, "unfused_attention", "aten::"), (npu_attention, "unfused_attention", "2x32x4096x"),
    (gpu_optimizer, "unfused_optimizer", "AdamW.step"), (npu_optimizer, "unfused_optimizer", "AdamW.step"),
    (gpu_loss, "unfused_elementwise", "softmax"), (npu_loss, "unfused_elementwise", "8192x128000"),
    (gpu_chain, "unfused_elementwise", "aten::"),
    (gpu_layout, "layout", "aten::convolution"), (npu_layout, "layout", "TransData"),
    (gpu_recompute, "recompute", "aten::mm"), (npu_recompute, "recompute", "aten::mm"),
], ids=lambda value: getattr(value, "__name__", ""))
def test_a_cause_fires_and_is_quiet_once_fixed(clusteran, data, form, cause, source):
    (slow, slow_us), (fixed, fixed_us) = record(form, False, data / "slow"), record(form, True, data / "fixed")
    (row,) = clusteran.run("diagnose", slow).rows("Bottleneck")
    assert row["cause"] == cause and source in row["source"]
    assert row["gain_us"] == approx(slow_us - fixed_us, rel=0.15)
    assert clusteran.run("diagnose", fixed).rows("Bottleneck") == []


@pytest.mark.parametrize("form, cause", [(gpu_precision, "precision"), (gpu_attention, "unfused_attention"),
                                         (gpu_optimizer, "unfused_optimizer"), (gpu_layout, "layout")])
def test_names_are_enough_for_some_causes(clusteran, data, form, cause):
    result = clusteran.run("diagnose", record(form, False, data / "slow", has_shapes=False)[0])
    assert result.select("SELECT cause FROM Bottleneck") == [(cause,)] and "MFU" not in result.stdout


def attention(job, heads, length, matmul_us):
    scores = (1, heads, length, length)
    job.call("aten::bmm", (heads, length, 64), (heads, 64, length), us=matmul_us, kernel=GEMM)
    gpu_pass(job, "aten::_softmax", scores, 4, -1, kernel="softmax_warp_forward")
    job.call("aten::bmm", (heads, length, length), (heads, length, 64), us=matmul_us, kernel=GEMM)


def test_fused_attention_wins_the_time_of_its_unaligned_matmuls(clusteran, data):
    def gpu_unaligned(job, _):
        attention(job, 64, 4097, 2000)
    (row,) = clusteran.run("diagnose", record(gpu_unaligned, False, data / "slow")[0]).rows("Bottleneck")
    scores = 64 * 4097**2
    assert row["cause"] == "unfused_attention" and "4097 is unaligned" in row["evidence"]
    assert row["gain_us"] == approx(4000 + 4 * scores / GPU_GB_PER_S / 1e3 - 4 * scores * 64 / (0.35 * 989e6), rel=0.02)


@pytest.mark.parametrize("heads, matmul_us, is_found", [(40000, 700, True), (40000, 40, False), (100, 700, False)])
def test_attention_over_short_sequences_counts_if_they_are_many_and_slow(clusteran, data, heads, matmul_us, is_found):
    def gpu_short(job, _):
        attention(job, heads, 8, matmul_us)
    rows = clusteran.run("diagnose", record(gpu_short, False, data / "slow")[0]).rows("Bottleneck")
    assert [row["cause"] for row in rows] == ["unfused_attention"] * is_found
    for row in rows:
        assert row["gain_us"] == approx(2 * matmul_us - 4 * heads * 64**3 / (0.35 * 989e6), rel=0.02)
        assert "short sequences take 1.4" in row["evidence"]


@pytest.mark.parametrize("used_gib, kinds", [(None, ["bound"]), (20, ["estimate"]), (78, [])])
def test_recomputation_is_a_cost_only_as_far_as_memory_is_free(clusteran, data, used_gib, kinds):
    def use_memory(job):
        job.rank.events.append({"ph": "i", "name": "[memory]", "pid": 500, "tid": 500, "ts": 5, "args": {
            "Device Type": 1, "Device Id": 0, "Addr": 1, "Bytes": 512, "Total Allocated": used_gib << 30,
            "Total Reserved": used_gib << 30}})
    folder, _ = record(gpu_recompute, False, data / "slow", use_memory if used_gib else None)
    assert [row["gain_kind"] for row in clusteran.run("diagnose", folder).rows("Bottleneck")] == kinds


def test_a_cause_that_the_host_hides_gets_a_note(clusteran, data):
    def gpu_behind_a_busy_host(job, fixed):
        gpu_precision(job, fixed)
        job.host += 9000
        job.call("aten::add", (8, 8), us=2)

    result = clusteran.run("diagnose", record(gpu_behind_a_busy_host, False, data / "slow")[0])
    said = " ".join(result.stdout.split())
    assert result.select("SELECT cause FROM Bottleneck") == [("host_work",)]
    saved_ms = float(re.search(r"up to ([\d.]+) ms a step more is to win: Matmuls run in fp32", said)[1])
    assert saved_ms == approx(2 * TOKENS * WIDTH**2 * (1 / 50 - 1 / GPU_TFLOPS) / 1e9, rel=0.02)


def test_the_verdict_and_the_advisor_state_the_mfu(clusteran, data):
    folder, step_us = record(gpu_precision, True, data / "job")
    said = f"MFU: {100 * 4 * TOKENS * WIDTH**2 / 989e6 / step_us:.1f}%"
    assert said in clusteran.run("diagnose", folder).stdout
    assert said in clusteran("advisor", "all", "-d", folder, "-o", data / "advice").stdout


def test_a_loss_has_the_type_of_most_of_its_kernels(clusteran, data):
    def npu_loss_with_cast(job, fixed):
        npu_pass(job, "Cast", (TOKENS, VOCABULARY), 12, "DT_BF16")
        npu_loss(job, fixed)
    (row,) = clusteran.run("diagnose", record(npu_loss_with_cast, False, data / "slow")[0]).rows("Bottleneck")
    assert "mostly in fp32" in row["evidence"]


def write_pipeline(data, extra_matmuls):
    """The last stage has an unfused loss."""
    first, last = GpuJob(0, 2), GpuJob(1, 2)
    for _ in range(3):
        with first.step(), last.step():
            for job, collective in (first, "send"), (last, "recv"):
                launch, start, end = job.place(100)
                job.rank.comm(collective, "1", [0, 1], start, end, launch, role="pp")
                job.mm(TOKENS, WIDTH, WIDTH, GPU_TFLOPS)
            gpu_loss(last, False)
            for _ in range(extra_matmuls):
                last.mm(TOKENS, WIDTH, WIDTH, GPU_TFLOPS)
            for job, collective in (last, "send"), (first, "recv"):
                launch, start, _ = job.place(100)
                job.device = last.device
                job.rank.comm(collective, "1", [0, 1], start, job.device, launch, role="pp")
    first.write(data)
    last.write(data)
    return data


@pytest.mark.parametrize("extra_matmuls, first_advice", [(0, "Use a fused cross-entropy"), (40, "Move layers")])
def test_a_stage_with_an_unfused_loss_gets_the_better_fix_first(clusteran, data, extra_matmuls, first_advice):
    (row,) = clusteran.run("diagnose", write_pipeline(data, extra_matmuls)).rows("Diagnosis")
    assert (row["cause"], row["finer_cause"]) == ("stage_imbalance", "unfused_elementwise")
    assert row["advice"].startswith(first_advice)
    assert "Move layers" in row["advice"] and "fused cross-entropy" in row["advice"]
    alone_ms = float(re.search(r"alone wins up to ([\d.]+) ms", row["evidence"])[1])
    assert alone_ms == approx(TOKENS * VOCABULARY * (32 - 6) / GPU_GB_PER_S / 1e6, rel=0.1)


def test_zero_grad_is_no_part_of_the_update(clusteran, data):
    def gpu_optimizer_that_zeroes(job, fixed):
        with job.inside("Optimizer.zero_grad#AdamW.zero_grad", category="user_annotation"):
            for _ in range(40):
                gpu_pass(job, "aten::fill_", (2000, 2000), 4, dtype=FP32)
        gpu_optimizer(job, fixed)

    (row,) = clusteran.run("diagnose", record(gpu_optimizer_that_zeroes, False, data / "slow")[0]).rows("Bottleneck")
    assert "320 kernels a step, about 8 for each parameter" in row["evidence"]
    assert "zero_grad launches 40 more" in row["evidence"] and "set_to_none=True" in row["advice"]
    (row,) = clusteran.run("diagnose", record(gpu_optimizer, False, data / "plain")[0]).rows("Bottleneck")
    assert "zero_grad" not in row["evidence"] + row["advice"]


def test_the_advisor_takes_the_peak_of_an_unknown_chip(clusteran, data):
    job = GpuJob(chip="Unheard-of 1")
    with job.step():
        job.mm(TOKENS, WIDTH, WIDTH, 100)
    advise = ["advisor", "all", "-d", job.write(data), "-o", data / "advice"]
    assert "MFU" not in clusteran(*advise).stdout
    assert "of a peak of 200.0 TFLOP/s" in clusteran(*advise, "--peak_tflops", "200").stdout
