"""The reference cases of `compare`, cell by cell. The rules below say where and why we differ."""
import collections
import csv
import functools
import json
import re
import tempfile
from pathlib import Path

import pytest

from comparison import Comparison, sheet_rows
from program import Program, select
from reference import EXPECTED, REFERENCE, capture

CASES = {name: arguments.split() for name, arguments in
         re.findall(r"\| `([\w-]+)` \| `compare (.*?)`", (EXPECTED / "compare" / "README.md").read_text())}
DB = {"db-level0", "db-level1", "db-level1-operator", "text-vs-db", "db-vs-gpu-2rank"}
NO_FLOWS = {"gpu-vs-gpu", "db-vs-gpu-2rank"}
GPU = NO_FLOWS | {"npu-vs-gpu-alexnet"}
NPU = set(CASES) - {"gpu-vs-gpu"}
MANY_KERNELS = r"Conv2D.*|aclnn.*"

# Sheets that only one of the two tools writes: {(case, sheet)}.
ONLY_OURS = {("text-level0", "KernelCompare"), ("db-level0", "CommunicationCompare"), ("gpu-vs-gpu", "KernelCompare")}
ADDED_SHEETS = {"Summary", "OperatorKernels", "StepChanges", "StepKernelChanges", "Chart data", "Columns"}
WITHOUT_FACTS = {(case, sheet) for case in GPU for sheet in ("MemoryCompare", "MemoryCompareStatistic")}

# Why, the cases, the sheet, the rows and the columns. With no columns, the row may be missing or extra.
DIFFERENCES = [
    ("D3", NO_FLOWS, "Operator.*", ".*", "(base|cmp):.*Device Duration.*|Diff.*"),
    ("D3", NO_FLOWS, "OverallMetrics", "Matmul.*|Vector.*|Cube", None),
    ("D4", NPU, "OverallMetrics", "Wait|Transmit", None),
    ("D5", NPU, "OverallMetrics", "SDMA|Free", None),
    ("D6", {"text-vs-db"}, "OverallMetrics", r"Group 0 Communication|90\.91.*", None),
    ("D6", {"text-vs-db"}, "KernelCompare", "hcom_allReduce_.*", None),
    ("D7", {"text-vs-db"}, "OperatorCompareStatistic", ".*", "base:Base Device.*|Diff.*"),
    ("D7", {"npu-vs-gpu-alexnet"}, "Operator.*", ".*AccumulateGrad", "cmp:.*Device Duration.*|Diff.*"),
    ("D8", DB, "ApiCompare", MANY_KERNELS, ".*"),
    ("a call that begins as another returns is not its child", {"npu-vs-gpu-alexnet"}, "ApiCompare", ".*",
     "base:Self.*"),
    ("a db's modules get one kernel of each launch", {"db-level0", "db-level1"}, "Module.*", ".*", ".*Time.*|Diff.*"),
    ("a db's shapes and types are swapped", DB, "(Operator|Memory)Compare", ".*", ".*Input (Shape|Type)"),
    ("D9", DB, "Memory.*", ".*", ".*(Size|Allocated).*|Diff.*"),
    ("D10", NO_FLOWS, "CommunicationCompare", ".*", None),
    ("D12", {"db-level0", "db-level1"}, "OverallMetrics", "Other", None),
    ("D13", set(CASES), "ModuleCompare", ".*", "Module Level"),
    ("D14", set(CASES), "ApiCompare", ".*", "Diff (Total|Self|Avg) Ratio"),
    ("D16", {"db-level0"}, "KernelCompare", ".*", None),
    ("D17", {"npu-vs-gpu-alexnet"}, "Operator.*", "(?!autograd::engine|torch.distributed|Optimizer).*", None),
]
TERMINAL_DIFFERENCES = [
    ("D3", NO_FLOWS, r"(Cube|Vector) Time\(Num\)"),
    ("D4", NPU - {"text-level0", "db-level0"}, "Uncovered Communication Time.*"),
    ("D5", NPU, r"SDMA Time\(Num\)"),
    ("D6", NPU - {"db-level0", "db-level1", "db-vs-gpu-2rank"}, "Mem Usage"),
    ("D6", DB, "SDMA Bandwidth"),
    ("D12", DB, "Other Time"),
]
NAMES = re.compile(r"Index|api name|Kernel|Kernel Type|Core Type|Input Shape|Module Name|.*(Operator|Task|OP) Name")


@functools.lru_cache(maxsize=None)
def output():
    return tempfile.TemporaryDirectory(prefix="clusteran-compare-")


def compare(base, other, *flags):
    return Comparison(Program(Path(output().name)), base, other, *flags)


@functools.lru_cache(maxsize=None)
def result(case):
    _, other, _, base, *flags = (word.replace("shared/", f"{REFERENCE}/") for word in CASES[case])
    return compare(base, other, *flags, "--wide_table")


def text_of(value):
    return re.sub(r"_x000D_|[\r\n]", "", "" if value is None else str(value))


def keyed(rows, columns):
    """By their names, and by their order among equally named ones."""
    seen, found = collections.Counter(), {}
    for row in sorted(rows, key=lambda row: int(row.get("Order Id", 0))):
        name = "|".join(dict.fromkeys(filter(None, (text_of(row[column]).strip() for column in columns))))
        seen[name] += 1
        found[name, seen[name]] = row
    return found


def differs(case, sheet, name, column):
    return any(case in cases and re.fullmatch(sheets, sheet) and re.fullmatch(rows, name)
               and (not columns or (column and re.fullmatch(columns, column)))
               for _, cases, sheets, rows, columns in DIFFERENCES)


def agrees(sheet, column, theirs, ours):
    """We round only for display, and hold times in whole nanoseconds."""
    if not isinstance(ours, (int, float)) or not re.fullmatch(r"-?[\d.]+(e-?\d+)?", theirs):
        return theirs == text_of(ours)
    if "Diff" in column and "Ratio" in column:
        return ours == pytest.approx(float(theirs), abs=6e-5, rel=6e-3 if sheet == "KernelCompare" else 3e-4)
    is_rounded = "Diff" in column or sheet == "ApiCompare" or "(us)" in column
    return ours == pytest.approx(float(theirs), abs=0.0101 if is_rounded else 2e-5, rel=1e-5 * is_rounded)


def check_sheet(case, name, sheet):
    with open(EXPECTED / "compare" / case / f"{name}.csv", newline="") as file:
        expected = list(csv.DictReader(file))
    rows = sheet_rows(sheet)
    for row in rows if name == "OverallMetrics" else []:
        row["Depth"], row["Index"] = row["Index"].count("\t"), row["Index"].strip()
    kept = [header for header in rows[0] if not re.search("Details|Call Stack|Depth", header)]
    columns = [column for column in expected[0] if column != "Depth"]
    assert kept[:len(columns)] == columns
    names = [column for column in columns if NAMES.fullmatch(column)]
    theirs, ours = keyed(expected, names), keyed(rows, names)
    problems = [(name, key, "one-sided") for key in theirs.keys() ^ ours.keys()
                if not differs(case, name, key[0], None)]
    if name in ("OperatorCompare", "MemoryCompare", "ModuleCompare", "OverallMetrics"):
        common = [key for key in theirs if key in ours and not differs(case, name, key[0], None)]
        assert [key for key in ours if key in common] == common
    for key in theirs.keys() & ours.keys():
        problems += [(name, key, column, value, ours[key][column]) for column, value in theirs[key].items()
                     if column not in ("Top", "Order Id") and not differs(case, name, key[0], column)
                     and not agrees(name, column, value, ours[key][column])]
    return problems


def test_all_cases_are_listed():
    assert set(CASES) == {path.name for path in (EXPECTED / "compare").iterdir() if path.is_dir()}


@pytest.mark.parametrize("case", CASES)
def test_sheets_match_msprof_analyze(case):
    book = result(case).book()
    expected = {path.stem for path in (EXPECTED / "compare" / case).glob("[A-Z]*.csv")}
    expected -= {sheet for own, sheet in WITHOUT_FACTS if own == case}
    assert set(book.sheetnames) - ADDED_SHEETS == expected | {sheet for own, sheet in ONLY_OURS if own == case}
    assert [problem for name in sorted(expected) for problem in check_sheet(case, name, book[name])] == []


@pytest.mark.parametrize("case", [case for case in CASES if (EXPECTED / "compare" / case / "terminal.csv").exists()])
def test_terminal_matches_msprof_analyze(case):
    def cells(table):
        titles = [title.removesuffix("(Not minimal profiling)") for title in table[0]]
        return [(title, cell) for row in table[1:] for title, cell in zip(titles, row)
                if not any(case in cases and re.fullmatch(which, title) for _, cases, which in TERMINAL_DIFFERENCES)]

    with open(EXPECTED / "compare" / case / "terminal.csv", newline="") as file:
        assert cells(result(case).terminal()) == cells(list(csv.reader(file)))


# ---- The right values, where we differ ----

def text_events(level="level1"):
    path = capture(f"ascend-text-{level}") / "rank0_ascend_pt" / "ASCEND_PROFILER_OUTPUT" / "trace_view.json"
    return json.loads(path.read_text())


def from_db(sql, level="level1"):
    (path,) = (capture(f"ascend-db-{level}") / "rank0_ascend_pt").glob("*/ascend_pytorch_profiler*.db")
    return select(path, sql)


def test_d3_correlation_ids_give_operators_their_time():
    rows = result("gpu-vs-gpu").rows("OperatorCompareStatistic")
    computing = result("gpu-vs-gpu").by("OverallMetrics")["Computing Time"]["base_ms"]
    assert sum(row["base_ms"] - row["base_copies"] for row in rows) == pytest.approx(computing, abs=1e-6)
    assert sum(row["base_communication"] for row in rows) == pytest.approx(396.199)


@pytest.mark.parametrize("case, longest_wait", [("text-level1", 78.76), ("db-level1", 88.42)])
def test_d4_waiting_is_nearly_all_of_the_uncovered_time(case, longest_wait):
    rows = result(case).rows("OverallMetrics")
    at = [row["name"] for row in rows].index("Wait")
    group, wait, transmit = rows[at - 1:at + 2]
    assert wait["base_ms"] > longest_wait
    assert wait["base_ms"] + transmit["base_ms"] == pytest.approx(group["base_ms"])
    assert transmit["base_ms"] == pytest.approx(group["base_transit_ms"], rel=0.15)


def test_d4_transit_is_the_profilers():
    group = result("text-level1").by("OverallMetrics")["Group 0 Communication"]
    assert group["base_transit_ms"] == pytest.approx(3.68, abs=0.005)


def test_d5_copies_are_reported():
    copies = sum(event["dur"] for event in text_events() if event["name"] == "MEMCPY_ASYNC" and event["ph"] == "X")
    assert result("text-level1").by("OverallMetrics")["SDMA"]["base_ms"] == pytest.approx(copies / 1000, abs=2e-5)
    ((copies,),) = from_db("SELECT sum(endNs - startNs) FROM TASK JOIN STRING_IDS ON id = taskType "
                           "WHERE value = 'MEMCPY_ASYNC'")
    assert result("db-level1").by("OverallMetrics")["SDMA"]["base_ms"] == pytest.approx(copies / 1e6)


def test_d6_text_and_db_agree():
    titles, text, db = result("text-vs-db").terminal()
    assert text[titles.index("Mem Usage")] == db[titles.index("Mem Usage")] == "1.49G"
    assert float(db[titles.index("SDMA Bandwidth")].removesuffix("GB/s")) == pytest.approx(15, abs=1)
    group = result("text-vs-db").by("OverallMetrics")["Group 0 Communication"]
    assert (group["base_ms"], group["cmp_ms"]) == pytest.approx((101.9632, 98.0719), abs=1e-4)


def test_d7_operator_time_depends_on_neither_flags_nor_format():
    ranks = capture("ascend-text-level1")
    everything = compare(ranks / "rank0_ascend_pt", ranks / "rank1_ascend_pt", "--disable_module")
    rows = everything.rows("OperatorCompareStatistic")
    assert rows == result("text-level1-operator").rows("OperatorCompareStatistic")
    assert sum(row["base_ms"] for row in rows) == pytest.approx(9.74, abs=0.005)
    assert sum(row["base_communication"] for row in rows) == pytest.approx(105.99, abs=0.005)
    mixed = result("text-vs-db")
    rows, computing = mixed.rows("OperatorCompareStatistic"), mixed.by("OverallMetrics")["Computing Time"]
    for side in ("base_ms", "cmp_ms"):
        assert sum(row[side] for row in rows) == pytest.approx(computing[side], abs=0.01)


def test_d8_a_call_counts_once():
    rows = result("text-vs-db").by("ApiCompare")
    assert (rows["Conv2D"]["base_calls"], rows["Conv2D"]["cmp_calls"]) == (5, 5)
    assert [name for name, row in rows.items() if row["base_calls"] != row["cmp_calls"]] == []


@pytest.mark.parametrize("case", ["db-level0", "db-level1"])
def test_a_databases_modules_have_all_their_kernels(case):
    ranks = capture(f"ascend-{case}")
    operators = compare(ranks / "rank0_ascend_pt", ranks / "rank1_ascend_pt", "--disable_module")
    forward = operators.by("OperatorCompareStatistic")["DistributedDataParallel.forward"]["base_ms"]
    assert result(case).rows("ModuleCompare")[0]["base_total"] == pytest.approx(forward * 1000)


def test_no_self_time_is_negative():
    with open(EXPECTED / "compare" / "npu-vs-gpu-alexnet" / "ApiCompare.csv", newline="") as file:
        theirs = [float(row["base:Self Time(ms)"]) for row in csv.DictReader(file)]
    ours = [row["base_self_ms"] for row in result("npu-vs-gpu-alexnet").rows("ApiCompare")]
    assert min(theirs) < 0 <= min(ours) and sum(ours) == pytest.approx(sum(theirs), abs=0.1)


def test_a_databases_shapes_are_shapes():
    row = result("db-level1-operator").rows("OperatorCompare")[1]
    assert row["base_shapes"].startswith("32,3,224,224") and row["base_dtypes"].startswith("float")


def test_d9_a_databases_allocations_land_where_the_texts_do():
    rows = result("text-vs-db").by("MemoryCompareStatistic")
    assert rows["aten::item"]["cmp_mb"] == 0
    assert [row["cmp_mb"] for row in rows.values()] == pytest.approx([row["base_mb"] for row in rows.values()])


def test_d10_nccl_pairs_with_hccl():
    rows = [row for row in result("db-vs-gpu-2rank").rows("CommunicationCompare") if row["diff"] is not None]
    assert [(row["base_calls"], row["cmp_calls"]) for row in rows if row["base_name"] == "allreduce"] == [(4, 4)]
    assert sum(row["base_us"] for row in rows) == 396199
    assert [(row["base_name"], row["base_calls"]) for row in result("db-level0").rows("CommunicationCompare")] == [
        ("allreduce", 4)]


def test_d12_no_row_of_rounding_noise():
    assert "Other" not in result("db-level1").by("OverallMetrics")


def test_d13_a_module_has_one_level():
    levels = [{row["path"]: row["level"] for row in result("text-level1").rows(table)}
              for table in ("ModuleCompare", "ModuleCompareStatistic")]
    assert levels[0] == levels[1] and levels[0]["/ DistributedDataParallel_0"] == 1


def test_d14_nothing_is_rounded():
    for row in result("text-level1").rows("ModuleCompareStatistic"):
        assert row["diff"] == pytest.approx(row["cmp_self"] - row["base_self"], abs=1e-12)
    empty = result("text-level1").by("ApiCompare")["aten::empty"]
    assert empty["base_ms"] == pytest.approx(sum(e["dur"] for e in text_events() if e["name"] == "aten::empty") / 1000)
    assert empty["ratio"] == pytest.approx(empty["cmp_ms"] / empty["base_ms"])


@pytest.mark.parametrize("case, total_us", [("db-level0", 8843.91), ("text-level0", 8827.47)])
def test_d16_level_0_goes_by_kernel_names(case, total_us):
    rows = result(case).by("KernelCompare")
    assert rows["Conv2D1"]["base_calls"] == rows["Conv2D1"]["cmp_calls"] == 1
    assert sum(row["base_us"] for row in rows.values()) == pytest.approx(total_us, abs=0.02)


def test_d17_wrappers_give_way():
    rows = result("npu-vs-gpu-alexnet").rows("OperatorCompare")
    assert sum(row["base_name"] == row["cmp_name"] == "aten::conv2d" for row in rows) == 5
    assert sum(row["base_us"] for row in rows) == pytest.approx(66195)


@pytest.mark.parametrize("case, title", [("text-level0", "E2E Time"), ("db-level0", "E2E Time"),
                                         ("text-level1", "E2E Time(Not minimal profiling)")])
def test_d18_only_higher_levels_are_not_minimal(case, title):
    assert result(case).terminal()[0][-1] == title


# ---- The first sheet ----

def leading_part(comparison):
    parts = comparison.rows("StepPartCompare")
    change = comparison.rows("StepCompare")[0]["diff_ms"]
    assert sum(part["diff_ms"] for part in parts) == pytest.approx(change)
    return max(parts, key=lambda part: part["diff_ms"] / change)["part"]


def test_a_faster_gpu_that_waits_longer_for_its_host():
    found = compare(capture("kineto-bert-mi300"), capture("kineto-bert-h100"))
    assert found.rows("StepCompare")[0]["cmp_ms"] == pytest.approx(4.426114)
    assert leading_part(found) == "Device idle" and "the host sets the pace" in found.stdout
    kernels = sum(row["diff_ms"] for row in found.rows("StepChanges") if row["kind"] == "operator")
    assert kernels == pytest.approx(0.307197 - 0.388344)


def test_captures_cut_to_one_length_are_compared_by_their_steps():
    found = compare(capture("nsys-2gpu-before"), capture("nsys-2gpu-after"))
    # The captures hold 68 and 60 attention kernels; one more or less in either would move this by 1.7.
    assert found.rows("StepCompare")[0]["change"] == pytest.approx(100 * (68 / 60 - 1), abs=1)
    assert leading_part(found) == "Device idle"


def test_a_cluster_that_waits_for_one_rank():
    found = compare(capture("sim-db-16-base"), capture("sim-db-16"))
    assert leading_part(found) == "Communication: waiting" and "The cause is rank 11," in found.stdout


def test_waiting_for_absent_ranks_is_not_called_transfer(clusteran):
    base, other = capture("ascend-db-level1"), capture("ascend-text-level1")
    for text in compare(base, other).stdout, clusteran("-d", other, "--bp", base, "-o", clusteran.output).stdout:
        assert "waiting for absent ranks; measured transfer fell from 4.0 to 3.8 ms" in text
        assert "137.5 ms: compute 8.9" in text
