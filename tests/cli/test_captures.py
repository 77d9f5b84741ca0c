"""Captures become runs, roles and ranks: a job's directory is taken as its framework left it."""
import json

import pytest

from ascend import AscendRank
from ascend_summaries import SummaryRank
from directories import (SECOND, SLOW_STEP, USUAL_STEP, node_export, steps_by_rank, worker, write_job, write_merged,
                         write_roles)
from kineto import KinetoRank
from program import select

DAY = 86_400 * SECOND


def steps(clusteran, path, *arguments):
    return steps_by_rank(clusteran.query(path, "SELECT rank, step FROM step_budget ORDER BY 1, 2", *arguments))


def step_lengths(clusteran, path, *arguments):
    return {length for length, in clusteran.query(path, "SELECT step_us FROM step_budget", *arguments)}


def accused(database):
    if not select(database, "SELECT name FROM sqlite_master WHERE name = 'Diagnosis'"):
        return []
    return select(database, "SELECT cause, ranks FROM Diagnosis WHERE cause LIKE 'slow%'")


def assert_accuses(clusteran, path, rank, *arguments):
    result = clusteran.run("diagnose", path, *arguments)
    assert accused(result.database) == [("slow_compute", str(rank))], result.stdout
    return result


def roles(clusteran, path):
    return clusteran.query(path, "SELECT count(*) FROM capture")


# One file, several ranks

def test_an_export_of_a_node_has_a_rank_for_each_process(clusteran, data):
    export = node_export()
    export.range("serve", 0, 50_000, device=9)
    export.write(data)
    result = assert_accuses(clusteran, data, 2)
    assert "device 2 is rank 2" in result.stdout and "its process 109 runs next to no kernels" in result.stderr
    sql = "SELECT rank, device, count(*), sum(end_ns - start_ns) / 1000 FROM comm_op GROUP BY 1"
    assert clusteran.query(data, sql) == [(0, 0, 3, 18_000), (1, 1, 3, 18_000), (2, 2, 3, 3000), (3, 3, 3, 18_000)]


def test_a_device_id_is_local_to_its_process(clusteran, data):
    export = node_export(size=2, slow=0)
    for kernel in export.tables["CUPTI_ACTIVITY_KIND_KERNEL"]:
        kernel["deviceId"] = 0
    export.tables["TARGET_INFO_CUDA_DEVICE"] = [dict(gpuId=5, cudaId=0, pid=100), dict(gpuId=4, cudaId=0, pid=101)]
    export.tables["TARGET_INFO_GPU"] = [dict(id=4, cuDevice=0, name="four"), dict(id=5, cuDevice=0, name="five")]
    export.write(data)
    assert clusteran.query(data, "SELECT rank, device, name FROM device") == [(0, 4, "four"), (1, 5, "five")]
    assert_accuses(clusteran, data, 1)


def test_the_exports_of_two_nodes_are_one_job(clusteran, data):
    node_export(size=2).write(data, "node0.sqlite")
    node_export(size=2).write(data, "node1.sqlite")
    result = clusteran.run("step_budget", data)
    assert "Read 4 ranks (0-3)" in result.stdout and "node1.sqlite device 0 is 2" in result.stderr


def two_devices():
    trace = worker(0, 1, slow=1)
    for event in worker(1, 1, slow=1).events:
        if event["cat"] in ("kernel", "cuda_runtime"):
            event["args"]["correlation"] += 100
            event["args"].update({"device": 3} if event["cat"] == "kernel" else {})
            trace.events.append(event)
    return trace


@pytest.mark.parametrize("states_rank", [True, False])
def test_each_device_of_a_process_is_a_rank(clusteran, data, states_rank):
    trace = two_devices()
    if not states_rank:
        del trace.header["distributedInfo"]
    trace.write(data, "trace.json")
    result = assert_accuses(clusteran, data, 1)
    assert "device 3 is rank 1" in result.stdout and not result.stderr
    assert clusteran.query(data, "SELECT rank, count(*) FROM runtime_call GROUP BY 1") == [(0, 6), (1, 6)]


def test_a_stray_kernel_makes_no_rank(clusteran, data):
    trace = worker(0, 1, steps=range(1, 40))
    trace.kernel("fill", 50, 52, launch=2, args={"device": 1})
    trace.write(data)
    assert clusteran.query(data, "SELECT rank, count(*) FROM kernel GROUP BY 1") == [(0, 79)]


def test_a_merged_trace_alone_is_split(clusteran, data):
    write_merged(data / "merged-1700000001.5.trace.json",
                 {f"TP0{rank % 2}-PP0{rank // 2}": worker(rank, 4, slow=3) for rank in range(4)})
    assert "4 of 4 ranks" in assert_accuses(clusteran, data, 3).stdout


# Set aside

def test_a_merged_trace_beside_its_parts_is_left_out(clusteran, data):
    write_job(data, 2, "1700000001.5-TP-{rank}.trace.json.gz", slow=1)
    write_merged(data / "merged-1700000001.5.trace.json", {f"TP0{rank}": worker(rank, 2, slow=1) for rank in (0, 1)})
    assert "merged-1700000001.5.trace.json: it merges" in assert_accuses(clusteran, data, 1).stderr


@pytest.mark.parametrize("name", ["n0_77.async_llm.1700000002000000000.pt.trace.json.gz", "api_server.json"])
def test_a_front_end_is_no_rank(clusteran, data, name):
    write_job(data, 4, "dp0_pp0_tp{rank}_dcp0_ep{rank}_rank{rank}.{stamp}.pt.trace.json.gz", slow=2)
    front = KinetoRank(0)
    del front.header["distributedInfo"]
    front.op("aten::empty", 10, 15)
    front.write(data, name)
    result = assert_accuses(clusteran, data, 2)
    assert "4 of 4 ranks" in result.stdout and result.issues() == [(None, "front_end", 1)] and name in result.stderr


@pytest.mark.parametrize("directory", ["graph_capture_profile", "capture_traces"])
def test_graph_captures_are_left_out_unless_they_are_all(clusteran, data, directory):
    write_job(data, 2)
    write_job(data / directory, 2, "Runner_bs_8_rank{rank}.json.gz", steps=[0], at=SECOND)
    assert steps(clusteran, data) == {0: [1, 2, 3], 1: [1, 2, 3]}
    assert "Runner_bs_8_rank1.json.gz: it records graphs" in clusteran.run("step_budget", data).stderr
    assert steps(clusteran, data / directory) == {0: [0], 1: [0]}


# Cycles

def test_iteration_directories_are_one_job(clusteran, data):
    for step in (10, 20, 100):
        write_job(data / f"iteration_{step}", 2, "rank{rank}_trace.json", steps=[step - 1], at=step * SECOND)
    assert steps(clusteran, data) == {0: [9, 19, 99], 1: [9, 19, 99]} and step_lengths(clusteran, data) == {USUAL_STEP}


def test_two_cycles_are_joined(clusteran, data):
    write_job(data, 4, steps=(2, 3, 4), slow=2)
    write_job(data, 4, steps=(7, 8, 9), at=60 * SECOND)
    result = assert_accuses(clusteran, data, 2)
    assert "steps 2-4, 7-9 in 2 captures" in result.stdout and result.stdout.count("steps 2-4") > 1
    assert not result.stderr and steps(clusteran, data, "--step_id", 3) == {rank: [3] for rank in range(4)}
    assert clusteran.query(data, "SELECT DISTINCT c.step - k.step, o.name FROM kernel k JOIN runtime_call c ON "
                           "c.rank = k.rank AND c.id = k.launch JOIN framework_op o ON o.rank = k.rank AND "
                           "o.id = k.op AND o.step = k.step WHERE k.name = 'gemm'") == [(0, "aten::mm")]


@pytest.mark.parametrize("marked", [True, False])
@pytest.mark.parametrize("stored", [False, True])
def test_the_gap_between_captures_is_no_step_and_no_idle_time(clusteran, data, marked, stored):
    write_job(data, 2, steps=(1, 2, 3, 4), marked=marked)
    write_job(data, 2, steps=(5, 6, 7, 8), marked=marked, at=30 * SECOND)
    if stored:
        data = clusteran("load", "-d", data, "-o", data.parent / "stored").directory.parents[1] / "stored"
    assert len(steps(clusteran, data)[1]) == 8 and max(step_lengths(clusteran, data)) <= USUAL_STEP
    result = clusteran.run("full", data)
    for table in ("StepBudget", "StreamIdle", "FreeAnalysis", "IdleGaps"):
        for row in result.rows(table) if table in result.tables() else []:
            assert all(not 29e6 < value < 31e6 for value in row.values() if isinstance(value, float)), (table, row)


def test_compare_counts_no_free_time_between_captures(clusteran, data):
    write_job(data / "base", 2)
    write_job(data / "now", 2)
    write_job(data / "now", 2, steps=(7, 8, 9), at=30 * SECOND)
    clusteran("compare", "-d", data / "now", "-bp", data / "base", "-o", clusteran.output)
    assert max(select(next(clusteran.output.glob("*.db")), "SELECT cmp_ms FROM OverallMetrics")) == (2 * 33.4,)


def test_captures_that_show_no_steps_count_as_one_each(clusteran, data):
    for cycle in range(3):
        write_job(data, 2, steps=[1], marked=False, at=cycle * SECOND)
    assert steps(clusteran, data) == {0: [1, 2, 3], 1: [1, 2, 3]} and max(step_lengths(clusteran, data)) < USUAL_STEP


def test_a_rank_that_lacks_cycles_is_named_and_skews_no_mean(clusteran, data, tmp_path):
    for directory, later_ranks in ((tmp_path / "whole", None), (data, [0, 2, 3])):
        write_job(directory / "iteration_3", 4, slow=2)
        write_job(directory / "iteration_9", 4, ranks=later_ranks, steps=(7, 8, 9), at=SECOND)
    result = clusteran.run("diagnose", data, "--strict", status=3)
    assert "rank 1 lacks steps 7-9" in result.stderr and f"{(SLOW_STEP + USUAL_STEP) / 2000} ms" in result.stdout
    clusteran("compare", "-d", data, "-bp", tmp_path / "whole", "-o", clusteran.output, "--fail_above", 0.1)


def test_a_cycle_that_is_cut_to_nothing_is_left_out(clusteran, data):
    write_job(data, 2, steps=(2, 3, 4))
    for rank in range(2):
        text = worker(rank, 2, steps=(7, 8), at=60 * SECOND).text()
        (data / f"n0_{500 + rank}.1700000061000000000.pt.trace.json").write_text(text[:text.index("aten::mm")])
    result = clusteran.run("step_budget", data)
    assert "steps 2-4," in result.stdout and result.issues() == [(0, "no_events", 1), (1, "no_events", 1)]


def test_stage_files_are_the_phases_of_one_rank(clusteran, data):
    write_job(data, 2, "1700000001.5-TP-{rank}-EXTEND.trace.json.gz", ranks=[0], slow=0)
    write_job(data, 2, "1700000001.5-TP-{rank}-DECODE.trace.json.gz", at=SECOND)
    sql = "SELECT rank, phase, min(step), max(step), max(step_us) FROM step_budget GROUP BY 1, 2"
    assert clusteran.query(data, sql) == [
        (0, "decode", 4, 6, USUAL_STEP), (0, "prefill", 1, 3, SLOW_STEP), (1, "decode", 4, 6, USUAL_STEP)]


@pytest.mark.parametrize("form", ["db", "text"])
def test_ascend_cycles_are_joined(clusteran, data, form):
    for step, time in ((2, "100000"), (7, "100100")):
        for number in range(2):
            name = f"node0_{40 + number}_20240101{time}000_ascend_pt"
            if form == "db":
                rank, at = AscendRank(number), step * 12 * SECOND
                rank.step(step, at, at + 300)
                rank.kernel("gemm", at + 100, at + 100 + step, launch=at + 10)
                rank.write(data, name)
            else:
                rank = SummaryRank(number)
                rank.step_time(step, step)
                rank.write_as(form, data).parent.rename(data / name)
    assert clusteran.query(data, "SELECT rank, step, computing_us FROM step_time") == [
        (0, 2, 2), (0, 7, 7), (1, 2, 2), (1, 7, 7)]


# Names

@pytest.mark.parametrize("name, ranks, expected", [
    ("1700000001.5-TP-{rank}.trace.json", [0, 1, 2], [0, 1, 2]),
    ("job-exp[a]-rank[{rank}].{stamp}.pt.trace.json", [4, 5], [4, 5]),
    ("actor_e2e_rank{rank}-of-8_tp0-pp0_pid{pid}_20231114221321000.json.gz", [2, 6], [2, 6])])
def test_the_rank_is_read_from_the_name(clusteran, data, name, ranks, expected):
    write_job(data, 8, name, ranks=ranks, stated=False)
    assert list(steps(clusteran, data)) == expected and "numbered" not in clusteran.run("step_budget", data).stderr


@pytest.mark.parametrize("directory, name", [
    ("lora_rank16", "n0_{pid}.json"), ("", "lora_rank8_{pid}.json"), ("", "model-TP-8_{pid}.json")])
def test_a_number_that_all_processes_share_is_no_rank(clusteran, data, directory, name):
    write_job(data / directory, 4, name, stated=False, slow=2)
    assert "Read 4 ranks (0-3)" in assert_accuses(clusteran, data, 2).stdout


def test_replicas_keep_the_one_rank_that_each_names(clusteran, data):
    for replica in range(2):
        write_job(data, 4, f"dp{replica}_rank3.json", ranks=[3], stated=False, pid=500 + 100 * replica)
    assert clusteran.query(data, "SELECT rank FROM capture") == [("dp0", 3), ("dp1", 3)]


# Runs

@pytest.mark.parametrize("name, today", [
    ("n0_{pid}.{stamp}.pt.trace.json", dict(at=DAY, pid=900)),
    ("n0_{pid}.{stamp}.pt.trace.json", dict(at=30 * SECOND)),
    ("n0_{pid}.{stamp}.pt.trace.json", dict(at=30 * SECOND, pid=900, steps=(7, 8, 9))),
    ("rank{rank}.json", dict(at=300 * SECOND, pid=900))],
    ids=["a day later", "steps start again", "other processes", "a file left over"])
def test_jobs_are_never_mixed(clusteran, data, name, today):
    write_job(data, 4, name, slow=2)
    write_job(data, 4, name, ranks=[0, 1, 3], **today)
    result = clusteran.run("diagnose", data)
    assert "Read run 2023" in result.stdout and "3 of 4 ranks (0-1, 3)" in result.stdout
    assert not accused(result.database)
    older = result.stderr.split("--run ")[1].split()[0]
    assert step_lengths(clusteran, data) == {USUAL_STEP}
    assert step_lengths(clusteran, data, "--run", older) == {SLOW_STEP}
    assert older in clusteran.run("all", data, "--run", "nonesuch", status=1).stderr


def test_another_world_size_is_another_run(clusteran, data):
    write_job(data, 4, "rank{rank}.json", slow=3)
    write_job(data, 2, "rank{rank}.json", at=20 * SECOND, pid=900)
    assert list(steps(clusteran, data)) == [0, 1]


def test_a_late_starter_and_a_wrong_clock_are_of_the_same_run(clusteran, data):
    write_job(data, 4, ranks=[0, 1])
    write_job(data, 4, ranks=[2], at=15 * SECOND)
    write_job(data, 4, ranks=[3], at=200 * SECOND, host="n1")
    assert list(steps(clusteran, data)) == [0, 1, 2, 3]


def test_runs_of_one_directory_can_be_compared(clusteran, data):
    write_job(data / "before", 4)
    write_job(data / "after", 4, at=DAY, slow=2, steps=(101, 102, 103))
    result = clusteran("-d", data, "--bp", data, "--bp_run", "before", "-o", clusteran.output)
    assert "Read run after" in result.stdout and "Baseline: run before" in result.stdout and "+44.6%" in result.stdout


def test_runs_without_times_are_refused_with_the_choices(clusteran, data):
    for name in ("a", "b"):
        output = data / name / "rank0_ascend_pt" / "ASCEND_PROFILER_OUTPUT"
        output.mkdir(parents=True)
        (output / "step_trace_time.csv").write_text("Step,Computing,Communication(Not Overlapped),Free\n1,50,30,30\n")
    assert "Choose one with --run: b, a" in clusteran.run("all", data, status=1).stderr
    assert "Read run a, 1 rank" in clusteran.run("all", data, "--run", "a").stdout


# Roles

def test_roles_are_analysed_side_by_side(clusteran, data):
    write_roles(data)
    result = clusteran.run("diagnose", data)
    assert {path.parent.name: accused(path) for path in result.directory.glob("roles/*/cluster_analysis.db")} == {
        "actor": [("slow_compute", "1")], "rollout_replica_0": [], "rollout_replica_1": []}
    assert result.select("SELECT * FROM RoleSummary") == [
        ("rollout_replica_0", 2, 0, 33_600, 33_000, 600, 1_015_000, 22_400),
        ("rollout_replica_1", 2, 11_200, 44_800, 33_000, 600, 1_015_000, 22_400),
        ("actor", 4, SECOND, 1_048_600, 48_000, 600, SECOND, 0)]
    assert "role actor" in assert_accuses(clusteran, data, 1, "--role", "actor").stdout
    refusal = clusteran.run("all", data, "--role", "x", status=1).stderr
    assert "--role: rollout_replica_0, rollout_replica_1, actor" in refusal


def test_the_stages_of_one_process_are_roles(clusteran, data):
    for second, role in enumerate(["compute_log_prob", "update_policy"]):
        write_job(data / role, 2, marked=False, at=second * 100 * SECOND)
    assert roles(clusteran, data) == [("compute_log_prob", 2), ("update_policy", 2)]


@pytest.mark.parametrize("names, expected", [
    (["dp0_pp0_tp{rank}_rank{rank}.{stamp}.pt.trace.json", "dp1_pp0_tp{rank}_rank{rank}.{stamp}.pt.trace.json"],
     ["dp0", "dp1"]),
    (["1700000001.5-TP-{rank}-DP-0.trace.json", "1700000001.5-TP-{rank}-DP-1.trace.json"], ["DP-0", "DP-1"]),
    ([role + "_rank{rank}-of-2_pid{pid}_20231114221321000.json" for role in ("actor", "critic")],
     ["actor", "critic"]),
    (["n0_{pid}.{stamp}.pt.trace.json"] * 2, ["role1", "role2"])])
def test_replicas_in_one_directory_are_roles(clusteran, data, names, expected):
    write_job(data, 2, names[0])
    write_job(data, 2, names[1], pid=900, slow=1)
    assert clusteran.query(data, "SELECT min(step_us), max(step_us), count(DISTINCT rank) FROM step_budget") == [
        (expected[0], USUAL_STEP, USUAL_STEP, 2), (expected[1], SLOW_STEP, SLOW_STEP, 2)]


def test_a_role_may_span_hosts(clusteran, data):
    for host in range(4):
        write_job(data / f"node{host}", 2, ranks=[host % 2], host=f"n{host}", slow=0 if host > 1 else None)
    rows = clusteran.query(data, "SELECT group_concat(host) FROM capture")
    assert [hosts for _, hosts in rows] == ["n0,n1", "n2,n3"]


@pytest.mark.parametrize("directory", ["llama-{role}-{host}", "{role}_rank{rank}", "rank{rank}_{role}",
                                       "{role}_worker_{rank}", "{role}-{pod}"])
@pytest.mark.parametrize("names", [["trainer"], ["actor", "critic"]])
def test_directories_of_hosts_or_ranks_do_not_split_a_role(clusteran, data, directory, names):
    for index, role in enumerate(names):
        for rank in range(4):
            own = directory.format(role=role, rank=rank, host=rank // 2, pod="worker" if rank else "master")
            write_job(data / own, 4, ranks=[rank], pid=500 + 100 * index)
    assert roles(clusteran, data) == ([(name, 4) for name in names] if names[1:] else [(4,)])


def test_other_role_words_stay_apart_whatever_their_ranks(clusteran, data):
    write_job(data / "actor", 4, ranks=[0, 1])
    write_job(data / "rollout", 4, ranks=[2, 3])
    assert roles(clusteran, data) == [("actor", 2), ("rollout", 2)]


def test_two_jobs_with_roles_are_two_runs(clusteran, data):
    for at, name in ((0, "first"), (600 * SECOND, "second")):
        write_job(data / name / "rollout", 2, at=at, pid=700 + at)
        write_job(data / name / "actor", 2, at=at + SECOND, pid=500 + at)
    assert roles(clusteran, data) == [("rollout", 2), ("actor", 2)]
    assert "--run first" in clusteran.run("all", data).stderr


def test_roles_are_stored_and_read_back(clusteran, data):
    write_roles(data)
    expected = clusteran.run("step_budget", data).select("SELECT * FROM RoleSummary")
    stored = data.parent / "stored"
    clusteran("load", "-d", data, "-o", stored)
    assert clusteran.run("step_budget", stored).select("SELECT * FROM RoleSummary") == expected
    assert_accuses(clusteran, stored, 1, "--role", "actor")


def test_roles_are_compared_with_their_namesakes(clusteran, data, tmp_path):
    write_roles(data)
    base = tmp_path / "base"
    write_job(base / "actor", 4, at=SECOND)
    write_job(base / "rollout_replica_0", 2, pid=700)
    write_job(base / "rollout_replica_1", 2, pid=800)
    result = clusteran("compare", "-d", data, "-bp", base, "-o", clusteran.output, "--fail_above", 10, status=None)
    assert result.status and result.stdout.count("Baseline: role ") == 3
    assert len(list(clusteran.output.glob("roles/*/performance_comparison_result_*.xlsx"))) == 3
    assert "Choose one with --role" in clusteran("compare", "-d", data, "-bp", base / "actor", status=1).stderr
    assert "Choose one with --bp_role" in clusteran("compare", "-d", base / "actor", "-bp", data, status=1).stderr
    clusteran("compare", "-d", data, "--role", "actor", "-bp", base / "actor", "-o", clusteran.output)


def test_a_role_that_only_the_baseline_has_is_named(clusteran, data, tmp_path):
    write_roles(tmp_path / "base")
    write_job(data / "rollout_replica_0", 2, pid=700)
    write_job(data / "actor", 4, at=SECOND, slow=1)
    both = ["-d", data, "-bp", tmp_path / "base", "-o", clusteran.output, "--strict"]
    assert clusteran("compare", *both, status=3).stderr.count("role rollout_replica_1") == 1
    clusteran("compare", *both, "--role", "actor")
    result = clusteran.run("cluster_time_compare_summary", data, "--bp", tmp_path / "base")
    assert [row["kind"] for row in result.rows("InputIssues") if "rollout_replica_1" in row["detail"]] == [
        "unpaired_role"]


def test_the_advisor_and_agents_see_each_role(clusteran, data):
    write_roles(data)
    clusteran("advisor", "all", "-d", data, "-o", clusteran.output)
    assert len(list(clusteran.output.glob("roles/*/mstt_advisor_*.html"))) == 3
    message = json.loads(clusteran.run("diagnose", data, "--agent").stdout)["message"]
    assert any(path.endswith("roles/actor/cluster_analysis.db") for path in message["files"])
    assert "RoleSummary" in message["tables"]


def write_lone_trace(data, trace, **tail):
    """Nothing in its first megabyte tells its ranks."""
    padding = [{"ph": "M", "name": "x" * 1000}] * 1000
    early = [event for event in trace.events if event.get("args", {}).get("device", 0) == 0]
    late = [event for event in trace.events if event not in early]
    (data / "trace.json").write_text(json.dumps({"traceEvents": early + padding + late, **tail}))


@pytest.mark.parametrize("make, tail, ranks", [
    (lambda: worker(0, 1), {}, [0]),
    (lambda: worker(0, 1), {"distributedInfo": {"rank": 5, "world_size": 8}}, [5]),
    (two_devices, {}, [0, 1]),
], ids=["one rank", "late rank", "late device"])
def test_the_end_of_a_lone_trace_tells_its_ranks(clusteran, data, make, tail, ranks):
    write_lone_trace(data, make(), **tail)
    result = clusteran.run("step_budget", data)
    assert result.select("SELECT DISTINCT rank FROM StepBudget") == [(rank,) for rank in ranks]
    assert "wrong_glance" not in str(result.issues()) and "its start" not in result.stderr


def test_damage_to_a_lone_trace_is_told_once(clusteran, data):
    write_lone_trace(data, worker(0, 1))
    path = data / "trace.json"
    path.write_text(path.read_text()[:-500])
    assert clusteran.run("step_budget,diagnose", data).stderr.count("cut short") == 1
