"""-m diagnose, on jobs worked out by hand and on simulated ones with planted faults."""
import json

import pytest

from lockstep import write_lockstep
from simulator import FORMATS, simulate

LOADER = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"


def accused(result):
    return result.select("SELECT cause, ranks FROM Diagnosis ORDER BY finding")


def slower(culprits, time=13000):
    return lambda rank, step: time if rank in culprits else 10000


@pytest.fixture
def diagnose(clusteran, tmp_path):
    return lambda *arguments, **job: clusteran.run("diagnose", write_lockstep(tmp_path / "job", **job), *arguments)


def test_a_healthy_job_has_an_empty_table(diagnose):
    result = diagnose()
    assert result.rows("Diagnosis") == [] and "No rank stands out" in result.stdout


def test_a_slow_device_and_its_victims(diagnose):
    result = diagnose(compute=slower({2}))
    (finding,) = result.rows("Diagnosis")
    expected = dict(finding=1, cause="slow_compute", ranks="2", host="node0", steps="1,2,3,4", confidence="high",
                    victims="0,1,3")
    assert {key: finding[key] for key in expected} == expected
    assert (finding["gain_us"], finding["gain_pct"]) == pytest.approx((3000, 20))
    assert finding["evidence"].startswith("Rank 2 computes 13.0 ms")
    assert result.select("SELECT rank, compute_ms, wait_ms, transfer_ms FROM DiagnosisRankStep WHERE step = 2") == [
        (0, 10, 3, 2), (1, 10, 3, 2), (2, 13, 0, 2), (3, 10, 3, 2)]
    assert result.select("SELECT rank, sum(compute_us) FROM DiagnosisCriticalPath WHERE compute_us GROUP BY 1") == [
        (2, 52000)]


def test_two_equal_faults_mask_each_other(diagnose):
    result = diagnose(compute=slower({1, 3}))
    assert result.select("SELECT ranks, round(gain_us), round(gain_last_us) FROM Diagnosis") == [
        ("1", 0, 3000), ("3", 0, 3000)]
    assert "Fixing all of them wins at most 5.00 ms" in result.stdout  # with the 2 ms of transfer
    assert "more than their sum" in result.stdout and result.stdout.count("As above.") == 1


def test_a_slow_majority_is_not_the_standard(diagnose):
    assert sorted(accused(diagnose(ranks=8, compute=slower({0, 1, 2, 3, 4})))) == [
        ("slow_compute", str(rank)) for rank in range(5)]


def test_a_fault_that_costs_too_little_is_no_finding(diagnose):
    assert accused(diagnose(compute=slower({2}, 11000), transfer=lambda step: 60000)) == []


def test_larger_inputs_are_load_and_can_be_spread(diagnose):
    result = diagnose(compute=slower({1}, 14000), rows=lambda rank, step: 90 if rank == 1 else 64)
    assert result.select("SELECT cause, ranks, round(gain_us), round(gain_rebalanced_us) FROM Diagnosis") == [
        ("load_imbalance", "1", 4000, 3000)]


def test_a_load_that_moves_between_ranks_is_one_finding(diagnose):
    result = diagnose(compute=lambda rank, step: 14000 if rank == step % 4 else 10000,
                      rows=lambda rank, step: 90 if rank == step % 4 else 64)
    assert result.select("SELECT cause, ranks, round(gain_us) FROM Diagnosis") == [("load_imbalance", "0,1,2,3", 4000)]


@pytest.mark.parametrize("name, cause", [(None, "slow_host"), (LOADER, "dataloader"), ("Python GC", "gc")])
def test_a_stall_is_named_after_what_the_host_did(diagnose, name, cause):
    result = diagnose(stall=lambda rank, step: 8000 * ((rank, step) == (3, 2)), stall_name=name)
    assert result.select("SELECT cause, ranks, steps, round(gain_us), round(gain_per_hit_us) FROM Diagnosis") == [
        (cause, "3", "2", 2000, 8000)]


def test_a_loader_that_starves_every_rank(diagnose):
    result = diagnose(stall=lambda rank, step: 5000, stall_name=LOADER)
    assert result.select("SELECT cause, ranks, round(gain_us) FROM Diagnosis") == [("dataloader", "0,1,2,3", 5000)]


def test_a_copy_on_a_side_stream_does_not_turn_a_wait_into_a_stall(diagnose):
    def prefetch(trace, start, end):
        if trace.rank == 0:
            trace.kernel("Memcpy HtoD", end - 1000, end - 990, launch=end - 1010, stream=9, category="gpu_memcpy")
            trace.kernel("scale", end, end + 0.5, launch=start - 100)
    result = diagnose(compute=slower({2}, 20000), stall=lambda rank, step: 1, decorate=prefetch)
    assert accused(result) == [("slow_compute", "2")]
    assert result.select("SELECT max(host_ms) FROM DiagnosisRankStep")[0][0] < 0.1


def test_clock_offsets_and_drift_are_recovered(diagnose):
    result = diagnose(steps=30, compute=slower({2}),
                      clock=lambda rank, time: time + [0, 5e6, -3000, (time - 1e7) * 5e-4][rank])
    clocks = result.select("SELECT offset_ns, drift_ppm FROM DiagnosisClock")
    assert [offset for offset, _ in clocks] == pytest.approx([0, 5e9, -3e6, 0], abs=5000)
    assert [drift for _, drift in clocks] == pytest.approx([0, 0, 0, 500], abs=5)
    assert result.select("SELECT ranks, gain_us FROM Diagnosis") == [("2", pytest.approx(3000, abs=10))]


def test_an_absent_culprit_is_stated_first_and_nobody_is_accused(diagnose):
    result = diagnose(compute=lambda rank, step: 90000 if (rank, step) == (2, 3) else 10000, written={0, 1, 3})
    assert accused(result) == []
    assert "nothing is known of rank 2" in result.stdout
    assert "About 20 ms a step seems to be spent waiting for absent rank 2" in result.stdout


def test_a_trace_that_was_cut_off_is_not_a_stall(clusteran, tmp_path):
    job = simulate("kineto").copy(tmp_path / "job")
    path = sorted(job.path.glob("*.pt.trace.json"))[3]
    trace = json.loads(path.read_text())
    cut = next(event["ts"] for event in trace["traceEvents"] if event["name"] == "ProfilerStep#4")
    trace["traceEvents"] = [event for event in trace["traceEvents"]
                            if event.get("cat") != "kernel" or event["ts"] < cut]
    path.write_text(json.dumps(trace))
    result = clusteran.run("diagnose", job)
    assert accused(result) == [] and "of rank 3 (records are missing)" in " ".join(result.stdout.split())


def test_one_group_with_a_slow_step_accuses_nobody(diagnose):
    result = diagnose(transfer=lambda step: 9000 if step == 3 else 2000)
    assert accused(result) == [] and "In step 3, all_reduce transfers took 7.0 ms longer" in result.stdout


@pytest.mark.parametrize("change, cause", [
    (dict(compute=lambda rank, step: 13000), "slow_compute"),
    (dict(compute=lambda rank, step: 13000, rows=lambda rank, step: 90), "load_imbalance"),
    (dict(stall=lambda rank, step: 3000), "slow_host"),
    (dict(transfer=lambda step: 5000), "slow_link")])
def test_a_baseline_shows_what_all_ranks_lost(diagnose, tmp_path, change, cause):
    assert accused(diagnose(**change)) == []
    result = diagnose("--bp", write_lockstep(tmp_path / "good"), **change)
    assert result.select("SELECT cause, ranks, round(gain_us) FROM Diagnosis") == [(cause, "0,1,2,3", 3000)]
    assert "+3.0 ms (+25.0%) from the baseline's 12.0" in result.stdout


def test_a_fault_that_the_baseline_shares_is_marked(diagnose, tmp_path):
    result = diagnose("--bp", write_lockstep(tmp_path / "old", compute=slower({2})), compute=slower({2}))
    assert "the baseline has this too" in result.rows("Diagnosis")[0]["evidence"]


def test_step_id_narrows_the_diagnosis(diagnose):
    job = dict(compute=lambda rank, step: 15000 if (rank, step) == (1, 3) else 10000)
    assert accused(diagnose("--step_id", 2, **job)) == []
    assert diagnose("--step_id", 3, **job).select("SELECT ranks, round(gain_us), confidence FROM Diagnosis") == [
        ("1", 5000, "low")]


def test_many_findings_still_fit_one_screen(clusteran, tmp_path):
    job = write_lockstep(tmp_path / "job", 32, compute=lambda rank, step: 12000 + 100 * rank if rank < 12 else 10000)
    result = clusteran.run("diagnose", job, env={"COLUMNS": "100"})
    assert {int(rank) for _, ranks in accused(result) for rank in ranks.split(",")} == set(range(12))
    lines = result.stdout.partition("Wrote to")[0].splitlines()
    assert len(lines) <= 45 and max(map(len, lines)) <= 100


def test_modes_that_run_together_draw_the_ranks_once(clusteran):
    result = clusteran.run("diagnose,all,step_budget", simulate(dp=4, faults=["slow_compute:11:1.3"]),
                           "--export_type", "html")
    page = (result.directory / "cluster_analysis.html").read_text()
    assert "step time per rank (ms)</h3>" not in page
    assert page.count("<h2>What did each rank do?") == page.count("by rank and step (ms)</h3>") == 1


def assert_matches_truth(result, job):
    (fault,), (finding,) = job.truth["faults"], result.rows("Diagnosis")
    assert (finding["cause"], finding["ranks"]) == (fault["cause"], ",".join(map(str, fault["ranks"])))
    assert finding["gain_us"] == pytest.approx(fault["gain_us"], abs=0.03 * job.truth["step_us"])


FAULTS = ["slow_compute:11:1.3", "slow_host:2:15", "dataloader:5:1.8", "gc:9:1.9:2,3", "slow_link:6:4",
          "stage_imbalance:8:1.5", "load_imbalance:2:1.4", "slow_node:8:1.3"]


@pytest.mark.parametrize("number, fault", enumerate(FAULTS))
def test_each_cause_in_a_pipeline(clusteran, number, fault):
    job = simulate(FORMATS[number % 3], dp=4, clock_skew_us=3000, faults=[fault])
    assert_matches_truth(clusteran.run("diagnose", job), job)


def test_a_stage_without_peers_is_told_by_its_speed(clusteran):
    job = simulate(tp=1, pp=4, dp=1, faults=["slow_compute:1:1.4"])
    assert_matches_truth(clusteran.run("diagnose", job), job)


def test_the_link_table_finds_the_fault_in_a_lone_group(clusteran):
    job = simulate(tp=1, pp=1, dp=8, microbatches=1, faults=["slow_link:4:3"])
    assert accused(clusteran.run("diagnose", job)) == [("slow_link", "4")]


@pytest.mark.parametrize("is_batched", [False, True])
def test_a_pipeline_without_stated_stages_or_peers(clusteran, tmp_path, is_batched):
    job = simulate("kineto", tp=1, pp=4, dp=2, clock_skew_us=3000, ranks_per_host=4,
                   faults=["stage_imbalance:4:1.5"]).copy(tmp_path / "job")
    for path in job.path.glob("*.pt.trace.json"):
        trace = json.loads(path.read_text())
        for group in trace["distributedInfo"]["pg_config"]:
            group["pg_desc"] = "undefined"
        for arguments in (event.get("args", {}) for event in trace["traceEvents"]):
            for key in ("Src Rank", "Dst Rank", "Process Group Description"):
                arguments.pop(key, None)
            if is_batched and arguments.get("Collective name") in ("send", "recv"):
                arguments["Collective name"] = "sendrecv"
        path.write_text(json.dumps(trace))
    assert_matches_truth(clusteran.run("diagnose", job), job)


def test_summaries_alone_give_an_upper_bound(clusteran):
    job = simulate(summaries_only=True, faults=["slow_compute:5:1.4"])
    result = clusteran.run("diagnose", job)
    assert result.select("SELECT cause, ranks, confidence FROM Diagnosis") == [("slow_compute", "5", "low")]
    assert "step summaries only" in result.stdout and "at most" in result.stdout
    assert result.select("SELECT DISTINCT host_ms, idle_ms > 0 FROM DiagnosisRankStep") == [(None, 1)]


def test_a_capture_without_kernels_fails(clusteran):
    assert "neither kernels nor step times" in clusteran.run("diagnose", simulate(marks_only=True), status=1).stderr


def test_results_do_not_depend_on_threads(clusteran):
    job = simulate(dp=4, clock_skew_us=3000, faults=["slow_compute:11:1.3", "slow_link:2:4"])
    assert clusteran.run("diagnose", job, "--jobs", 1).dump() == clusteran.run("diagnose", job, "--jobs", 4).dump()


def test_the_page_has_the_verdict_and_then_the_charts(clusteran):
    result = clusteran.run("diagnose", simulate(dp=4, faults=["slow_compute:11:1.3"]), "--export_type", "html,xlsx")
    page = (result.directory / "cluster_analysis.html").read_text()
    parts = ["On rank 11", "Own time by rank and step", "<h3>Timeline", "<h3>Critical path", "<h2>What did each rank"]
    places = [page.index(part) for part in parts]
    assert places == sorted(places)


def test_a_clock_that_is_seen_to_be_low_need_not_be_checked(clusteran):
    (finding,) = clusteran.run("diagnose", simulate(dp=4, faults=["slow_compute:11:1.3"])).rows("Diagnosis")
    assert "MHz against" in finding["evidence"] and "what lowers the device's clock" in finding["advice"]


def test_a_finding_says_why_it_is_doubtful_and_why_it_wins_less_than_the_rank_loses(clusteran):
    job = simulate(tp=2, pp=4, dp=4, steps=3, tokens=8192, faults=["slow_compute:1:1.5"])
    result = clusteran.run("diagnose", job)
    (finding,) = result.rows("Diagnosis")
    assert finding["gain_us"] < finding["excess_us"] / 2 and "would wait then anyway" in finding["evidence"]
    assert "confidence: " not in result.stdout
    assert "confidence: fewer than 3 steps" in clusteran.run("diagnose", job, "--step_id", 2).stdout


def test_the_advisor_says_what_all_fixes_win(clusteran, tmp_path):
    job = write_lockstep(tmp_path / "job", compute=slower({1, 3}))
    assert "Fixing all of them wins at most 5.00 ms" in clusteran("advisor", "all", "-d", job, "-o", tmp_path).stdout


def test_the_timeline_says_which_ranks_it_shows(clusteran):
    job = simulate(tp=2, pp=2, dp=8, faults=["slow_compute:1:1.5"])
    page = clusteran.run("diagnose", job, "--export_type", "html").directory / "cluster_analysis.html"
    assert "It shows 4 of the 32 ranks. One pipeline runs through ranks 1, 17." in page.read_text()


def test_a_kernels_name_that_is_cut_is_marked(clusteran):
    (finding,) = clusteran.run("diagnose", simulate("kineto", dp=4, faults=["slow_compute:11:1.3"])).rows("Diagnosis")
    assert "...: 1." in finding["evidence"]
