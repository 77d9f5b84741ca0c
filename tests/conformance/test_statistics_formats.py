"""One simulated job in three formats gives the same statistics, and names its slow rank."""
import pytest
from pytest import approx

from reference import capture

TOTALS = ["SELECT Rank, sum(Count), sum(SumNs) FROM ComputeOpPerRankStatsByOpType GROUP BY 1",
          "SELECT Rank, sum(Count), sum(SumNs) FROM HcclPerRankStats GROUP BY 1",
          "SELECT rank, step, computation, communication, communicationWaitStageTime FROM ClusterTimeSummary"]


def totals(clusteran, name):
    result = clusteran.run("compute_op_sum,hccl_sum,cluster_time_summary", capture(name))
    return [row for sql in TOTALS for row in result.select(sql)]


@pytest.mark.parametrize("name", ["sim-db-16", "sim-text-16", "sim-kineto-16"])
def test_rank_11_has_the_most_votes(clusteran, name):
    first, second = clusteran.run("slow_rank", capture(name)).select("SELECT * FROM SlowRank ORDER BY 2 DESC LIMIT 2")
    assert first[0] == 11 and first[1] > second[1]


@pytest.mark.parametrize("name", ["sim-text-16", "sim-kineto-16"])
def test_totals_agree_with_the_database(clusteran, name):
    expected = totals(clusteran, "sim-db-16")
    assert len(expected) == 16 + 16 + 16 * 3
    assert totals(clusteran, name) == [approx(row, rel=1e-9, abs=0.002) for row in expected]


@pytest.mark.parametrize("name", ["sim-db-16", "sim-text-16", "sim-kineto-16"])
def test_the_comparison_names_the_cause(clusteran, name):
    result = clusteran.run("cluster_time_compare_summary", capture(name), "--bp", capture("sim-db-16-base"))
    assert "step time rose" in result.stdout and "computing on rank 11:" in result.stdout
