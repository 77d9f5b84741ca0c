"""Diagnoses of real recordings, and of jobs from another simulator, whose faults are known."""
import re

import pytest

from outputs import slices_that_overlap_in_part
from reference import REFERENCE, capture


def verdict(clusteran, name, *arguments):
    result = clusteran.run("diagnose", capture(name), *arguments)
    return result, result.rows("Diagnosis")


def accused(findings):
    return [(finding["cause"], finding["ranks"]) for finding in findings]


def mean(result, column, rank):
    return result.select(f"SELECT avg({column}) FROM DiagnosisRankStep WHERE rank = {rank}")[0][0]


def test_a_healthy_recording_has_no_finding(clusteran):
    result, findings = verdict(clusteran, "gloo-healthy")
    assert findings == []
    assert mean(result, "step_ms", 0) == pytest.approx(317, abs=1)
    assert all(mean(result, "compute_ms", rank) == pytest.approx(300, rel=0.02) for rank in range(4))


@pytest.mark.parametrize("narrowing", [("--rank_list", "0,3"), ("--rank_list", "1-3"), ("--step_id", 4)])
def test_nor_has_a_part_of_it(clusteran, narrowing):
    assert verdict(clusteran, "gloo-healthy", *narrowing)[1] == []


@pytest.mark.parametrize("has_baseline", [False, True])
def test_a_recorded_slow_loader(clusteran, has_baseline):
    result, findings = verdict(clusteran, "gloo-dataloader", *(["--bp", capture("gloo-healthy")] * has_baseline))
    assert accused(findings) == [("dataloader", "2")]
    assert findings[0]["gain_us"] == pytest.approx(208e3, rel=0.02)
    assert findings[0]["victims"] == "0,1,3"
    assert mean(result, "dataloader_ms", 2) == pytest.approx(210, abs=1)
    assert mean(result, "step_ms", 2) == pytest.approx(544, abs=4)


def test_two_slow_hosts_in_a_megatron_step(clusteran):
    result, findings = verdict(clusteran, "kineto-megatron-8rank")
    assert accused(findings) == [("slow_host", "0"), ("slow_host", "6")]
    assert [finding["gain_us"] for finding in findings] == pytest.approx([164e3, 131e3], rel=0.01)
    assert [mean(result, "host_ms", rank) for rank in (0, 6, 2)] == pytest.approx([229, 208, 65], abs=1)
    assert "Fixing all of them wins 329" in result.stdout


@pytest.mark.parametrize("name, wait", [("ascend-db-level1", "88 ms, for absent rank 6"),
                                        ("ascend-text-level1", "79 ms, for absent rank 5")])
def test_waiting_for_an_absent_rank_is_a_note(clusteran, name, wait):
    result, findings = verdict(clusteran, name)
    assert findings == []
    assert "nothing is known of ranks" in result.stdout
    assert f"Rank 0's longest wait is {wait}" in " ".join(result.stdout.split())


@pytest.mark.parametrize("name", ["sim-db-16", "sim-text-16", "sim-kineto-16"])
def test_the_gain_is_the_distance_to_the_healthy_twin(clusteran, name):
    healthy, none = verdict(clusteran, "sim-db-16-base")
    healthy_step = mean(healthy, "step_ms", 0)
    result, findings = verdict(clusteran, name)
    assert none == [] and accused(findings) == [("slow_compute", "11")]
    assert findings[0]["gain_us"] / 1e3 == pytest.approx(mean(result, "step_ms", 0) - healthy_step, rel=0.03)


def test_an_overloaded_expert(clusteran):
    assert accused(verdict(clusteran, "sim-db-moe-8")[1]) == [("load_imbalance", "6")]


def test_a_link_that_is_slow_in_one_step(clusteran):
    findings = verdict(clusteran, "sim-db-link-16")[1]
    assert accused(findings) == [("slow_link", "5")] and findings[0]["steps"] == "4"


@pytest.mark.parametrize("name", ["ascend-4rank-pp", "ascend-4rank-pp-text"])
def test_a_heavy_stage_from_summaries_alone(clusteran, name):
    findings = verdict(clusteran, name)[1]
    assert accused(findings) == [("stage_imbalance", "2,3")] and findings[0]["confidence"] == "low"


@pytest.mark.parametrize("name, step", [
    ("kineto-resnet-ddp", "18.8 ms: compute 6.4, communication 11.8"), ("ascend-db-level1", "137.5 ms: compute 8.9"),
    ("kineto-timesformer", "382.5 ms: compute 154.9")])
def test_the_step_of_a_recording(clusteran, name, step):
    assert step in verdict(clusteran, name)[0].stdout


def test_wait_and_transfer_are_those_of_step_budget(clusteran):
    name = "ascend-4rank-pp"
    ours = verdict(clusteran, name)[0].select("SELECT wait_ms * 1000, transfer_ms * 1000 FROM DiagnosisRankStep")
    theirs = clusteran.run("step_budget", capture(name)).select("SELECT wait_us, transfer_us FROM StepBudget")
    assert len(ours) == 4 and ours == [pytest.approx(row) for row in theirs]


def test_the_host_is_not_blamed_for_the_gaps_in_a_graph(clusteran):
    result, findings = verdict(clusteran, "kineto-graph-train")
    assert findings == [] and mean(result, "step_ms", 0) == pytest.approx(216, abs=1)
    said = " ".join(result.stdout.split())
    assert "already queued, so not for the host" in said and said.count("for the host") == 1


@pytest.mark.parametrize("name", ["kineto-b200", "kineto-graph-decode", "gloo-healthy", "ascend-db-level1"])
def test_no_slices_of_a_timeline_overlap_in_part(clusteran, name):
    trace = clusteran.run("timeline", capture(name), "--host_operators").json("timeline.json")
    assert slices_that_overlap_in_part(trace) == []


def pipeline_verdict(clusteran, name):
    result = clusteran.run("diagnose", REFERENCE / "corpus/gloo-layouts.tar.xz" / name)
    return result, result.rows("Diagnosis")


def test_a_healthy_pipeline_on_one_host(clusteran):
    result, findings = pipeline_verdict(clusteran, "gloo-pipeline-healthy")
    assert findings == []
    assert result.select("SELECT DISTINCT offset_ns FROM DiagnosisClock") == [(0,)]


def test_a_slow_host_in_a_pipeline_wins_what_the_healthy_recording_saves(clusteran):
    healthy = mean(pipeline_verdict(clusteran, "gloo-pipeline-healthy")[0], "step_ms", 3)
    result, findings = pipeline_verdict(clusteran, "gloo-pipeline-host")
    assert accused(findings) == [("slow_host", "3")]
    assert findings[0]["gain_us"] / 1e3 == pytest.approx(mean(result, "step_ms", 3) - healthy, rel=0.1)


def test_a_rare_stall_is_not_put_down_to_the_synchronisation_of_every_step(clusteran):
    _, (finding,) = verdict(clusteran, "nsys-2gpu-after")  # one cudaMemsetAsync of step 9 takes 5.7 ms
    assert (finding["finer_cause"], finding["source"]) == ("host_work", "aten::linear")


def test_no_path_is_said_to_bound_a_step_that_waits_for_absent_ranks(clusteran):
    result, _ = verdict(clusteran, "kineto-megatron-8rank", "--rank_list", "1-4")
    assert "waiting for an absent rank" in result.stdout and "What bounds" not in result.stdout


def test_the_parts_of_the_communication_add_up_where_some_ranks_lack_events(clusteran):
    printed = clusteran.run("collective_sum", capture("ascend-4rank-pp")).stdout
    whole, *parts = (float(re.search(rf"^ +{name} +([\d.]+)", printed, re.M)[1])
                     for name in ("communication", "waiting", "transfer", "cannot be told apart"))
    assert sum(parts) == pytest.approx(whole, abs=0.2)
