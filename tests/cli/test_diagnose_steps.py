"""-m diagnose takes its steps and their budget from the model: phases, inferred steps and missing records."""
import random
import sqlite3
from contextlib import closing

import pytest

from kineto import KinetoRank
from lockstep import write_lockstep
from nvtx import NsysExport
from simulator import FORMATS, simulate

FINDINGS = "SELECT cause, ranks, phase, round(gain_us) FROM Diagnosis"


def said(result):
    return " ".join(result.stdout.split())


def job_of(steps, ranks=4, start=0):
    """`steps` holds a marker and each rank's compute. A step is 200 us of host, that compute and a 1 ms all-reduce."""
    traces = [KinetoRank(rank, ranks) for rank in range(ranks)]
    for marker, compute in steps:
        end = start + 200 + max(compute) + 1000
        for trace, time in zip(traces, compute):
            trace.event("user_annotation", marker, start, end)
            trace.kernel("gemm", start + 200, start + 200 + time, launch=start + 190)
            trace.comm("allreduce", "0", range(ranks), start + 200 + time, end, launch=start + 195)
        start = end
    return traces


def lose_kernels(trace, since):
    """Drops the kernels but not their launches, after a short one that is still recorded."""
    trace.kernel("fill", since + 20, since + 30, launch=since + 10)
    trace.events = [event for event in trace.events if event["cat"] != "kernel" or event["ts"] < since + 100]


def training(count=6, compute=(10_000,) * 4):
    return job_of([(f"ProfilerStep#{step}", compute) for step in range(1, count + 1)], start=20_000_000)


@pytest.fixture
def diagnose(clusteran, data):
    def run(traces, *arguments):
        for trace in traces:
            trace.write(data)
        return clusteran.run("diagnose", data, *arguments)
    return run


@pytest.mark.parametrize("compute, step, findings", [
    ((4000,) * 4, "5.20 ms: compute 4.00, transfer 1.00, wait 0.00, idle 0.20", []),
    ((4000, 4000, 6000, 4000), "7.20 ms: compute 4.50, transfer 1.00, wait 1.50, idle 0.20",
     [("slow_compute", "2", None, 2000)]),
    ((10_000, 10_000, 15_000, 10_000), "16.2 ms: compute 11.2, transfer 1.0, wait 3.8, idle 0.2",
     [("slow_compute", "2", None, 5000)])])
def test_the_verdict_on_ranks_that_wait_exactly_as_long(diagnose, compute, step, findings):
    result = diagnose(training(3, compute))
    assert result.select(FINDINGS) == findings and step in said(result)


@pytest.mark.parametrize("form", FORMATS)
def test_each_step_is_that_of_step_budget(clusteran, form):
    job = simulate(form, faults=["dataloader:5:1.8"])
    parts = ["step", "compute", "communication", "transfer", "wait", "copy", "idle", "unknown"]
    ours = clusteran.run("diagnose", job).select(
        f"SELECT {', '.join(part + '_ms * 1000' for part in parts)} FROM DiagnosisRankStep ORDER BY rank, step")
    theirs = clusteran.run("step_budget", job).select(
        f"SELECT {', '.join(part + '_us' for part in parts)} FROM StepBudget ORDER BY rank, step")
    assert ours and ours == [pytest.approx(row) for row in theirs]


def test_a_copy_is_not_compute(clusteran, tmp_path):
    def copy(trace, start, end):
        if trace.rank == 1:
            trace.kernel("Memcpy HtoD", start - 13_000, start - 10_000, launch=start - 13_000, category="gpu_memcpy")
    job = write_lockstep(tmp_path / "job", stall=lambda rank, step: 3000, decorate=copy)
    result = clusteran.run("diagnose", job)
    assert result.select("SELECT DISTINCT compute_ms, copy_ms FROM DiagnosisRankStep WHERE rank = 1") == [(10, 3)]
    assert result.select(FINDINGS) == []


def test_a_stall_under_a_background_operator_is_still_the_hosts(clusteran, tmp_path):
    def prefetch(trace, start, end):
        begin = end - 20_000
        trace.comm("broadcast", "1", range(4), begin, begin + 9000, launch=begin, stream=21)
    job = write_lockstep(tmp_path / "job", stall=lambda rank, step: 8000 * (rank == 3), decorate=prefetch)
    assert clusteran.run("diagnose", job).select(FINDINGS) == [("slow_host", "3", None, 8000)]


def test_each_phase_of_a_server_is_judged_alone(diagnose):
    prefill, decode = ("step[EXTEND bs=1]", (30_000, 45_000, 30_000, 30_000)), ("step[DECODE bs=8]", (10_000,) * 4)
    result = diagnose(job_of(([prefill] + [decode] * 5) * 3))
    assert result.select(FINDINGS) == [("slow_compute", "1", "prefill", 15_000)]
    assert "15 decode steps: median 11.200 ms, p99 11.200 ms Step 11.2 ms: compute 10.0" in said(result)
    assert "3 prefill steps: median 46.200 ms, p99 46.200 ms Step 46.2 ms: compute 33.8" in said(result)
    assert "during prefill, the same kernels take longer" in said(result)


def test_a_baseline_with_other_shares_of_the_phases_has_not_changed(diagnose, tmp_path):
    prefill, decode = ("step[EXTEND bs=1]", (30_000,) * 4), ("step[DECODE bs=8]", (10_000,) * 4)
    (tmp_path / "good").mkdir()
    for trace in job_of([prefill] * 3 + [decode] * 20):
        trace.write(tmp_path / "good")
    result = diagnose(job_of([prefill] * 9 + [decode] * 3), "--bp", tmp_path / "good")
    assert result.select(FINDINGS) == [] and said(result).count("no part has changed") == 2


def test_a_late_start_is_said_and_is_no_step(diagnose):
    traces = training(4)
    for trace in traces[:3]:
        for event in trace.events[:5]:
            event["ts"] -= 15_000_000
            event["dur"] += 15_000_000 * event["name"].startswith(("ProfilerStep", "nccl"))
    result = diagnose(traces)
    assert "rank 3 started late" in result.stderr and "a rank started late" in said(result)
    assert "11.2 ms: compute 10.0" in said(result) and result.select(FINDINGS) == []
    assert result.select("SELECT DISTINCT step FROM DiagnosisRankStep") == [(2,), (3,), (4,)]


@pytest.mark.parametrize("first_lost, judged", [(4, 3), (1, 0)])
def test_missing_records_are_no_finding(diagnose, first_lost, judged):
    traces = training()
    lose_kernels(traces[1], 20_000_000 + (first_lost - 1) * 11_200)
    result = diagnose(traces)
    assert result.select(FINDINGS) == [] and "unknown, not idle" in result.stderr
    assert result.select("SELECT count(*) FROM DiagnosisRankStep WHERE rank = 1") == [(judged,)]
    assert "idle for the host" not in said(result)


def test_a_capture_without_a_whole_step_says_so(diagnose):
    (trace,) = job_of([("ProfilerStep#1", (10_000,))], ranks=1)
    lose_kernels(trace, 0)
    result = diagnose([trace], "--export_type", "db,html")
    assert "no step is whole enough" in said(result) and "unknown 11.0" in said(result)


def test_a_device_clock_that_is_early_makes_no_rank_faster(diagnose):
    traces = training()
    for event in traces[1].events:
        event["ts"] -= 3000 * (event["cat"] == "kernel")
    result = diagnose(traces)
    assert result.select("SELECT DISTINCT compute_ms FROM DiagnosisRankStep") == [(10,)]
    assert result.select(FINDINGS) == [] and "before the launch" in result.stderr


def test_gaps_behind_queued_work_are_not_the_hosts(diagnose):
    traces = [KinetoRank(rank, 4) for rank in range(4)]
    for trace in traces:
        for step in range(4):
            at, gap = step * 20_000, 9000 if trace.rank == 2 else 3000
            trace.step(step, at, at + 20_000)
            trace.kernel("gemm", at + 20, at + 5000, launch=at + 10)
            trace.kernel("gemm", at + 5000 + gap, at + 10_000 + gap, launch=at + 15)
            trace.comm("allreduce", "0", range(4), at + 10_000 + gap, at + 20_000, launch=at + 18)
    result = diagnose(traces)
    assert result.select(FINDINGS) == []
    assert "already queued, so not for the host" in said(result)
    assert result.select("SELECT cause FROM Bottleneck WHERE cause != 'exposed_communication'") == []


def test_inferred_steps_of_experts_that_vary_blame_nobody(diagnose):
    draw, traces = random.Random(1), [KinetoRank(rank, 8) for rank in range(8)]
    for trace in traces:
        names = (["embedding_kernel"] + ["rms_norm", "flash_fwd", "grouped_gemm"] * 6 + ["argmax"]) * 20
        for place, name in enumerate(names):
            trace.kernel(name, place * 200, place * 200 + (draw.uniform(160, 200) if "grouped" in name else 190))
    result = diagnose(traces)
    assert result.select(FINDINGS) == []
    assert all(text in said(result) for text in ("steps 1-20", "steps are inferred", "4.00 ms: compute"))


def test_an_ascend_database_without_its_table_of_steps(clusteran, tmp_path):
    job, query = simulate("db", steps=1), "SELECT rank, step, compute_ms FROM DiagnosisRankStep"
    wanted = clusteran.run("diagnose", job).select(query)
    job = job.copy(tmp_path / "job")
    for path in job.path.rglob("ascend_pytorch_profiler*.db"):
        with closing(sqlite3.connect(path)) as database:
            database.execute("DROP TABLE STEP_TIME")
    result = clusteran.run("diagnose", job)
    assert wanted and result.select(query) == wanted and result.select(FINDINGS) == []


def test_the_graph_rows_of_nsys_are_compute(diagnose):
    export = NsysExport()
    for step in range(3):
        at = step * 11_200
        export.range(f"training_step_{step}", at, at + 11_200)
        export.kernel("gemm", at + 190, at + 200, at + 1200)
        export.tables["CUPTI_ACTIVITY_KIND_RUNTIME"].append(dict(
            start=(at + 195) * 1000, end=(at + 199) * 1000, globalTid=export.thread(0), correlationId=100 + step,
            nameId=export.string("cudaGraphLaunch")))
        export.tables["CUPTI_ACTIVITY_KIND_GRAPH_TRACE"].append(dict(
            start=(at + 1200) * 1000, end=(at + 11_200) * 1000, deviceId=0, streamId=7, globalPid=100 << 24,
            correlationId=100 + step, graphId=1, graphExecId=1))
    assert "11.2 ms: compute 11.0, idle 0.2" in said(diagnose([export]))
