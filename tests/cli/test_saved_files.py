"""Traces that other tools reordered or saved again, and events that begin in the same nanosecond."""
import json

import pytest

from kineto import EPOCH_US, KinetoRank

HOST, NPU, HCCL, OTHER_NPU = 1, 2, 3, 4
KERNEL_HEADER = "Name,Accelerator Core,Stream ID,Start Time(us),Duration(us)\n"
LAUNCHERS = "SELECT k.name, o.name FROM kernel k LEFT JOIN framework_op o ON o.id = k.op ORDER BY 1, k.stream"


def span(name, pid, tid, start, duration, category="", args=None):
    return {"ph": "X", "name": name, "cat": category, "pid": pid, "tid": tid, "ts": str(EPOCH_US + start),
            "dur": duration, "args": args or {}}


def task(name, pid, stream, duration=40):
    return span(name, pid, stream, 100, duration, args={"Task Type": "AI_CORE"})


def arrow(start, pid, tid, category="async_npu", thread=9):
    """As the profiler does, the id is the target's start."""
    common = {"cat": category, "id": (EPOCH_US + 100) * 1000}
    return [{"ph": "s", "pid": HOST, "tid": thread, "ts": str(EPOCH_US + start), **common},
            {"ph": "f", "pid": pid, "tid": tid, "ts": str(EPOCH_US + 100), **common}]


def write_file(parent, name, text):
    output = parent / "node_1_20240101100000000_ascend_pt" / "ASCEND_PROFILER_OUTPUT"
    output.mkdir(parents=True, exist_ok=True)
    (output.parent / "profiler_info_0.json").write_text("{}")
    (output / name).write_text(text)


def write_rank(parent, events, table=None):
    write_file(parent, "trace_view.json", json.dumps(events))
    if table:
        write_file(parent, "kernel_details.csv", KERNEL_HEADER + table)


def ask(clusteran, data, sql, status=0):
    """The rows of a query as lines of CSV, and stderr."""
    result = clusteran("query", "-d", data, "--format", "csv", sql, status=status)
    return result.stdout.splitlines()[1:], result.stderr


@pytest.mark.parametrize("order", [lambda ends: ends, lambda ends: ends[::-1], lambda ends: ends[::2] + ends[1::2],
                                   lambda ends: ends[1::2] + ends[::2]],
                         ids=["pairs", "reversed", "starts-first", "finishes-first"])
def test_work_that_begins_together_keeps_its_own_launcher(clusteran, data, order):
    targets = [(HCCL, 2), (NPU, 2), (HCCL, 7), (OTHER_NPU, 2)]
    write_rank(data, [
        *({"ph": "M", "name": "process_labels", "pid": pid, "tid": 0, "args": {"labels": label}}
          for pid, label in [(NPU, "NPU 0"), (HCCL, "NPU 0"), (OTHER_NPU, "NPU 1")]),
        *(span(f"op{k}", HOST, 9, 10 * k, 5, "cpu_op") for k in range(4)),
        *order([end for k, target in enumerate(targets) for end in arrow(10 * k, *target)]),
        span("hcom_allReduce__1_0_1", HCCL, 2, 100, 50, args={"connection_id": 1}), task("gemm", NPU, 2),
        span("hcom_send__2_0_1", HCCL, 7, 100, 60, args={"connection_id": 2}), task("relu", OTHER_NPU, 2)])
    assert clusteran.query(data, LAUNCHERS) == [
        ("gemm", "op1"), ("hcom_allReduce__1_0_1", "op0"), ("hcom_send__2_0_1", "op2"), ("relu", "op3")]
    assert clusteran.query(data, f"SELECT launch_ns / 1000 - {EPOCH_US} FROM comm_op ORDER BY name") == [(0,), (20,)]


def test_an_operator_that_only_the_table_lists_keeps_its_launcher(clusteran, data):
    write_rank(data, [span("op0", HOST, 9, 0, 5, "cpu_op"), span("op1", HOST, 9, 10, 5, "cpu_op"),
                      *arrow(0, HCCL, 7), *arrow(10, NPU, 2), task("gemm", NPU, 2)],
               f"gemm,AI_CORE,2,{EPOCH_US + 100},40\nhcom_send__2_0_1,HCCL,N/A,{EPOCH_US + 100},60\n")
    assert clusteran.query(data, LAUNCHERS) == [("gemm", "op1"), ("hcom_send__2_0_1", "op0")]


def test_kernels_with_one_name_and_start_stay_on_their_streams(clusteran, data):
    write_rank(data, [task("gemm", NPU, 3, 70), task("gemm", NPU, 2, 40)],
               f"gemm,AI_CORE,2,{EPOCH_US + 100},40\ngemm,AI_CORE,3,{EPOCH_US + 100},70\n")
    assert clusteran.query(data, "SELECT stream, end_ns - start_ns FROM kernel ORDER BY 1") == [(2, 40000), (3, 70000)]


def test_markers_that_begin_together_keep_their_own_tasks(clusteran, data):
    write_rank(data, [span("a", HOST, 8, 10, 5, "mstx"), span("b", HOST, 9, 10, 5, "mstx"),
                      *arrow(10, NPU, 2, "MsTx", thread=8), *arrow(10, NPU, 3, "MsTx", thread=9),
                      span("a", NPU, 2, 100, 40, args={"Task Type": "MsTx"}),
                      span("b", NPU, 3, 100, 70, args={"Task Type": "MsTx"})])
    assert clusteran.query(data, "SELECT message, device_end_ns - device_start_ns FROM marker ORDER BY 1") == [
        ("a", 40000), ("b", 70000)]


@pytest.mark.parametrize("layout", [{}, {"indent": 2}, {"separators": (",", ":")}], ids=["plain", "indent", "minified"])
def test_shapes_do_not_depend_on_the_layout_of_the_file(clusteran, data, layout):
    rank = KinetoRank(0)
    rank.op("aten::mm", 5, 15, args={"Input Dims": [[2, 3], [], [4]], "Input type": ["long int", 'a,"b', ""]})
    rank.kernel("gemm", 100, 140, launch=10)
    (data / "rank0.json").write_text(json.dumps(json.loads(rank.text()), **layout))
    assert clusteran.query(data, "SELECT input_shapes, input_dtypes FROM kernel") == [
        ("[[2, 3], [], [4]]", r'["long int", "a,\"b", ""]')]


def test_whole_numbers_with_a_point_are_one_factor(clusteran, data):
    rank = KinetoRank(0)
    rank.op("gloo:all_reduce", 5, 15, args={"Input Dims": [[8.0, 16.0]], "Input type": ["float"]})
    rank.kernel("gemm", 100, 140, args={"grid": [2.0, 3.0, 1.0]})
    rank.write(data)
    assert clusteran.query(data, "SELECT block_dim, (SELECT bytes FROM comm_op) FROM kernel") == [(6, 512)]


def test_a_users_rule_outranks_what_the_trace_says_of_a_kernel(clusteran, data, tmp_path):
    rank = KinetoRank(0)
    rank.comm("allreduce", "0", [0], 100, 140)
    rank.kernel("fused_gemm", 200, 240, args={"Collective name": "allreduce"})
    rank.write(data)
    rules, sql = tmp_path / "rules.txt", "SELECT kind, (SELECT count(*) FROM comm_op) FROM kernel"
    rules.write_text("compute ^fused_\n")
    assert clusteran.query(data, sql) == [("communication", 2), ("communication", 2)]
    assert clusteran.query(data, sql, "--kernel_rules", rules) == [("communication", 1), ("compute", 1)]


def test_a_derived_start_is_the_double_nearest_to_the_true_time(clusteran, data):
    rank, starts = KinetoRank(0), [10_037 * k for k in range(1, 60)]
    for start in starts:
        rank.comm("allreduce", "0", [0], start / 1000, start / 1000 + 1)
    rank.write(data)
    assert clusteran.query(data, "SELECT start_us FROM comm_time ORDER BY 1") == [
        ((EPOCH_US * 1000 + start) / 1000,) for start in starts]


@pytest.mark.parametrize("starts, is_rounded", [
    (["1.70000000012346E+15"], True), ([EPOCH_US + 10 * k for k in range(20)], True),
    ([EPOCH_US + 5 * k for k in range(20)], False), (["1.700000000000100000e+15"], False),
    (["1e2"], False),
], ids=["exponent", "15-digits", "whole", "exact-exponent", "small"])
def test_starts_that_a_spreadsheet_rounded_are_told(clusteran, data, starts, is_rounded):
    write_file(data, "kernel_details.csv", KERNEL_HEADER + "".join(f"k,AI_CORE,2,{start},1.5\n" for start in starts))
    rows, stderr = ask(clusteran, data, "SELECT count(*) FROM kernel")
    assert rows == [str(len(starts))] and ("spreadsheet" in stderr) == is_rounded


@pytest.mark.parametrize("row, words", [(",30", "seems to be a total"), ("1,10", "repeats"), ("3,-5", "negative")])
def test_rows_added_to_the_step_times_are_not_steps(clusteran, data, row, words):
    header = ("Step,Computing,Communication(Not Overlapped),Overlapped,Communication,Free,Stage,Bubble,"
              "Communication(Not Overlapped and Exclude Receive)\n")
    write_file(data, "step_trace_time.csv", header + "".join(line + ",1" * 7 + "\n" for line in ("1,10", "2,20", row)))
    rows, stderr = ask(clusteran, data, "SELECT step, computing_us FROM step_time")
    assert rows == ["1,10.0", "2,20.0"] and "line 4" in stderr and words in stderr


SUMMARY = json.dumps({"step1": {"collective": {"hcom_allReduce__1_0_1@41": {
    "Communication Time Info": {"Elapse Time(ms)": 2},
    "Communication Bandwidth Info": {"HCCS": {"Transit Time(ms)": 1.5}}}}}})


def test_a_figure_that_a_summary_lacks_is_not_zero(clusteran, data):
    write_file(data, "communication.json", SUMMARY + "\r\n")
    assert ask(clusteran, data, "SELECT transit_ms, transit_mb, bandwidth FROM comm_bandwidth") == (["1.5,,"], "")


def test_text_after_a_summary_is_told(clusteran, data):
    write_file(data, "communication.json", SUMMARY + "\n" + SUMMARY)
    rows, stderr = ask(clusteran, data, "SELECT elapsed_ms FROM comm_time")
    assert rows == ["2.0"] and f"follows its end at byte {len(SUMMARY) + 1}" in stderr


@pytest.mark.parametrize("name, text, table", [("communication.json", SUMMARY.lower(), "comm_time"),
                                               ("communication_matrix.json", SUMMARY, "comm_link")])
def test_a_summary_with_other_keys_is_refused(clusteran, data, name, text, table):
    write_file(data, name, text)
    assert f"{name}: 1 operator left out" in ask(clusteran, data, f"SELECT * FROM {table}", status=1)[1]


def test_what_a_conversion_did_to_a_trace_is_told(clusteran, data):
    rank = KinetoRank(0)
    rank.kernel("gemm", 100, 140)
    rank.events += [{**rank.events[0], "ph": phase, "ts": time} for phase, time in [("B", 200), ("E", 210)]]
    rank.header["baseTimeNanoseconds"] = "today"
    rank.write(data)
    for name in ("rank0.pt.trace.json.zst", "rank1.pt.trace.json.zst", "samples.json.xz"):
        (data / name).write_text("x")
    rows, stderr = ask(clusteran, data, "SELECT count(*) FROM kernel")
    assert rows == ["1"] and "1 kernel left out" in stderr and "baseTimeNanoseconds is not a time" in stderr
    assert "rank1.pt.trace.json.zst: of compressed files only gzip" in stderr and stderr.count("\n") == 3


def test_tasks_of_the_type_other_are_kernels_by_their_names(clusteran, data):
    names = ["aclnnMm_MatMulCommon_MatMulV2", "Conv2D1", "MEMCPY_ASYNC", "EVENT_WAIT", "Notify Wait"]
    write_rank(data, [span(name, NPU, 2, 100 + 50 * at, 40, args={"Task Type": "Other"})
                      for at, name in enumerate(names)])
    assert clusteran.query(data, "SELECT name, kind FROM kernel") == [
        (names[0], "compute"), (names[1], "compute"), (names[2], "memory")]


def test_without_a_recorded_launch_an_arrow_tells_the_call(clusteran, data):
    def call(name, thread, start, duration):
        return span(f"AscendCL@{name}", HOST, thread, start, duration, args={"level": "acl"})
    write_rank(data, [call("aclrtSynchronizeDevice", 8, 5, 200), call("aclopCompileAndExecute", 9, 10, 85),
                      call("opCompile", 9, 12, 10), *arrow(90, NPU, 2, "HostToDevice"), task("gemm", NPU, 2)])
    sql = "SELECT c.name FROM kernel k JOIN runtime_call c ON c.id = k.launch"
    assert clusteran.query(data, sql) == [("aclopCompileAndExecute",)]
