"""The advisor against msprof-analyze's results, and on captures whose answer is known."""
import csv
import json
import re
import tarfile

import pytest

from advice import Advice, assert_follows_diagnose, assert_follows_step_budget
from reference import EXPECTED, REFERENCE, capture

TEXT1, DB1, TEXT0, DB0 = "ascend-text-level1", "ascend-db-level1", "ascend-text-level0", "ascend-db-level0"
# The capture, its rank or None for all, and the scope.
CASES = {
    "text-level1-rank0": (TEXT1, 0, "all"), "db-level1-rank0": (DB1, 0, "all"),
    "text-level0-rank0": (TEXT0, 0, "all"), "db-level0-rank0": (DB0, 0, "all"),
    "text-level1-cluster": (TEXT1, None, "all"), "db-level1-cluster": (DB1, None, "all"),
    "text-level0-cluster": (TEXT0, None, "all"), "text-level1-benchmark": (TEXT1, 1, "all"),
    "text-level1-computation": (TEXT1, 0, "computation"), "text-level1-schedule": (TEXT1, 0, "schedule"),
}
ENVIRONMENT, DYNAMIC, NO_BOUND = ("Environment Variable Issues", "Operator Dynamic Shape Issues",
                                  "Operator No Bound Issues")


def run_case(clusteran, case):
    name, rank, scope = CASES[case]
    path = capture(name) / ("" if rank is None else f"rank{rank}_ascend_pt")
    baseline = ["-bp", capture(name) / "rank0_ascend_pt"] if case.endswith("benchmark") else []
    return Advice(clusteran, path, "-l", "en", *baseline, scope=scope)


def agrees(ours, theirs, tolerance=None):
    """Numbers agree within 1e-5 or the reference's last digit; shapes have no quotes here."""
    try:
        decimals = len(theirs.partition(".")[2])
        last_digit = 10 ** -decimals if decimals else 0
        return float(ours) == pytest.approx(float(theirs), rel=1e-5, abs=tolerance or 1.001 * last_digit)
    except (TypeError, ValueError):
        return str("" if ours is None else ours).strip('"') == theirs.strip('"')


def assert_same(ours, theirs, but=(), tolerance=None):
    assert not {key: (ours[key], value) for key, value in theirs.items()
                if key not in but and not agrees(ours[key], value, tolerance)}, theirs


def rank_0(advice, sheet):
    """msprof-analyze checks rank 0 alone."""
    return [row for row in advice.records(sheet) if row.get("ranks", "0").startswith("0")]


def compare_plainly(advice, sheet, expected):
    ours = rank_0(advice, sheet)
    assert len(ours) == len(expected)
    for row, wanted in zip(ours, expected):
        assert_same(row, wanted)


def compare_problems(advice, case, expected):
    ours = {row["category"].lower(): row for row in advice.records("problems")}
    theirs = {re.sub(r"^RANK 0 ", "", row["category"]).lower(): row for row in expected}
    if "level0" in case:
        theirs.pop(DYNAMIC.lower(), None)  # msprof-analyze's rests on a missing column
    # msprof-analyze reads no variables from a database, and leaves these two out for some inputs.
    added = {ENVIRONMENT.lower(), "overall summary"}
    added |= {category for category, row in ours.items() if "See finding" in row["description"]}  # diagnose's
    added -= set(theirs)
    assert [category for category in ours if category not in added] == list(theirs)
    for category, wanted in theirs.items():
        row = {**ours[category], "priority": ours[category]["severity"] if wanted["priority"] else None}
        if category != NO_BOUND.lower():  # msprof-analyze fills no income, and flags by the wrong counters
            assert_same(row, wanted, but=("category", "income(us)", "income ratio"))
        elif "cluster" not in case:
            assert_same(row, wanted, but=("category", "income(us)", "income ratio", "problem count", "time ratio"))


def compare_overall(advice, expected, may_be_unsplit):
    ours = advice.records("Overall Summary")
    assert [row["Performance Index"] for row in ours] == [row["Performance Index"] for row in expected]
    # msprof-analyze finds no waiting in text, and no copies on the compute stream; `compare` has their tests.
    split = [index for index, row in enumerate(expected) if row["Performance Index"][7:] in ("Wait", "Transmit",
                                                                                             "SDMA", "Free")]
    for index, (row, wanted) in enumerate(zip(ours, expected)):
        if index not in split:
            assert_same(row, wanted)
    for first in split[::2]:
        if ours[first]["Duration(ms)"] == "unknown":  # one rank at Level0 does not show its waiting
            assert (ours[first + 1]["Duration(ms)"], may_be_unsplit) == ("unknown", True)
            continue
        assert sum(float(row["Duration(ms)"]) for row in ours[first:first + 2]) == pytest.approx(
            float(expected[first - 1]["Duration(ms)"]), abs=0.002)


def compare_links(advice, expected):
    halved = [{key: f"{float(value) / 2:.6f}" if "size" in key or "time" in key else value  # it adds the totals in
               for key, value in row.items()} for row in expected]
    compare_plainly(advice, "slow link", halved)


def compare_vector(advice, expected):
    ours = rank_0(advice, "Vector Operator Perf Analysis")
    roomy = sorted((row for row in ours if row["headroom(%)"] is not None), key=lambda row: -row["headroom(%)"])
    bound = [row for row in ours if row["bound"]]

    def order(row):
        return -float(row["headroom(%)"]), row["op_name"]

    wanted = sorted((row for row in expected if row["set"] == "headroom"), key=order) + expected[5:]
    assert len(wanted) == 10
    for row, theirs in zip(sorted(roomy[:5], key=order) + bound[:5], wanted):
        assert_same(row, theirs, but=("set",))


def compare_no_bound(advice, expected):
    """Cube kernels agree in all. Vector kernels are a part of msprof-analyze's, which misses their mte2."""
    def call(row):
        return row["op_name"], round(float(row["task_duration"]), 3), round(float(row["vec_ratio"]), 5)

    ours, theirs = ({call(row): row for row in rows} for rows in (rank_0(advice, NO_BOUND), expected))
    assert set(ours) < set(theirs)
    for key, row in ours.items():
        assert_same(row, theirs[key], but=() if row["task_type"] == "AI_CORE" else ("scalar_ratio", "mte2_ratio"))
    assert sum(row["calls"] for row in ours.values() if row["task_type"] == "AI_CORE") == sum(
        row["task_type"] == "AI_CORE" for row in expected)


def compare_tuning_file(advice, expected):
    (path,) = advice.directory.glob("operator_tuning_file_*.cfg")
    ours = json.loads(path.read_text())["tune_ops_name"]
    cube = {row["op_name"] for row in advice.records(NO_BOUND) if row["task_type"] == "AI_CORE"}
    theirs = [row["tune_ops_name"] for row in expected if row["tune_ops_name"] in cube]
    assert len(ours) == 10 and len(theirs) > 2 and [name for name in ours if name in theirs] == theirs


def compare_runs(advice, sheet, key, expected, **options):
    """msprof-analyze's order is not by the time lost."""
    ours = {row[key]: row for row in advice.records(sheet)}
    assert set(ours) == {row[key] for row in expected}
    for wanted in expected:
        assert_same(ours[wanted[key]], wanted, **options)


@pytest.mark.parametrize("case", CASES)
def test_matches_msprof_analyze(clusteran, case):
    advice = run_case(clusteran, case)
    for path in sorted((EXPECTED / "advisor" / case).glob("*.csv")):
        with open(path, newline="", encoding="utf-8") as file:
            expected = list(csv.DictReader(file))
        sheet = path.stem.replace("_", " ")
        if sheet == "problems":
            compare_problems(advice, case, expected)
        elif sheet == "Overall Summary":
            compare_overall(advice, expected, "level0" in case)
        elif sheet == "slow link":
            compare_links(advice, expected)
        elif sheet.startswith("Vector"):
            compare_vector(advice, expected)
        elif "no bound" in sheet.lower():
            compare_no_bound(advice, expected)
        elif sheet == "tune ops":
            compare_tuning_file(advice, expected)
        elif sheet.startswith("Kernel compare"):
            compare_runs(advice, "Kernel compare", "Kernel Type", expected, but=["Order Id"], tolerance=0.0031)
        elif sheet.startswith("Api compare"):  # its ratios come from times rounded to 0.01 ms
            compare_runs(advice, "Api compare", "api name", expected, tolerance=0.0101,
                         but=["Order Id", "Diff Total Ratio", "Diff Self Ratio", "Diff Avg Ratio"])
        else:
            compare_plainly(advice, sheet, expected)


def test_every_case_is_run():
    assert {path.name for path in (EXPECTED / "advisor").iterdir() if path.is_dir()} == set(CASES)


def test_a_cluster_without_communication_tables_gets_a_report(clusteran):
    advice = Advice(clusteran, capture(DB0))
    assert len(advice.rows("slow rank")) == 2 and list(advice.results(4)) == ["skipped"]


def test_says_that_rank_0_waits_for_absent_rank_5(clusteran):
    verdict = next(text for text in Advice(clusteran, capture(TEXT1)).summary() if "goes to waiting" in text)
    wait = re.fullmatch(r"About (\S+) ms of rank 0's 142.7 ms step goes to waiting for rank 5, which was not captured.",
                        verdict)
    assert wait and 90 < float(wait[1]) < 110


@pytest.mark.parametrize("name", ["sim-db-16", "sim-text-16", "sim-kineto-16"])
def test_leads_with_rank_11(clusteran, name):
    advice = Advice(clusteran, capture(name))
    for text in (advice.stdout, "\n".join(advice.summary()), advice.page.read_text().partition("<main>")[2]):
        assert re.search(r"\branks? \d+", text)[0] == "rank 11"
    assert next(row["Ranks"] for row in advice.records("Findings") if row["Ranks"]) == "rank 11"


@pytest.mark.parametrize("name", [DB1, DB0, TEXT1, "ascend-4rank-pp", "ascend-4rank-pp-text", "ascend-text-2026",
                                  "gloo-dataloader", "kineto-graph-train", "kineto-resnet-ddp", "kineto-rocm",
                                  "kineto-timesformer", "nsys-2gpu-after"])
def test_has_the_figures_of_step_budget(clusteran, name):
    assert_follows_step_budget(clusteran, capture(name))


def test_the_overall_sheet_has_the_wait_of_step_budget(clusteran):
    path = capture("ascend-4rank-pp")
    splits = clusteran.run("step_budget", path).select(
        "SELECT rank, wait_us, transfer_us FROM StepBudget WHERE source = 'marker'")
    rows = Advice(clusteran, path).records("Overall Summary")
    for rank, *times in splits:
        assert [row["Duration(ms)"] for row in rows if row["ranks"] == str(rank)][8:10] == [
            "unknown" if us is None else pytest.approx(us / 1e3, abs=0.001) for us in times]
    assert [rank for rank, *_ in splits] == [0, 2]  # the others have no kernels


def test_claims_no_more_busy_time_than_the_capture_has(clusteran):
    claims = re.findall(r"works for (\S+) ms", Advice(clusteran, capture("ascend-text-2026")).remark(21))
    assert claims == ["0.89"]  # its ten kernels take 0.888 ms


@pytest.mark.parametrize("name, first, own", [
    ("ascend-4rank-pp", "stage_imbalance", []), (DB0, None, ["Waiting for a rank that was not captured"]),
    (DB1, None, ["Waiting for a rank that was not captured"]), ("ascend-text-2026", "launch_bound", []),
    ("ascend-trace-2024", "host_work", ["A fused API is available"]), ("kineto-2021", "dataloader", []),
    ("kineto-alexnet", "host_work", []), ("kineto-b200", "launch_bound", []), ("kineto-nccl", "launch_bound", []),
    ("kineto-megatron-8rank", "slow_host", []), ("kineto-ns", "precision", []),
    ("kineto-resnet-ddp", "exposed_communication", []), ("kineto-timesformer", "host_work", []),
    ("gloo-dataloader", "dataloader", [])])
def test_the_summary_has_the_verdict_and_only_what_adds_to_it(clusteran, name, first, own):
    findings = assert_follows_diagnose(clusteran, capture(name)).records("Findings")
    assert findings[0]["Cause"] == first
    assert [row["Finding"] for row in findings if not row["Cause"] and row["Priority"] != "low"] == own


def test_the_unfused_loss_leads_and_a_compressed_mask_is_left_alone(clusteran):
    advice = Advice(clusteran, capture("ascend-4rank-pp"))
    findings = advice.records("Findings")
    assert "unfused loss" in findings[0]["Evidence"] and "fused cross-entropy" in findings[0]["Action"]
    cells = " ".join(str(cell) for sheet in ("Findings", "Checks", "problems") for cell in advice.rows(sheet))
    assert list(advice.results(21)) == ["skipped"]  # the loss is only a part of the stage's gain
    assert [row["Details"] for row in findings if "Vector" in row["Finding"]] == ["Vector Operator Perf Analysis"]
    assert "sparse_mode" not in cells and "from index" not in cells
    assert all(row["Could win (ms a step)"] != 0 for row in findings) and "MFU" in advice.stdout


def test_compilation_does_not_pass_where_diagnose_names_it(clusteran):
    advice = Advice(clusteran, capture("ascend-trace-2024"))  # 11 calls are under the check's own threshold
    assert sum("jit_compile" in row["Action"] for row in advice.records("Findings")) == 1
    assert list(advice.results(27)) == ["triggered"]


def test_a_capture_that_no_check_can_read_is_not_cleared(clusteran):
    summary = Advice(clusteran, capture("ascend-rl-roles") / "actor_update").summary()
    assert "No check could run on this capture." in summary


def test_collectives_that_overlap_win_their_time_once(clusteran):
    gains = [row["Could win (ms a step)"] for row in Advice(clusteran, capture("kineto-cpu-only")).records("Findings")]
    assert sum(gains) == pytest.approx(178.8, abs=0.1)  # waiting and transfer: the step's exposed communication


def test_the_device_waits_for_python_preprocess(clusteran):
    advice = Advice(clusteran, capture("kineto-timesformer"))
    assert advice.step_words() == ["382.5 ms: compute 154.9, copy 3.6, idle 224.1"]
    assert advice.records("Findings")[0]["Source"].endswith("video_classification.py(129): preprocess")


def test_a_host_that_runs_ahead_is_not_blamed(clusteran):
    advice = Advice(clusteran, capture("kineto-graph-train"))
    assert {row["Cause"] for row in advice.records("Findings")} <= {"exposed_communication", None}
    assert any("idles for 65% of the step with its next work already queued" in text for text in advice.summary())


@pytest.mark.parametrize("name, step, culprits", [
    ("nsys-graph-rows", "11.2 ms: compute 11.0, idle 0.2", []),
    ("kernels-dropped", "11.2 ms: compute 10.0,", []),
    ("serving-step-markers", "16.2 ms: compute 11.2, transfer 1.0, wait 3.8, idle 0.2", [("slow_compute", "rank 2")]),
    ("late-start", "11.2 ms: compute 10.0, transfer 1.0, wait 0.0, idle 0.2", []),
    ("no-step-table", "38.7 ms: compute 16.4,", [])])
def test_odd_steps_and_missing_records(clusteran, data, name, step, culprits):
    with tarfile.open(REFERENCE / "cases" / "inputs.tar.xz") as archive:
        archive.extractall(data, [member for member in archive if name in member.name.split("/")])
    advice = Advice(clusteran, next(data.rglob(name)))
    assert [words[:len(step)] for words in advice.step_words()] == [step]
    assert [(row["Cause"], row["Ranks"]) for row in advice.records("Findings")
            if row["Ranks"] and row["Priority"] != "low"] == culprits


def test_a_wait_that_the_capture_does_not_measure_is_called_an_estimate(clusteran):
    verdict = next(text for text in Advice(clusteran, capture(DB0)).summary() if "goes to waiting" in text)
    assert verdict.endswith("This is an estimate.")
