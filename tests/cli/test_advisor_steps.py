"""What the advisor says of steps and idle time is the model's. Times are microseconds."""
import re

import pytest

from advice import Advice, assert_follows_step_budget
from ascend import AscendRank
from kineto import KinetoRank
from lockstep import write_lockstep
from simulator import FORMATS, simulate


def steps_of(kinds, rank=0, world=1):
    """A server's steps, each given as its kind and its length, and filled by one kernel."""
    trace, at = KinetoRank(rank, world), 0
    for kind, length in kinds:
        trace.event("user_annotation", f"step[{kind} bs=8]", at, at + length)
        trace.kernel("gemm", at + 20, at + length, launch=at + 10)
        at += length
    return trace


@pytest.mark.parametrize("format", FORMATS)
def test_every_form_has_the_step_of_step_budget(clusteran, format):
    assert_follows_step_budget(clusteran, simulate(format, tp=2, dp=4, faults=["slow_compute:5:1.4"]))


def test_without_the_other_members_the_wait_is_unknown(clusteran, data):
    advice = Advice(clusteran, write_lockstep(data, written=[0]))
    assert advice.step_words() == ["12.0 ms: compute 10.0, communication 2.0, idle 0.0"]
    assert advice.rows("Step time", 8) == [("0", 10, None, None, 2, 0, 0, 0)]
    assert advice.rows("Overall Summary", 3)[8:10] == [("    -- Wait", "unknown", None),
                                                       ("    -- Transmit", "unknown", None)]


def test_the_overall_sheet_has_the_models_wait(clusteran, data):
    write_lockstep(data, compute=lambda rank, step: 15_000 if rank == 2 else 10_000)
    rows = {(row[0][7:], row[3]): row[1] for row in Advice(clusteran, data).rows("Overall Summary")}
    assert (rows["Wait", "0-1, 3"], rows["Wait", "2"], rows["Transmit", "2"]) == (20, 0, 8)


def test_the_overall_check_names_the_rank_that_computes_least(clusteran, data):
    write_lockstep(data, compute=lambda rank, step: {1: 4000, 2: 18_000}.get(rank, 8000))
    advice = Advice(clusteran, data)
    assert advice.remark(2) == "Rank 1: The device computes for 20.0% of a mean step, which is under 50%."
    assert advice.problem("Overall Summary")["income(us)"] is None


def test_names_the_python_function_that_the_device_waits_for(clusteran, data):
    trace = KinetoRank(0)
    trace.step(6, 0, 400_000)
    trace.kernel("first", 10, 20, launch=5)
    for name, start, end in (("a.py(1): main", 0, 400_000), ("a.py(9): run", 1, 399_000),
                             ("a.py(20): preprocess", 30, 245_000), ("a.py(30): resize", 40_000, 240_000),
                             *(("a.py(40): crop", at, at + 900) for at in range(40_000, 240_000, 1000))):
        trace.op(name, start, end, category="python_function")
    trace.op("tqdm.py(5): wait", 20, 250_000, category="python_function", tid=9)
    trace.op("aten::mm", 250_000, 250_030)
    trace.kernel("gemm", 250_020, 400_000, launch=250_010)
    advice = Advice(clusteran, trace.write(data))
    assert advice.step_words() == ["400.0 ms: compute 150.0, idle 250.0"]
    (finding,) = advice.records("Findings")  # and no suspected collection, since Python keeps running
    assert (finding["Cause"], finding["Source"]) == ("host_work", "a.py(20): preprocess")
    assert finding["Could win (ms a step)"] == pytest.approx(250, abs=1)


def test_the_host_is_not_blamed_for_gaps_before_queued_work(clusteran, data):
    trace = KinetoRank(0)
    trace.step(1, 0, 2000)
    for number in range(200):
        start = 20 + 500 * number + 300_000 * (number > 100)
        trace.kernel("tiny", start, start + 10, launch=5 + 2 * number)
    trace.op("enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__", 2000, 30_000, "user_annotation")
    advice = Advice(clusteran, trace.write(data))
    assert not advice.rows("Findings") and any("already queued" in text for text in advice.summary())


def test_overlapping_runs_of_kernels_count_their_time_once(clusteran, data):
    rank = AscendRank(0)
    for step in range(10):
        rank.step(step + 1, 400 * step, 400 * step + 400)
        rank.kernel("MatMul", 400 * step + 300, 400 * step + 350, launch=400 * step + 290)
    evidence = Advice(clusteran, rank.write(data)).remark(21)
    assert "has 5 kernels: seen 2 times, it works for 0.50 ms of 3.3 ms" in evidence


def test_missing_kernels_are_no_finding(clusteran, data):
    def drop(trace, start, end):
        if trace.rank == 1 and sum(event["name"] == "aten::mm" for event in trace.events) > 1:
            trace.events = [event for event in trace.events if (event["name"], event["ts"]) != ("gemm", start - 10_000)]

    advice = Advice(clusteran, write_lockstep(data, decorate=drop))
    assert [row["Cause"] for row in advice.records("Findings")] == ["exposed_communication"]
    assert list(advice.results(3)) == ["passed"]
    assert "Note: means leave out steps 2-4 of rank 1 (records are missing)." in advice.summary()


def test_a_late_start_is_left_out_of_the_step_and_the_shares(clusteran, data):
    ranks = [KinetoRank(rank, 2) for rank in (0, 1)]
    for trace in ranks:
        for step in range(1, 5):
            end = 15_000_000 + 10_000 * step
            start = 0 if (trace.rank, step) == (0, 1) else end - 10_000
            trace.step(step, start, end)
            trace.op("enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__", start, start + 2000,
                     "user_annotation")
            trace.kernel("gemm", start + 2000, start + 9000, launch=start + 2000)
            trace.comm("allreduce", "0", [0, 1], start + 9000, end, launch=start + 2010, elements=1 << 20)
        trace.write(data)
    (rules := data.parent / "mine.json").write_text('{"checks": {"data_loader": {"limits": {"least_each_us": 1}}}}')
    advice = Advice(clusteran, data, "--rules", rules)
    assert advice.step_words() == ["10.0 ms: compute 7.0, transfer 1.0, wait 0.0, idle 2.0"]
    assert "Note: means leave out step 1 of ranks 0-1 (a rank started late)." in advice.summary()
    assert advice.problem("Slow Dataloader Issues")["income ratio"] == 0.2 and list(advice.results(3)) == ["passed"]
    assert "注意：均值不含 step 1，rank 0-1（有 rank 启动较晚）。" in Advice(clusteran, data, "-l", "cn").summary()


def test_each_phase_has_its_own_step(clusteran, data):
    advice = Advice(clusteran, steps_of([("EXTEND", 50_000)] + [("DECODE", 4000)] * 3).write(data))
    assert re.findall("A mean.*", advice.stdout) == [
        "A mean prefill step takes 50.0 ms: compute 50.0, idle 0.0.",
        "A mean decode step takes 4.00 ms: compute 3.98, idle 0.02."]


def test_a_benchmark_is_compared_in_the_same_phase(clusteran, data):
    for name, prefills in (("base", 1), ("now", 3)):
        (data / name).mkdir()
        steps_of([("EXTEND", 20_000)] * prefills + [("DECODE", 4000)] * 20).write(data / name)
    advice = Advice(clusteran, data / "now", "-bp", data / "base")
    assert list(advice.results(5)) == ["passed"]
    assert [row["Extra per step(us)"] for row in advice.records("Kernel compare")] == [0]


def test_inferred_steps_are_compared_and_said_to_be_inferred(clusteran, data):
    for rank, work in enumerate((6000, 9000)):
        trace = KinetoRank(rank, 2)
        for at in range(0, 40_000, 10_000):
            trace.kernel("gemm", at + 20, at + 20 + work, launch=at + 10)
            trace.op("Optimizer.step#AdamW.step", at + 9600, at + 10_000, "user_annotation")
        trace.write(data)
    advice = Advice(clusteran, data)
    assert "Note: steps are inferred from the optimizer's calls." in advice.summary()
    assert [row["Extra per step(us)"] for row in advice.records("Kernel compare R1 vs R0")] == [3000]
    note = next(text for text in Advice(clusteran, data, "-l", "cn").summary() if text.startswith("注意"))
    assert not re.search("[a-z]+ [a-z]+", note)


def test_a_selected_step_has_the_kernels_that_it_launched(clusteran, data):
    rank = AscendRank(0)
    rank.step(1, 0, 100)
    rank.step(2, 100, 200)
    rank.kernel("Long", 20, 1000, launch=10)
    rank.kernel("Index", 1000, 1500, launch=110, core="AI_CPU")
    rank.write(data)
    assert Advice(clusteran, data, "--step_id", 2).problem("AICPU Issues")["income ratio"] == 1
    assert list(Advice(clusteran, data, "--step_id", 1).results(19)) == ["passed"]
