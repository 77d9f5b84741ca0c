"""What the verdict leads with on real captures. Each figure was checked against the raw events."""
import pytest
from pytest import approx
from reference import capture

BY_GAIN = """SELECT cause, gain_us / 1e3, source, evidence, advice FROM Bottleneck
             UNION ALL SELECT cause, gain_us / 1e3, source, evidence, advice FROM Diagnosis ORDER BY 2 DESC"""
ON_THE_HOST = {"launch_bound", "host_sync", "host_work", "host_copy", "allocator", "slow_host", "dataloader", "gc"}


def findings(clusteran, name):
    return clusteran.run("diagnose", capture(name)).select(BY_GAIN)


@pytest.mark.parametrize("name, idle_ms", [("kineto-nccl", 169.9), ("kineto-b200", 75.8), ("kineto-bert-h100", 4.12),
                                           ("kineto-bert-mi300", 3.62)])
def test_small_kernels_are_launch_bound(clusteran, name, idle_ms):
    cause, gain, *_ = findings(clusteran, name)[0]
    assert cause == "launch_bound" and idle_ms / 2 < gain < idle_ms * 1.05


def test_preprocessing_on_the_host(clusteran):
    cause, gain, source, *_ = findings(clusteran, "kineto-timesformer")[0]
    assert (cause, gain) == ("host_work", approx(217, rel=0.03)) and source.endswith(": preprocess")


def test_gradients_that_outlast_the_backward_pass(clusteran):
    cause, gain, _, evidence, advice = findings(clusteran, "kineto-resnet-ddp")[0]
    assert cause == "exposed_communication" and 10.5 < gain <= 11.8
    assert "11.8 ms" in evidence and "may be waiting" in evidence and "in buckets" not in advice


def test_a_loader_without_workers(clusteran):
    assert findings(clusteran, "kineto-2021")[0][0] == "dataloader"


@pytest.mark.parametrize("name", ["kineto-ns", "kineto-graph-train"])
def test_a_host_that_keeps_ahead_is_not_blamed(clusteran, name):
    assert not ON_THE_HOST & {cause for cause, *_ in findings(clusteran, name)}


def test_a_server_gets_no_advice_on_gradients(clusteran):
    advice = " ".join(row[4] for name in ("kineto-b200", "kineto-graph-decode") for row in findings(clusteran, name))
    assert "server" in advice and "gradient" not in advice


def test_megatrons_own_flags_for_what_nothing_hides(clusteran):
    rows = findings(clusteran, "ascend-4rank-pp")
    exposed = [(row[1], row[3], row[4]) for row in rows if row[0] == "exposed_communication"]
    assert rows[0][0] == "stage_imbalance" and len(exposed) == 2
    assert exposed[0][0] == approx(69, abs=1) and "--overlap-grad-reduce" in exposed[0][2]
    assert "77.8 ms" in exposed[1][1] and "--untie-embeddings" in exposed[1][2]


def test_without_a_replay_each_fix_of_a_heavy_stage_has_its_gain(clusteran):
    (row,) = clusteran.run("diagnose", capture("ascend-4rank-pp")).rows("Diagnosis")
    assert row["gain_rebalanced_us"] / 1e3 == approx((400.4 - 230.9) / 2, abs=0.2)
    assert "alone wins up to 88.9 ms" in row["evidence"] and row["advice"].startswith("Use a fused cross-entropy")


def test_a_finding_named_for_one_collective_tells_the_share_of_the_others(clusteran):
    evidence = findings(clusteran, "ascend-kernels-2023")[0][3]
    assert "345.4 ms a step, in 19 operators" in evidence and "36.4 ms of transfer in 17 of other kinds" in evidence


def test_stragglers_do_not_hide_the_unfused_attention(clusteran):
    said = " ".join(clusteran.run("diagnose", capture("kineto-megatron-8rank")).stdout.split())
    assert "more is to win: Attention is not fused" in said


def test_a_lone_rank_that_waits_for_others_is_not_bound_by_its_host(clusteran):
    said = clusteran.run("diagnose", capture("kineto-megatron-8rank") / "megatron_kineto_1.json.gz").stdout
    assert "waiting for an absent rank" in said and "What bounds" not in said


def test_the_advisor_says_what_its_total_leaves_out(clusteran, tmp_path):
    said = clusteran("advisor", "all", "-d", capture("ascend-db-level1"), "-o", tmp_path / "advice").stdout
    assert "It leaves out finding 1," in " ".join(said.split())


@pytest.mark.parametrize("name", ["ascend-db-level0", "ascend-db-level1", "ascend-text-level0", "ascend-text-level1"])
def test_waiting_for_absent_ranks_does_not_lead_as_communication(clusteran, name):
    assert findings(clusteran, name)[0][0] in ON_THE_HOST


def test_a_value_that_is_fetched_is_no_host_work_without_runtime_calls(clusteran):
    assert not [row for row in findings(clusteran, "ascend-text-level0")
                if row[0] == "host_work" and "aten::item" in row[3]]
