"""Every real capture and every odd input loads with its stated figures, or is refused as allowed."""
import csv
import shutil

import pytest

from reference import EXPECTED, capture
from yardstick import measure

KERNELS = "SELECT count(*), sum(end_ns - start_ns) / 1e3 FROM kernel WHERE kind != 'memory' GROUP BY rank, device"
COMMUNICATION = "SELECT count(*), sum(end_ns - start_ns) / 1e3 FROM kernel WHERE kind = 'communication' GROUP BY rank"


@pytest.mark.parametrize("name, expected", [
    ("ascend-text-2026", [(10, 888.420)]),
    ("ascend-msprof-2026", [(9, 40.604)]),
    ("ascend-kernels-2023", [(591, 396807.04)]),
    ("ascend-kernels-2023/kernel_details.csv", [(591, 396807.04)]),
    ("kineto-2rank", [(1154, 606519), (1104, 651026)]),
    ("kineto-nccl", [(2700, 162532.340)]),
    ("kineto-alexnet", [(79, 10692)]),
    ("kineto-rocm", [(14, 110.881)]),
    ("kineto-ns", [(4350, 468153.602)]),
    ("kineto-graph-train", [(6080, 401445)]),
    ("kineto-2021", [(2 * 8772, 591532 + 591209)]),
    ("kineto-2021/worker0.1623143089861.pt.trace.json.gz", [(8772, 591532)]),
    ("kineto-b200", [(768, 10862.916)]),
    ("kineto-graph-decode", [(555, 9765.437)]),
    ("kineto-gpu-only", [(562, 5343.422)]),
    ("kineto-bert-h100", [(60, 307.197)]),
    ("kineto-bert-mi300", [(60, 388.344)]),
    ("kineto-cpu-only", []),
    ("kineto-mtia", []),
    ("gloo-healthy", []),
    ("gloo-dataloader", []),
    ("nsys-2gpu-before", [(1993, 270875.926), (2017, 264324.724)]),
    ("nsys-2gpu-after", [(1793, 237473.368), (1794, 251362.038)]),
])
def test_kernel_counts_and_times(clusteran, name, expected):
    assert clusteran.query(capture(name), KERNELS) == expected
    assert clusteran.run("all", capture(name)).rows("ClusterStepTraceTime")


def test_communication_kernels(clusteran):
    assert clusteran.query(capture("kineto-nccl"), COMMUNICATION) == [(21, 46876.493)]
    assert clusteran.query(capture("kineto-graph-train"), COMMUNICATION) == [(80, 190345)]
    assert clusteran.query(capture("ascend-kernels-2023"), COMMUNICATION)[0][0] == 19
    assert clusteran.query(capture("kineto-b200"), "SELECT count(*), sum(end_ns - start_ns) / 1e3 FROM kernel "
                           "WHERE kind = 'communication' AND name NOT LIKE 'nccl%'") == [(73, 2119.548)]
    megatron = clusteran.query(capture("kineto-megatron-8rank"), COMMUNICATION)
    assert (megatron[0], megatron[6], {count for count, _ in megatron}) == ((84, 241191), (84, 263846), {84})
    assert {count for count, _ in clusteran.query(capture("kineto-megatron-8rank"), KERNELS)} == {690}


@pytest.mark.parametrize("name", ["ascend-text-level0", "ascend-text-level1", "ascend-4rank-pp"])
def test_ascend_kernels_are_the_rows_of_the_csv(clusteran, name):
    expected = []
    for path in sorted(capture(name).rglob("kernel_details.csv")):
        with open(path, newline="") as file:
            durations = [float(row["Duration(us)"]) for row in csv.DictReader(file)]
        expected.append((len(durations), pytest.approx(sum(durations), abs=0.01)))
    assert clusteran.query(capture(name), KERNELS) == expected


def test_a_trace_alone_gives_the_kernels_of_the_csv(clusteran):
    rank = capture("ascend-text-level1") / "rank0_ascend_pt"
    sql = "SELECT name, start_ns FROM kernel WHERE kind = 'compute'"
    alone = clusteran.query(rank / "ASCEND_PROFILER_OUTPUT" / "trace_view.json", sql)
    assert len(alone) == 187 and alone == clusteran.query(rank, sql)
    # The profiler's own lane of computing has 1,788 us.
    assert clusteran.query(capture("ascend-trace-2024"), "SELECT count(op), count(launch), sum(end_ns - start_ns) "
                           "/ 1000 FROM kernel WHERE kind = 'compute'") == [(274, 274, 1788)]


def test_each_process_of_an_export_is_a_rank(clusteran):
    times = [time for _, time in clusteran.query(capture("nsys-2gpu-before"), COMMUNICATION)]
    assert times == [pytest.approx(17_200, abs=50), pytest.approx(8200, abs=50)]


def test_the_roles_of_a_reinforcement_learning_job(clusteran):
    result = clusteran.run("all", capture("ascend-rl-roles"))
    rows = result.select("SELECT role, round(start_us / 1e6) FROM RoleSummary")
    assert rows == [("rollout_replica_0", 0), ("actor_compute_log_prob", 10), ("ref_compute_log_prob", 15),
                    ("actor_update", 16)]


@pytest.mark.parametrize("name, words", [
    ("ascend-msprof-2023", "old msprof export"),
    ("timeline-stage-imbalance", "another tool's timeline"), ("odd/not-a-trace/alone", "Git LFS pointer"),
    ("odd/ascend-unparsed", "msprof --export=on"),
])
def test_refusals(clusteran, name, words):
    for result in (clusteran.run("all", capture(name), status=1),
                   clusteran("query", "-d", capture(name), "SELECT count(*) FROM kernel", status=1)):
        assert words in result.stderr and not result.stdout and not result.directory.exists()


CLEAN, LATE = (3, 100, 50, 50, 20, 110, 30), (3, 105, 55, 50, 20, 115, 30)
CUT, TINY = (2, 90, 40, 50, 20, 70, 0), (3, 0.21, 0.21, 0, 0, 0.214, 0.004)


@pytest.mark.parametrize("name, warns, expected", [
    ("clean", False, {0: CLEAN}), ("bad-string-bytes", False, {0: CLEAN}), ("unescaped-quote", True, {0: CLEAN}),
    ("truncated/plain", True, {0: CUT}), ("truncated/gzip", True, {0: CUT}), ("not-a-trace/beside", True, {0: CLEAN}),
    ("no-rank", False, {2: CLEAN, 10: LATE}), ("absent-ranks", True, {0: CLEAN, 3: LATE}),
    ("repeated-capture", True, {0: CLEAN}), ("epoch-nanoseconds/ascend", False, {0: TINY}),
    ("epoch-nanoseconds/kineto", False, {0: TINY}), ("base-time", False, {0: CLEAN, 1: (3, 70, 50, 20, 0, 110, 40)}),
    ("zero-timestamp", True, {0: CLEAN}), ("old-categories", False, {0: CLEAN}),
    ("comm-names", False, {0: (7, 127, 96, 31, 0, 664, 537)}), ("ascend-csv", False, {0: CLEAN, 1: CLEAN}),
])
def test_odd_inputs(clusteran, name, warns, expected):
    figures, stderr = measure(clusteran, capture(f"odd/{name}"))
    assert figures == expected and bool(stderr) == warns
    if not name.startswith("ascend"):  # those lack the communication files that `all` wants
        assert bool(clusteran.run("all", capture(f"odd/{name}")).stderr) == warns


def test_one_job_in_three_formats(clusteran):
    sql = "SELECT rank, step, kind, count(*), sum(end_ns - start_ns), min(start_ns) FROM kernel GROUP BY 1, 2, 3"
    db, text, kineto = (clusteran.query(capture(f"sim-{form}-16"), sql) for form in ("db", "text", "kineto"))
    assert len(db) == 16 * 3 * 3 and db == text == kineto


def hta_rows(name, file):
    with open(next((EXPECTED / "hta").rglob(file)), newline="") as rows:
        return [row for row in csv.DictReader(rows) if name in row.values() and row["steps"] == "all"]


BREAKDOWN = """WITH u AS (SELECT rank, interval_union(start_ns, end_ns) AS busy, max(end_ns) - min(start_ns) AS span,
    interval_union(start_ns, end_ns) FILTER (WHERE kind = 'compute') AS compute,
    interval_union(start_ns, end_ns) FILTER (WHERE kind = 'communication') AS comm,
    interval_union(start_ns, end_ns) FILTER (WHERE kind != 'memory') AS either FROM kernel GROUP BY rank)
    SELECT (span - busy) / 1e3, compute / 1e3, (busy - compute) / 1e3, span / 1e3,
           round(100.0 * (compute + comm - either) / comm, 2) FROM u"""


def test_breakdown_and_overlap_agree_with_hta(clusteran):
    expected = [(*(float(times[f"{part}_time(us)"]) for part in ("idle", "compute", "non_compute", "kernel")),
                 float(overlap["comp_comm_overlap_pctg"]))
                for times, overlap in zip(hta_rows("kineto-2rank", "temporal.csv"),
                                          hta_rows("kineto-2rank", "overlap.csv"))]
    assert len(expected) == 2 and clusteran.query(capture("kineto-2rank"), BREAKDOWN) == expected
    # HTA rounds this trace's fractional times; these are the exact figures given beside its results.
    assert clusteran.query(capture("kineto-nccl"),
                           BREAKDOWN) == [(503050.991, 115655.847, 41844.167, 660551.005, 15.61)]


SUMMARIES = ("analysis.db", "step_trace_time.csv", "communication.json", "communication_matrix.json")
DERIVED = {
    "steps": ("SELECT rank, step, computing_us, exposed_us, overlapped_us, free_us, stage_us, bubble_us, preparing_us "
              "FROM step_time ORDER BY 1, 2", 0.3),  # the text producer rounds to 0.25 us
    "times": ("SELECT rank, step, name, elapsed_ms, transit_ms, wait_ms, synchronization_ms FROM comm_time "
              "ORDER BY 1, 2, 3, 4", 1e-4),
    "bandwidths": ("SELECT rank, name, transport, packet_mb, packets, transit_mb, transit_ms FROM comm_bandwidth "
                   "ORDER BY 1, 2, 3, 4, 7", 1e-4),
    "links": ("SELECT rank, step, name, src, dst, transport, op_name, transit_mb, transit_ms FROM comm_link "
              "ORDER BY 1, 2, 3, 4, 5", 1e-4),
}


@pytest.mark.parametrize("name, summary", [
    *((name, summary) for name in ("ascend-db-level1", "ascend-text-level1") for summary in DERIVED),
    ("ascend-db-level0", "steps"), ("ascend-text-level0", "steps"), ("ascend-text-2026", "steps"),
    ("sim-db-16", "steps"), ("sim-db-16", "times"), ("sim-db-16", "bandwidths"),  # it has RDMA, and sends
])
def test_derived_summaries_match_the_producers(clusteran, data, name, summary):
    sql, tolerance = DERIVED[summary]
    shutil.copytree(capture(name), data / name, ignore=shutil.ignore_patterns(*SUMMARIES),
                    copy_function=shutil.copyfile)
    written = clusteran.query(capture(name), sql, "--rank_list", "0")
    derived = clusteran.query(data, sql, "--rank_list", "0")
    assert written and derived == [pytest.approx(row, abs=tolerance) for row in written]


@pytest.mark.parametrize("name", ["ascend-db-level1", "ascend-text-level1", "ascend-4rank-pp", "kineto-nccl",
                                  "nsys-2gpu-after", "gloo-dataloader", "sim-db-moe-8", "sim-mindspore-4"])
def test_every_recipe_gives_the_same_from_the_stored_form(clusteran, data, name):
    clusteran("load", "-d", capture(name), "-o", data)
    raw = clusteran.run("full", capture(name)).dump()
    shutil.rmtree(clusteran.output)
    stored = clusteran.run("full", data).dump()
    assert {**stored, "InputIssues": []} == {**raw, "InputIssues": []}
