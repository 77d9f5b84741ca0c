"""Traces that other tools reordered or saved again, and events that begin in the same nanosecond."""
import json

import pytest

from kineto import EPOCH_US, KinetoRank

HOST, NPU, HCCL, OTHER_NPU = 1, 2, 3, 4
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


def write_rank(parent, events, table=None):
    output = parent / "node_1_20240101100000000_ascend_pt" / "ASCEND_PROFILER_OUTPUT"
    output.mkdir(parents=True)
    (output.parent / "profiler_info_0.json").write_text("{}")
    (output / "trace_view.json").write_text(json.dumps(events))
    if table:
        (output / "kernel_details.csv").write_text("Name,Accelerator Core,Stream ID,Start Time(us),Duration(us)\n" + table)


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
