"""The costs that all ranks share. A predicted gain is held against the same job, run with the fix."""
import json

import pytest
from eager import EagerJob
from kineto import KinetoRank
from lockstep import write_lockstep
from pytest import approx
from simulator import simulate

COSTS = "SELECT cause, gain_us, source FROM Bottleneck ORDER BY finding"


def model(job, kernels=20, length=500, dispatch=10):
    for _ in range(kernels):
        job.launch(length, dispatch)


def launch_bound(job, fixed):
    with job.frame("model.py(7): forward"):
        model(job, 200, 10, 0 if fixed else 60)


def host_sync(job, fixed):
    for _ in range(20):
        job.launch(400, dispatch=90)
        with job.frame("train.py(88): log_norm"), job.frame("torch/_tensor.py(3): item"):
            if not fixed:
                job.item()


def host_work(job, fixed):
    with job.frame("data.py(5): augment"), job.frame("numpy/core/numeric.py(9): roll"):
        job.host += 0 if fixed else 4000
    model(job)
    job.item()


def host_copy(job, fixed):
    with job.frame("data.py(30): fetch"):
        if not fixed:
            job.copy_in(3000)
    model(job)


def allocator(job, fixed):
    model(job)
    with job.frame("train.py(40): tidy"), job.op("aten::empty"):
        if not fixed:
            job.block("cudaFree", 1500)
            job.call("cudaMalloc", job.host + 1000)


SOURCES = {
    launch_bound: "aten::mm @ model.py(7): forward",
    host_sync: "aten::item @ train.py(88): log_norm",
    host_work: "data.py(5): augment",
    host_copy: "aten::to @ data.py(30): fetch",
    allocator: "aten::empty @ train.py(40): tidy",
}


@pytest.fixture
def run(clusteran, tmp_path):
    def run(job, mode="diagnose", *arguments):
        (tmp_path / "job").mkdir(exist_ok=True)
        job.trace.write(tmp_path / "job")
        return clusteran.run(mode, tmp_path / "job", *arguments)
    return run


@pytest.mark.parametrize("cause", SOURCES, ids=lambda cause: cause.__name__)
def test_a_cause_is_named_priced_and_gone_once_fixed(run, cause):
    slow, fixed = (EagerJob(stacks=True).run(lambda job: cause(job, fixed)) for fixed in (False, True))
    result = run(slow)
    assert result.select(COSTS) == [
        (cause.__name__, approx(slow.steady_step - fixed.steady_step, abs=0.02 * slow.steady_step), SOURCES[cause])]
    assert ("stacks slows the host" in result.stdout) == (cause is not host_copy)
    assert run(fixed).select(COSTS) == []


def test_without_stacks_the_source_is_the_operator_and_the_setting_is_named(run):
    result = run(EagerJob().run(lambda job: host_sync(job, False)))
    assert result.select("SELECT source FROM Bottleneck") == [("aten::item",)] and "with_stack=True" in result.stdout


def test_work_that_the_device_hides_costs_nothing(run):
    def step(job):
        model(job)
        job.host += 4000

    result = run(EagerJob().run(step))
    assert result.rows("Bottleneck") == []
    assert "What bounds the step, on its critical path: matmul 100%" in result.stdout


@pytest.mark.parametrize("steps", [1, 4])
def test_a_wait_for_earlier_work_gives_a_busy_host_no_head_start(run, steps):
    job = EagerJob()
    job.on_device("earlier", 5000)

    def step(job):
        job.block("cudaDeviceSynchronize")
        model(job, 100, 10, 95)

    result = run(job.run(step, steps), "what_if", "--assume", "sync=0")
    assert result.select("SELECT gain_us FROM WhatIf WHERE scenario = 'sync=0'") == [(approx(0, abs=50),)]


def test_one_very_long_allocation_is_taken_for_setting_up(run):
    def step(job):
        job.block("cudaFree", 900_000)
        model(job)

    (row,) = run(EagerJob().run(step, 1)).rows("Bottleneck")
    assert row["cause"] == "allocator" and "Warm up" in row["advice"] and "empty_cache" not in row["advice"]


def test_time_that_the_loader_explains_is_not_claimed_again(run):
    def step(job):
        with job.op("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", "user_annotation"):
            job.host += 5000
        model(job)
        job.item()

    result = run(EagerJob().run(step))
    assert result.select("SELECT cause, gain_us FROM Diagnosis") == [("dataloader", approx(5000, rel=0.01))]
    assert result.rows("Bottleneck") == []


def test_compilation_is_told_from_other_work(run):
    def step(job):
        with job.op("aten::mm"):
            job.trace.correlation += 1
            job.call("cuModuleLoadData", job.host + 5000)
        model(job)
        job.item()

    ((cause, advice),) = run(EagerJob().run(step)).select("SELECT cause, advice FROM Bottleneck")
    assert cause == "host_work" and "compiled or loaded" in advice


def test_a_link_that_is_always_busy_bounds_the_gain(run):
    def step(job):
        job.copy_in(24_000)
        job.launch(1000)

    ((gain, advice),) = run(EagerJob().run(step)).select("SELECT gain_us, advice FROM Bottleneck")
    assert gain == approx(13_000, rel=0.01) and "link itself" in advice


def test_a_pinned_link_that_is_always_busy_needs_less_data(run):
    def step(job):
        job.on_device("Memcpy HtoD (Pinned -> Device)", 48_000, "gpu_memcpy")
        job.call("cudaMemcpyAsync", job.host + 5)
        job.launch(1000)
        job.item()

    ((cause, gain, kind, advice),) = run(EagerJob().run(step)).select(
        "SELECT cause, gain_us, gain_kind, advice FROM Bottleneck")
    assert (cause, gain, kind) == ("host_copy", approx(48_000, rel=0.01), "bound") and "wins only 1.0" in advice


def test_a_rank_whose_copies_are_slow(clusteran, tmp_path):
    for rank in range(4):
        trace = KinetoRank(rank, 4)
        for step in range(4):
            at, copy = step * 23_000, 12_000 if rank == 2 else 200
            trace.step(step, at, at + 23_000)
            trace.kernel("Memcpy HtoD (Pinned -> Device)", at + 20, at + 20 + copy, at + 10, category="gpu_memcpy")
            trace.kernel("gemm", at + 20 + copy, at + 10_020 + copy, at + 12)
            trace.comm("allreduce", "0", range(4), at + 10_020 + copy, at + 23_000, at + 14)
        trace.write(tmp_path)
    ((cause, ranks, gain, advice),) = clusteran.run("diagnose", tmp_path).select(
        "SELECT cause, ranks, gain_us, advice FROM Diagnosis")
    assert (cause, ranks, gain) == ("slow_host", "2", approx(11_800)) and "PCIe" in advice


def test_kernels_from_a_graph_get_no_advice_to_use_one(run):
    def step(job):
        for _ in range(10):
            job.host += 150
            correlation = job.trace.correlation
            for _ in range(4):
                job.trace.correlation = correlation
                job.on_device("gemm", 10)
            job.call("cudaGraphLaunch", job.host + 5)

    ((cause, advice),) = run(EagerJob().run(step)).select("SELECT cause, advice FROM Bottleneck")
    assert cause == "launch_bound" and "already come from graphs" in advice


@pytest.mark.parametrize("dtype", ["Float", "BFloat16"])
def test_only_wide_gradients_are_told_to_go_in_bf16(clusteran, data, dtype):
    rank = KinetoRank(0, 2)
    for step in range(4):
        time = 10_000 * step
        rank.step(step, time, time + 10_000)
        rank.op("autograd::engine::evaluate_function: MmBackward0", time + 10, time + 100)
        rank.kernel("gemm", time + 30, time + 2000, launch=time + 20)
        rank.comm("allreduce", "0", [0, 1], time + 2000, time + 9000, launch=time + 40, elements=10**8,
                  args={"dtype": dtype})
        rank.kernel("gemm", time + 2001, time + 4000, launch=time + 60)
        rank.comm("broadcast", "0", [0, 1], time + 9001, time + 9005, launch=time + 200)
        rank.kernel("adam", time + 9010, time + 9990, launch=time + 300)
    rank.write(data)
    (row,) = clusteran.run("diagnose", data).rows("Bottleneck")
    assert "takes longer" in row["advice"] and ("bf16" in row["advice"]) == (dtype == "Float")
    assert "in 1 operator" in row["evidence"]


def test_a_prefill_is_no_fill(clusteran, data):
    job = EagerJob().run(lambda job: job.launch(500, kernel="ck_tile::kentry", op="aiter::mha_batch_prefill"))
    job.trace.write(data)
    assert clusteran.query(data, "SELECT DISTINCT class FROM kernel_class") == [("attention",)]


def test_both_tables_are_ranked_together(clusteran, tmp_path):
    job = write_lockstep(tmp_path / "job", compute=lambda rank, step: 11_000 if rank == 2 else 10_000)
    result = clusteran.run("diagnose", job)
    assert result.select("SELECT finding, cause, gain_us, gain_kind FROM Bottleneck") == [
        (1, "exposed_communication", approx(2000), "bound")]
    assert result.select("SELECT finding, cause, gain_us FROM Diagnosis") == [(1, "slow_compute", approx(1000))]
    assert "2. On rank 2" in result.stdout
    assert "Fixing all of them wins at most 3.00 ms" in result.stdout


def test_a_launch_bound_pipeline_has_no_slow_host_and_launches_within_its_step(clusteran):
    job = simulate(tp=1, pp=2, dp=1, microbatches=8, tokens=256, width=768, op_us=30, dequeue_us=30,
                   detailed_host=True)
    result = clusteran.run("diagnose,step_budget", job)
    cause, evidence = result.select("SELECT cause, evidence FROM Bottleneck")[0]
    ((step_us,),) = result.select("SELECT avg(step_us) FROM StepBudget")
    assert cause == "launch_bound" and result.rows("Diagnosis") == []
    assert 0.5 * step_us < 1e3 * float(evidence.split()[3]) <= step_us


def test_what_a_whole_stage_does_in_one_place_is_no_slow_host(clusteran):
    job = simulate("kineto", tp=1, pp=4, dp=2, ranks_per_host=4, stacks=True, detailed_host=True,
                   habits=["preprocess:30000"])
    result = clusteran.run("diagnose", job)
    cause, source, evidence = result.select("SELECT cause, source, evidence FROM Bottleneck")[0]
    assert (cause, result.rows("Diagnosis")) == ("host_work", []) and "augment" in source
    assert "Of the stages, only those of rank" in evidence


def test_a_checkpoint_does_not_hide_what_the_host_costs_in_every_step(clusteran):
    job = simulate("kineto", tp=1, pp=2, dp=1, steps=3, stacks=True, detailed_host=True,
                   habits=["empty_cache:4000", "checkpoint:30000"])
    result = clusteran.run("diagnose", job)
    assert ("allocator",) in result.select("SELECT cause FROM Bottleneck")
    assert all("save_checkpoint" in source for source, in result.select("SELECT source FROM Diagnosis"))


def test_a_slow_host_gets_a_finer_cause(clusteran):
    result = clusteran.run("diagnose", simulate(tp=1, pp=1, dp=8, faults=["slow_host:3:8"]))
    ((finer, source),) = result.select("SELECT finer_cause, source FROM Diagnosis WHERE ranks = '3'")
    assert finer in ("launch_bound", "host_work") and source


def test_the_critical_path_covers_the_step_and_is_drawn(run):
    job = EagerJob(stacks=True).run(lambda job: host_work(job, False))
    result = run(job, "diagnose,timeline")
    parts = dict(result.select("SELECT kind, sum(end_ns - start_ns) / 1e3 FROM DiagnosisRankPath GROUP BY 1"))
    assert sum(parts.values()) == job.steady_step
    assert (parts["compute"], parts["host_work"]) == approx((10_000, 4000), rel=0.01)
    events = json.loads((result.directory / "timeline.json").read_text())["traceEvents"]
    drawn = [event for event in events if event.get("cat") == "rank_path"]
    assert sum(event["dur"] for event in drawn) == approx(job.steady_step)
    assert [event["args"]["source"] for event in drawn if event["name"] == "host_work"] == ["data.py(5): augment"]


# ---- what_if ----

def assume(*scenarios):
    return [word for scenario in scenarios for word in ("--assume", scenario)]


def two_kinds(job, flash=1000, dispatch=10):
    for _ in range(5):
        job.launch(flash, dispatch, "flash_fwd_kernel", "aten::scaled_dot_product_attention")
        job.launch(600, dispatch)
    job.item()


def test_each_assumption_is_a_row(run):
    job, faster = EagerJob().run(two_kinds), EagerJob().run(lambda job: two_kinds(job, 500))
    scenarios = ["kernel:FLASH=0.5", "class:attention=0.5", "op:dot_prod{1,2}uct=0.5",
                 "kernel:flash=0.5, kernel:gemm=2"]
    rows = run(job, "what_if", *assume(*scenarios)).select("SELECT scenario, step_us, gain_us FROM WhatIf")
    assert rows[:3] == [(text, approx(faster.steady_step, abs=5), approx(2500, abs=5)) for text in scenarios[:3]]
    assert rows[3][2] == approx(-500, abs=5)


def test_a_faster_kernel_wins_nothing_while_the_host_is_the_bound(run):
    job = EagerJob().run(lambda job: launch_bound(job, False))
    gains = run(job, "what_if", *assume("compute=0.5", "launch=0", "launch=0,compute=0.5")).select(
        "SELECT gain_us FROM WhatIf")
    assert [gain for gain, in gains] == approx([0, job.steady_step - 2200, job.steady_step - 1200], abs=150)


def test_ranks_and_groups_are_replayed_together(clusteran, tmp_path):
    job = write_lockstep(tmp_path / "job", compute=lambda rank, step: 16_000 if rank == 2 else 10_000)
    result = clusteran.run("what_if", job, *assume("rank:2=0.5", "rank:0-1=0.5", "communication=0.5", "compute=0.5"))
    assert [gain for gain, in result.select("SELECT gain_us FROM WhatIf")] == approx([6000, 0, 1000, 8000], abs=20)


@pytest.mark.parametrize("fault, scenario", [("dataloader:3:20", "dataloader=0"),
                                             ("slow_host:3:8", "launch=0,host_work=0")])
def test_an_assumption_also_holds_for_the_one_rank_at_fault(clusteran, fault, scenario):
    job = simulate(tp=1, pp=1, dp=8, faults=[fault])
    result = clusteran.run("diagnose,what_if", job, *assume(scenario))
    ((of_fault,),), ((assumed,),) = (result.select(f"SELECT gain_us FROM {table}") for table in ("Diagnosis", "WhatIf"))
    assert assumed >= 0.95 * of_fault > 0


def test_a_term_that_matches_nothing_is_named(run):
    result = run(EagerJob().run(two_kinds), "what_if", *assume("kernel:flush=0.5,launch=0", "group:dp=0"))
    assert "kernel:flush=0.5 matches nothing" in result.stderr and "group:dp=0 matches nothing" in result.stderr
    assert "launch=0 matches" not in result.stderr


@pytest.mark.parametrize("scenario, complaint", [
    ("launch", "ends with a factor"), ("launch=-1", "ends with a factor"), ("launch=0,", "ends with a factor"),
    ("lunch=0", "before the ="), ("kernel:=0", "before the ="), ("class:gemm=0", "the classes are matmul"),
    ("rank:3-1=0", "a rank or a range"), ("kernel:(=0", "kernel:(=0"),
])
def test_a_bad_assumption_is_bad_usage(clusteran, tmp_path, scenario, complaint):
    result = clusteran.run("what_if", write_lockstep(tmp_path / "job"), "--assume", scenario, status=2)
    assert complaint in result.stderr


@pytest.mark.parametrize("runtime, call, device_category, warnings", [
    ("cuda_runtime", "cudaLaunchKernel", None, {"no_kernels"}),
    ("cuda_runtime", "cudaLaunchKernel", "cuda_profiler_range", {"no_kernels", "unknown_device"}),
    ("mtia_runtime", "runFunction - job_prep_and_submit_for_execution", None, {"no_kernels"}),
    ("cuda_runtime", "cudaGetDeviceCount", None, set())])
def test_launches_without_kernels_cannot_be_judged(clusteran, data, runtime, call, device_category, warnings):
    rank = KinetoRank(0)
    for step in range(3):
        start = 1000 * step
        rank.step(step, start, start + 1000)
        rank.op("aten::mm", start + 1, start + 999)
        rank.event(runtime, call, start + 10, start + 20, args={"correlation": step + 1})
        if device_category:
            rank.event(device_category, "gemm", start + 30, start + 900, pid=0, tid=0)
    result = clusteran.run("diagnose", rank.write(data))
    assert {kind for _, kind, _ in result.issues()} == warnings
    assert ("cannot judge" in result.stdout) == bool(warnings) != ("worth fixing" in result.stdout)


@pytest.mark.parametrize("us, advice", [(150_000, "Warm up"), (5000, "CPU contention")])
def test_very_long_launches_in_many_places_are_first_uses(run, us, advice):
    def step(job):
        for site in range(8):
            with job.op(f"aten::op{site}"):
                job.call("cudaLaunchKernel", job.host + us)
            model(job, 2, 50)

    row = run(EagerJob().run(step)).rows("Bottleneck")[0]
    assert advice in row["advice"] and (row["source"] is None) == (advice == "CPU contention")


@pytest.mark.parametrize("lengths, source", [([6000] * 4, "aten::op0"), ([6000, 3600, 7200, 4500], None)])
def test_a_pause_that_every_step_repeats_is_no_contention(run, lengths, source):
    pauses = iter(lengths)

    def step(job):
        longest = next(pauses)
        for site, us in enumerate([longest, *[2700] * 3, longest, *[2700] * 4]):
            with job.op(f"aten::op{site if site != 4 else 0}"):
                job.host += us
            model(job, 2, 50)

    row = run(EagerJob().run(step)).rows("Bottleneck")[0]
    assert (row["cause"], row["source"], "CPU contention" in row["advice"]) == ("host_work", source, not source)


@pytest.mark.parametrize("copy, advice", [("Memcpy HtoD (Pageable -> Device)", "non_blocking=True"),
                                          ("Memcpy DtoH (Device -> Pageable)", "Keep values on the device")])
def test_a_blocking_copy_gets_the_advice_for_its_direction(run, copy, advice):
    def step(job):
        for _ in range(4):
            job.launch(1000)
            with job.op("aten::copy_"):
                job.on_device(copy, 2, "gpu_memcpy", {"bytes": 8})
                job.call("cudaMemcpy", job.device + 3)
            for _ in range(30):
                job.launch(3)

    rows = {row["cause"]: row for row in run(EagerJob().run(step)).rows("Bottleneck")}
    assert advice in rows["host_sync"]["advice"]


def test_a_slow_rank_limits_what_the_bubble_wins_but_is_not_taken_for_its_stage(clusteran):
    job = simulate(tp=2, pp=4, dp=4, steps=3, tokens=8192, faults=["slow_compute:1:1.5"], fixes=True)
    result = clusteran.run("diagnose", job)
    ((gain, evidence),) = result.select("SELECT gain_us, evidence FROM Bottleneck WHERE cause = 'pipeline_bubble'")
    assert gain == approx(job.truth["fixes"]["pipeline_bubble"]["gain_us"], abs=0.03 * job.truth["step_us"])
    ((wait,),) = result.select("SELECT avg(wait_ms) FROM DiagnosisRankStep")
    assert float(evidence.split("busiest waits ")[1].split()[0]) == approx(wait, rel=0.1)
    assert "Rank 1 is slow" in evidence


@pytest.mark.parametrize("ranks_per_host", [2, 4])
@pytest.mark.parametrize("format", ["db", "kineto"])
def test_only_a_group_that_spans_hosts_is_to_be_moved_onto_one(clusteran, format, ranks_per_host):
    job = simulate(format, tp=1, pp=1, dp=4, moe=True, steps=3, ranks_per_host=ranks_per_host)
    ((advice,),) = clusteran.run("diagnose", job).select("SELECT advice FROM Bottleneck WHERE advice LIKE '%exchange%'")
    assert ("within one host" in advice) == (ranks_per_host == 2)


def test_a_transfer_that_can_be_hidden_only_in_part_says_how_much(clusteran):
    result = clusteran.run("diagnose", simulate(tp=8, pp=1, dp=1, steps=3))
    ((gain, evidence),) = result.select("SELECT gain_us, evidence FROM Bottleneck WHERE advice LIKE '%tensor-par%'")
    exposed_ms = float(evidence.split("beside it for ")[1].split()[0])
    share = float(evidence.split("can hide about ")[1].split("%")[0]) / 100
    assert gain == approx(1000 * exposed_ms * share, rel=0.15)


def test_a_gain_above_what_one_rank_saves_is_explained(clusteran):
    result = clusteran.run("diagnose", simulate(tp=8, pp=4, dp=1, steps=3))
    ((gain, evidence),) = result.select("SELECT gain_us, evidence FROM Bottleneck WHERE advice LIKE '%tensor-par%'")
    assert gain > 1200 * float(evidence.split("One rank saves ")[1].split()[0])
