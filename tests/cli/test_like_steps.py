"""`compare` and `--bp` set like steps side by side, and give the figures of step_budget."""
import re

import pytest

from ascend import AscendRank
from comparison import Comparison
from kineto import KinetoRank
from simulator import FORMATS, simulate

PREFILL, DECODE = "step[EXTEND bs=1 toks=512]", "step[DECODE bs=8]"


def run_of(directory, steps, exchange=0, world=1):
    """Rank 0 of a job. Each (marker, us) is a step of 100 us more than its kernel and its all-reduce."""
    trace, now = KinetoRank(0, world), 0
    for marker, time in steps:
        end = now + 50 + time
        trace.op(marker, now, end + exchange + 50, category="user_annotation")
        trace.op("aten::mm", now + 10, now + 40)
        trace.kernel("gemm", now + 50, end, launch=now + 20)
        if exchange:
            trace.comm("allreduce", "0", range(world), end, end + exchange, launch=now + 45)
        now = end + exchange + 50
    directory.mkdir()
    trace.write(directory)
    return directory


def serving(directory, prefills=2, decodes=4, prefill_us=9900, decode_us=900):
    return run_of(directory, [(PREFILL, prefill_us)] * prefills + [(DECODE, decode_us)] * decodes)


def training(directory, numbers, time, **options):
    return run_of(directory, [(f"ProfilerStep#{number}", time) for number in numbers], **options)


def against(clusteran, current, baseline):
    return clusteran("-d", current, "--bp", baseline, "-o", clusteran.output)


def test_another_mix_of_phases_is_no_regression(clusteran, data):
    few, many = serving(data / "few"), serving(data / "many", decodes=40)
    for base, other in (few, many), (many, few):
        found = Comparison(clusteran, base, other, "--fail_above", 0)
        assert {row["phase"]: (row["cmp_ms"], row["diff_ms"]) for row in found.rows("StepCompare")} == {
            "prefill": (pytest.approx(10), 0), "decode": (pytest.approx(1), 0)}
        said = against(clusteran, other, base).stdout
        assert "prefill step time held" in said and "decode step time held" in said


@pytest.mark.parametrize("phase, slower, growth", [("decode", dict(decode_us=1100), 0.2),
                                                   ("prefill", dict(prefill_us=11_900), 2)])
def test_a_slower_phase_fails_though_the_mean_of_all_steps_fell(clusteran, data, phase, slower, growth):
    base, other = serving(data / "base"), serving(data / "other", decodes=40, **slower)
    found = Comparison(clusteran, base, other, "--fail_above", 10, status=4)
    assert f"Regression: the {phase} step time changed by +20.00%" in found.stdout
    for table, key, name in ("StepPartCompare", "part", "Matmul kernels"), ("StepChanges", "name", "aten::mm"):
        assert [(row["phase"], row[key], row["diff_ms"]) for row in found.rows(table) if row["diff_ms"]] == [
            (phase, name, pytest.approx(growth))]
    titles = [row[0] for row in found.book()["Summary"].values]
    assert [title for title in titles if "Where is" in str(title)] == [f"Where is the change? ({phase} step)"]
    assert re.search(rf"{phase} step time rose: .*\(\+20.0%\)", against(clusteran, other, base).stdout)


def test_a_change_is_judged_against_the_step_of_its_own_phase(clusteran, data):
    base, other = (serving(data / str(time), prefill_us=999_900, decode_us=time) for time in (900, 1100))
    assert "The step changed most in Matmul kernels (+0.200 ms)" in Comparison(clusteran, base, other).stdout


def test_a_phase_that_one_run_lacks_is_not_compared(clusteran, data):
    both, decoding = serving(data / "both"), serving(data / "decoding", prefills=0)
    found = Comparison(clusteran, decoding, both, "--fail_above", 0)
    assert [row["phase"] for row in found.rows("StepCompare")] == ["decode"]
    assert "Only this run has prefill steps" in found.notes()["Steps"]


def test_unlike_phases_get_no_verdict(clusteran, data):
    prefilling, decoding = serving(data / "a", decodes=0), serving(data / "b", prefills=0)
    found = Comparison(clusteran, prefilling, decoding)
    assert "no phase in common" in found.stdout and not found.rows("StepCompare") and found.rows("KernelCompare")
    assert all(row["trend"] is None for row in found.rows("ApiCompare") if row["step_diff"] == 0)
    assert "nothing to judge" in clusteran("compare", "-d", decoding, "-bp", prefilling, "-o", clusteran.output,
                                           "--fail_above", 5, status=1).stderr
    said = against(clusteran, decoding, prefilling).stdout
    assert "Only the base has prefill steps" in said and "step time fell" not in said


def test_a_run_without_phases_pairs_with_a_single_phase(clusteran, data):
    found = Comparison(clusteran, training(data / "a", [1, 2], 400), serving(data / "b", prefills=0))
    assert [(row["phase"], row["diff_ms"]) for row in found.rows("StepCompare")] == [("decode", pytest.approx(0.5))]
    assert "taken for decode steps" in found.notes()["Steps"]


def test_step_numbers_need_not_agree(clusteran, data):
    result = against(clusteran, training(data / "now", range(101, 106), 1400), training(data / "base", [1, 2], 900))
    assert "rose: 1.500 ms against 1.000 ms in the baseline (+50.0%)" in result.stdout and not result.stderr


def test_a_step_that_was_cut_short_stays_out(clusteran, data):
    base, cut = training(data / "base", [1, 2, 3], 900), data / "cut"
    trace = KinetoRank(0)
    for number in range(4):
        start = 1000 * number
        trace.step(number, start, start + (1000 if number < 3 else 400))
        for part in range(3 if number < 3 else 1):
            trace.op("aten::mm", start + 10 + 5 * part, start + 14 + 5 * part)
            trace.kernel("gemm", start + 50 + 300 * part, start + 350 + 300 * part, launch=start + 11 + 5 * part)
    cut.mkdir()
    trace.write(cut)
    found = Comparison(clusteran, cut, base, "--fail_above", 0)
    assert (found.rows("StepCompare")[0]["base_steps"], found.rows("StepCompare")[0]["diff_ms"]) == (3, 0)
    assert sum(row["base_ms"] for row in found.rows("StepChanges")) == pytest.approx(1)
    assert found.by("KernelCompare")["gemm"]["step_diff"] == pytest.approx(0)
    said = against(clusteran, base, cut).stdout
    assert "step time held" in said and "In the base, means leave out step 3" in said


def test_communication_that_cannot_be_split_is_called_communication(clusteran, data):
    base, now = (training(data / str(time), [1, 2], 900, exchange=time, world=2) for time in (1000, 3000))
    found, said = Comparison(clusteran, base, now), against(clusteran, now, base).stdout
    assert [(row["part"], row["diff_ms"]) for row in found.rows("StepPartCompare") if row["diff_ms"]] == [
        ("Communication", pytest.approx(2))]
    assert not {"Wait", "Transmit"} & set(found.by("OverallMetrics"))
    assert "mainly communication: +2.000 ms" in said
    for text in found.stdout, said:
        assert "communication 3.00" in text and not re.search(r"(wait|transfer) +\d", text, re.IGNORECASE)


def test_waiting_for_absent_ranks_is_not_called_transfer(clusteran, data):
    for name, wait, transfer in ("base", 5000, 4000), ("now", 9000, 3800):
        rank = AscendRank(0)
        rank.step(1, 0, 1000 + wait + transfer)
        rank.group("grp", "dp", [0, 1])
        rank.kernel("mm", 10, 1000, launch=1)
        op = rank.comm("allReduce", "grp", 0, 1000, 1000 + wait + transfer, launch=3)
        rank.transfer(op, "Notify_Wait", 1000, 1000 + wait, 0, 1)
        rank.transfer(op, "Memcpy", 1000 + wait, 1000 + wait + transfer, 0, 1, size=1 << 20)
        rank.write(data / name)
    found = Comparison(clusteran, data / "base", data / "now")
    for text in found.stdout, against(clusteran, data / "now", data / "base").stdout:
        assert "waiting for absent ranks; measured transfer fell from 4.0 to 3.8 ms" in text
        assert "likely cause" not in text
    assert ["Wait Time", "5.000 ms", "9.000 ms", "+4.000", "+80.0%"] in found.terminal()


def test_gaps_before_queued_work_are_not_the_hosts(clusteran, data):
    for name, gap in ("a.json", 1000), ("b.json", 5000):
        trace = KinetoRank(0)
        for number, start, pause in (1, 0, 0), (2, 300, gap):
            trace.step(number, start, start + 300 + pause)
            trace.kernel("gemm", start + 20, start + 120, launch=start + 5)
            trace.kernel("gemm", start + 120 + pause, start + 220 + pause, launch=start + 10)
            trace.op("log_metrics", start + 100, start + 200 + pause, category="user_annotation")
        trace.write(data, name)
    found = Comparison(clusteran, data / "a.json", data / "b.json")
    first = found.rows("StepChanges")[0]
    assert (first["name"], first["kind"], first["diff_ms"]) == ("Gaps before queued work", "device", pytest.approx(2))
    assert "the host sets the pace" not in found.stdout


@pytest.mark.parametrize("format", FORMATS)
def test_every_verdict_has_the_figures_of_step_budget(clusteran, format):
    layout = dict(tp=2, pp=1, dp=2)
    healthy, slow = simulate(format, **layout), simulate(format, faults=["slow_compute:3:1.5"], **layout)
    budget = clusteran.run("step_budget", slow)
    words = re.search(r"[\d.]+ ms: compute .*", budget.stdout)[0]
    (means,) = budget.select("SELECT avg(compute_us), avg(transfer_us), avg(wait_us), avg(idle_us), "
                             "sum(wait_us) / count(DISTINCT rank) FROM StepBudget")
    compute, transfer, wait, idle, all_waiting = (us / 1000 for us in means)
    found = Comparison(clusteran, healthy, slow)
    for text in (found.stdout, against(clusteran, slow, healthy).stdout):
        assert words in text
    parts = {name: row["cmp_ms"] for name, row in found.by("StepPartCompare", "part").items()}
    assert (parts["Communication: moving data"], parts["Communication: waiting"], parts["Device idle"]) == \
        pytest.approx((transfer, wait, idle))
    assert sum(time for name, time in parts.items() if name.endswith("kernels")) == pytest.approx(compute)
    passes = found.by("StepPassCompare", "part")
    assert sum(row["cmp_ms"] for row in passes.values()) == pytest.approx(compute) and passes["backward"]["diff_ms"] > 0
    assert sum(row["cmp_ms"] for row in found.rows("OverallMetrics") if row["name"] == "Wait") == pytest.approx(
        all_waiting, rel=0.05)
