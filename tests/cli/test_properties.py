"""What must hold for any job, tried on seeded ones."""
import json
import random
import re

import pytest

from simulator import FORMATS, simulate

SEEDS = range(4)
FAULTS = ["slow_compute:{}:1.4", "dataloader:{}:1.5", "gc:{}:1.6", "slow_host:{}:8"]
KERNELS = "SELECT rank, step, kind, count(*), sum(end_ns - start_ns), min(start_ns) FROM kernel GROUP BY 1, 2, 3"
FINDINGS = "SELECT cause, ranks, steps FROM Diagnosis"


def random_job(seed):
    generator = random.Random(seed)
    tp, pp, dp = generator.choice([(1, 1, 8), (2, 2, 2), (2, 1, 4), (1, 2, 4)])
    return dict(seed=seed + 1, tp=tp, pp=pp, dp=dp, ranks_per_host=4, layers=generator.randint(1, 3),
                faults=[FAULTS[seed % len(FAULTS)].format(generator.randrange(8))])


@pytest.mark.parametrize("seed", SEEDS)
def test_one_job_in_three_formats_gives_one_result(clusteran, seed):
    def results(job):
        found = clusteran.run("diagnose,hccl_sum,cluster_time_summary", job)
        return (clusteran.query(job, KERNELS), found.select(FINDINGS),
                found.select("SELECT Rank, sum(Count), sum(SumNs) FROM HcclPerRankStats GROUP BY 1"),
                found.select("SELECT rank, step, round(computation, 3), round(communication, 3) "
                             "FROM ClusterTimeSummary"))

    db, text, kineto = (results(simulate(form, **random_job(seed))) for form in FORMATS)
    assert all(db) and db == text == kineto


@pytest.mark.parametrize("options", [[], ["--step_id", "2"]])
def test_compute_kernels_are_the_same_with_and_without_the_others_read(clusteran, options):
    job = simulate("db", **random_job(0))
    alone, together = (clusteran.run(modes, job, *options).select("SELECT * FROM ComputeOpPerRankStatsByOpName")
                       for modes in ("compute_op_sum", "compute_op_sum,step_budget"))
    assert alone and alone == together


@pytest.mark.parametrize("seed", SEEDS)
def test_shifting_a_hosts_clock_changes_no_finding(clusteran, data, seed):
    job = simulate("kineto", **random_job(seed)).copy(data)
    sql = "SELECT cause, ranks, steps, confidence, gain_us FROM Diagnosis"
    wanted = [pytest.approx(row, abs=1) for row in clusteran.run("diagnose", job).select(sql)]
    for shift_ns in (-40_000, 3_000_000, -3_600 * 10**9):
        for rank in range(4, 8):
            path = data / f"rank-{rank}.pt.trace.json"
            path.write_text(re.sub(r'(?<="baseTimeNanoseconds": )\d+', lambda base: str(int(base[0]) + shift_ns),
                                   path.read_text()))
        assert wanted and clusteran.run("diagnose", job).select(sql) == wanted


@pytest.mark.parametrize("form, pattern", [
    ("kineto", "rank-0.*"), ("gzip", "rank-0.*"), ("db", "analysis.db"), ("db", "ascend_pytorch_profiler_0.db"),
    *[("text", name) for name in ("trace_view.json", "communication.json", "communication_matrix.json",
                                  "kernel_details.csv", "step_trace_time.csv", "profiler_metadata.json")]])
def test_a_file_cut_anywhere_is_told(clusteran, data, form, pattern):
    options = dict(format="kineto", gzip=True) if form == "gzip" else dict(format=form)
    path = min(simulate(tp=2, pp=1, dp=1, steps=2, microbatches=1, layers=1, **options).copy(data).path.rglob(pattern))
    whole, generator = path.read_bytes(), random.Random(pattern)
    for size in [0, 1, len(whole) - 3, *(generator.randrange(len(whole) - 3) for _ in range(12))]:
        if pattern.endswith(".csv") and size and b"," not in whole[size - 1:].partition(b"\n")[0][1:]:
            continue  # in or after a row's last cell: nothing tells that from a table saved without a last line feed
        path.write_bytes(whole[:size])
        result = clusteran.run("full", data, "--agent", status=None, env={"TMPDIR": str(data.parent)})
        reply = json.loads(result.stdout)
        assert result.status in (0, 1) and path.name in open(reply["log_path"]).read(), f"cut at {size}"
