"""The base modes and the recipes, beside msprof-analyze and HolisticTraceAnalysis."""
from pathlib import Path

from harness import Rival, Row, job, mode, mode_row, peer, stored
from nsys_export import convert_traces

SLOW_RANK = ["slow_compute:3:1.3"]
# 64 ranks with 1,737 communication operators each.
OPERATORS = dict(tp=4, pp=2, dp=8, steps=3, microbatches=8, layers=17, summaries_only=True, faults=SLOW_RANK)
# About 49,000 tasks on each rank.
TASKS = dict(steps=4, microbatches=8, layers=18, chunks=9, faults=SLOW_RANK)

LARGE = job("db-64", tp=4, pp=2, dp=8, **TASKS)
EXPERTS = {**TASKS, "tp": 2, "pp": 2, "dp": 4, "moe": True, "chunks": 1}
# This one has what the other recipes look for: experts, FLOP counts, a throttled device and a slow link.
VARIED = job("db-16", flops=True, **{**EXPERTS, "faults": [*SLOW_RANK, "slow_link:5:3:2"]})
BASELINE = job("db-16-base", **{**EXPERTS, "faults": []})
# Small, since msprof-analyze joins every mark with every task of its stream, and runs out of memory.
MARKS = job("db-16-marks", tp=2, pp=2, dp=4, marks_only=True, steps=3, microbatches=4, layers=4, faults=SLOW_RANK)
KINETO = job("kineto-8", format="kineto", tp=2, pp=2, dp=2, steps=4, microbatches=8, layers=12)
ONE_HOST = dict(tp=2, pp=1, dp=2, steps=2, microbatches=4, layers=18)

FIVE = ["compute_op_sum", "hccl_sum", "cann_api_sum", "cluster_time_summary", "slow_rank"]
WAITING_AND_IDLING = ["cluster_time_summary", "collective_sum", "idle_breakdown", "slow_rank", "slow_link",
                      "free_analysis", "communication_bottleneck"]
PEER_MODES = {
    "communication_time", "communication_matrix", "freq_analysis", "ep_load_balance", "communication_group_map",
    "communication_time_sum", "communication_matrix_sum", "pp_chart", "slow_link", "mstx_sum", "mstx2commop",
    "p2p_pairing", "free_analysis", "communication_bottleneck", "computational_op_masking", "export_summary",
    "module_statistic", "operator_mfu",
}
ON_MARKS = {"mstx2commop", "pp_chart"}
CHANGE_INPUT = {"pp_chart", "p2p_pairing", "export_summary"}
# These have rows of their own, here or in another file.
APART = {*FIVE, "all", "cluster_time_compare_summary", "calibrate_npu_gpu", "diagnose", "compare", "advisor",
         "telemetry"}
NEW_MODES = {"efficiency", "expert_sum", "step_budget", "what_if"}
OPTIONS = {"what_if": ["--assume", "group:dp=0"]}


def headline_rows():
    yield mode_row("all-db", job("summaries-db", **OPERATORS), "all",
                   rival=peer(mode("all")), times_faster=20, most_mib=150, times_faster_than_before=1)
    yield mode_row("all-text", job("summaries-text", format="text", **OPERATORS), "all",
                   rival=peer(mode("all")), times_faster=40, most_mib=150, times_faster_than_before=1)
    yield mode_row("all-xlsx", job("summaries-db", **OPERATORS), "all", "--export_type", "xlsx",
                   rival=Rival("clusteran", [mode("all")]), most_times_slower=2, most_mib=150)
    for name in FIVE:
        yield mode_row(name, LARGE, name, rival=peer(mode(name)), times_faster=25 if name == "slow_rank" else 35)
    six = ["all", *FIVE]
    yield mode_row("all-and-five", LARGE, ",".join(six), rival=peer(*map(mode, six)), times_faster=30)
    script = str(Path(__file__).with_name("hta_breakdowns.py"))
    yield mode_row("kineto-breakdowns", KINETO, "cluster_time_summary,compute_op_sum",
                   rival=Rival("HTA", [[script, "{data}"]]), times_faster=60, times_faster_than_before=1)
    yield mode_row("diagnose", LARGE, "diagnose", most_times_slower=2,
                   rival=Rival("clusteran", [mode("cluster_time_summary,compute_op_sum,hccl_sum")]))
    yield mode_row("diagnose-and-seven", LARGE, ",".join(["diagnose", *WAITING_AND_IDLING]),
                   times_faster_than_before=1.5)
    yield Row("advisor-64-ranks", {"data": LARGE}, ["advisor", "all", "-d", "{data}", "-o", "{out}"],
              times_faster_than_before=1.5)


def storing_rows():
    yield Row("stored-load", {"data": LARGE}, ["load", "-d", "{data}", "-o", "{out}"], most_output_share=0.5)
    yield mode_row("stored-diagnose", stored(LARGE), "diagnose", is_new=True, most_times_slower=1,
                   rival=Rival("clusteran", [mode("diagnose")], {"data": LARGE}))


def lone_rank_rows():
    rank = job("db-2gb", tp=4, pp=2, dp=2, rank_list=0, **{**TASKS, "steps": 510})
    for name in ("compute_op_sum", "cann_api_sum"):
        yield mode_row(f"lone-rank-{name}", rank, name, "--jobs", "2", heavy=True, times_faster=1.6,
                       rival=Rival("clusteran", [mode(name, "--jobs", "1")]))


def two_run_rows():
    name = "cluster_time_compare_summary"
    command = mode(name, "--bp", "{base}")
    summarize = [["-m", "cluster_time_summary", "-d", side] for side in ("{data}", "{base}")]
    yield Row(name, {"data": VARIED, "base": BASELINE}, command, needs=[name], times_faster=5,
              rival=peer(*summarize, ["-m", name, "-d", "{data}", "--bp", "{base}"]))

    name = "calibrate_npu_gpu"
    command = mode(name, "--baseline_profiling_path", "{base}/report.sqlite")
    inputs = {"data": job("db-4", **ONE_HOST), "base": job("nsys-4", convert_traces, format="kineto", **ONE_HOST)}
    yield Row(name, inputs, command, rival=peer(command), needs=[name], times_faster=5)


def rows(recipes):
    yield from headline_rows()
    yield from storing_rows()
    yield from lone_rank_rows()
    yield from two_run_rows()
    for name in recipes:
        if name not in APART:
            against = dict(rival=peer(mode(name)), times_faster=5) if name in PEER_MODES else {}
            yield mode_row(name, MARKS if name in ON_MARKS else VARIED, name, *OPTIONS.get(name, []),
                           changes_input=name in CHANGE_INPUT, is_new=name in NEW_MODES, **against)
