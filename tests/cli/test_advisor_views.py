"""The advisor lists what diagnose finds, once, and its checks of the same things agree. Times are microseconds."""
import re

import pytest

from advice import Advice, assert_follows_diagnose
from ascend import AscendRank
from eager import EagerJob
from lockstep import write_lockstep
from simulator import simulate

LOADER = "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"


def model(job, kernels=20, length=500, dispatch=10):
    for _ in range(kernels):
        job.launch(length, dispatch)


def launch_bound(job, fixed):
    model(job, 200, 10, 0 if fixed else 60)


def host_sync(job, fixed):
    for _ in range(20):
        job.launch(400, dispatch=90)
        if not fixed:
            job.item()


def allocator(job, fixed):
    model(job)
    if not fixed:
        job.block("cudaFree", 1500)
        job.call("cudaMalloc", job.host + 1000)


def causes(advice):
    return [row["Cause"] for row in advice.records("Findings")]


@pytest.mark.parametrize("cause, check", [(launch_bound, 21), (host_sync, 26), (allocator, 7)])
def test_a_check_triggers_with_its_cause_and_passes_once_that_is_fixed(clusteran, data, cause, check):
    EagerJob(stacks=True).run(lambda job: cause(job, False)).trace.write(data)
    advice = assert_follows_diagnose(clusteran, data)
    assert causes(advice) == [cause.__name__] and list(advice.results(check)) == ["triggered"]
    assert advice.remark(check).endswith("See finding 1.")
    EagerJob(stacks=True).run(lambda job: cause(job, True)).trace.write(data)
    advice = Advice(clusteran, data)
    assert causes(advice) == [] and list(advice.results(check)) == ["passed"]


@pytest.mark.parametrize("name, cause, check, title", [(LOADER, "dataloader", 24, "Slow Dataloader Issues"),
                                                       ("Python GC", "gc", 22, "GC Analysis")])
def test_a_view_triggers_on_the_accused_rank_with_the_gain_of_diagnose(clusteran, data, name, cause, check, title):
    write_lockstep(data, stall=lambda rank, step: 15_000 if rank == 2 else 100, stall_name=name)
    advice = assert_follows_diagnose(clusteran, data)
    first = advice.records("Findings")[0]
    assert (first["Cause"], first["Details"]) == (cause, title) and None not in causes(advice)
    assert advice.results(check)["triggered"] == "rank 2"
    assert advice.problem(title)["income(us)"] == pytest.approx(1e3 * first["Could win (ms a step)"], abs=1)


def test_a_loader_that_costs_every_rank_a_twentieth_is_found(clusteran, data):
    advice = Advice(clusteran, write_lockstep(data, stall=lambda rank, step: 650, stall_name=LOADER))
    assert advice.results(24) == {"triggered": "ranks 0-3"}


def test_a_slow_loader_that_the_device_hides_has_a_sheet_and_passes(clusteran, data):
    def step(job):
        model(job, kernels=60)
        with job.op(LOADER):
            job.host += 12_000

    EagerJob().run(step).trace.write(data)
    advice = Advice(clusteran, data)
    assert advice.rows("Slow Dataloader Issues") and list(advice.results(24)) == ["passed"] and causes(advice) == []
    assert advice.remark(24).endswith("No finding has this as its cause, so the check passes.")


def test_a_slow_link_on_gpus_triggers_the_check_of_links(clusteran):
    advice = assert_follows_diagnose(clusteran, simulate("kineto", tp=2, dp=4, faults=["slow_link:6:4"]).path)
    assert "slow_link" in causes(advice) and list(advice.results(4)) == ["triggered"]


def test_compiling_is_advised_against_once(clusteran, data):
    rank = AscendRank(0)
    rank.step(1, 0, 52_000)
    for start in range(0, 50_000, 2000):
        rank.call("aclopCompileAndExecute", start + 10, start + 1900, level="acl")
        rank.kernel("Add", start + 1950, start + 2000, launch=start + 1940)
    advice = Advice(clusteran, rank.write(data))
    assert [(row["Cause"], row["Details"]) for row in advice.records("Findings")
            if "jit_compile" in row["Action"]] == [("host_work", "Operator Dispatch Issues")]


def test_ranks_that_cannot_be_judged_are_not_cleared(clusteran, data):
    summary = Advice(clusteran, write_lockstep(data, written=[0])).summary()
    assert any("cannot judge" in text for text in summary) and not any("holds the others" in text for text in summary)


def test_a_chip_that_is_clocked_down_is_one_finding(clusteran):
    advice = Advice(clusteran, simulate(tp=2, dp=4, flops=True, faults=["slow_compute:5:1.5"]))
    assert advice.results(15)["triggered"] == "rank 5"
    assert [row["Cause"] for row in advice.records("Findings") if row["Ranks"] == "rank 5"] == ["slow_compute"]
    (found,) = [row for row in advice.records("Findings") if row["Ranks"] == "rank 5"]
    for check in ("AI Core Frequency Issues", "Kernel compare of Target and Benchmark"):
        problem = advice.problem(check)
        assert problem["income(us)"] == pytest.approx(1e3 * found["Could win (ms a step)"], abs=1)
        assert problem["priority"] == found["Priority"] and f"See finding {found['No.']}." in problem["description"]
    survey = advice.problem("slow rank")
    assert (survey["income(us)"], survey["priority"], survey["ranks"]) == (None, found["Priority"], "5")
    calls = sum(row["Count"] for row in advice.records("AI Core Frequency Issues"))
    assert re.match(rf"Over \d+ steps: {calls} kernel calls ran", advice.remark(15))


def test_a_heavy_stage_links_to_the_steps_of_the_ranks(clusteran):
    advice = Advice(clusteran, simulate(pp=2, dp=2, faults=["stage_imbalance:1:1.8"]))
    (found,) = [row for row in advice.records("Findings") if row["Cause"] == "stage_imbalance"]
    assert found["Details"] == "Step time" and list(advice.results(21)) == ["passed"]


def test_a_finding_links_only_to_a_sheet_with_its_evidence(clusteran, data):
    def step(job):
        job.host += 4000
        model(job)
        job.item()

    EagerJob().run(step).trace.write(data)
    advice = Advice(clusteran, data)
    (found,) = advice.records("Findings")
    assert (found["Cause"], found["Details"]) == ("host_work", None) and found["Confidence"]
    assert advice.remark(23).startswith("No gap of over 200000 us")  # it does not deny the finding's pauses
