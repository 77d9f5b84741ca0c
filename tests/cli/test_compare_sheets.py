"""clusteran compare: the sheets that it shares with msprof-analyze."""
import difflib
import random

import pytest

from ascend import MAIN_THREAD, AscendRank, ns
from comparison import Comparison, sheet_rows
from kineto import KinetoRank


def trace_of(path, names, shapes=None):
    trace = KinetoRank(0)
    for at, name in enumerate(names):
        trace.op(name, 100 * at, 100 * at + 50, args=shapes and {"Input Dims": shapes[at]})
        trace.kernel("k", 100 * at + 10, 100 * at + 30, launch=100 * at + 5)
    return trace.write(path.parent, path.name)


def pairs(found):
    return [(row["base_name"], row["cmp_name"]) for row in found.rows("OperatorCompare")]


@pytest.mark.parametrize("seed", range(8))
def test_operators_align_as_by_difflib(clusteran, data, seed):
    chance = random.Random(seed)
    names = [f"aten::{letter}" for letter in "abcdefgh"[:2 + seed]]
    period = chance.choices(names, k=chance.randint(3, 40))
    first, second = ([chance.choice(names) if chance.random() < 0.1 else name for name in (period * 100)[:300]
                      if chance.random() < 0.95] for _ in range(2))
    expected = []
    for kind, i, i_end, j, j_end in difflib.SequenceMatcher(None, first, second, autojunk=False).get_opcodes():
        if kind == "equal":
            expected += zip(first[i:i_end], second[j:j_end])
        else:
            expected += [(name, None) for name in first[i:i_end]] + [(None, name) for name in second[j:j_end]]
    assert pairs(Comparison(clusteran, trace_of(data / "a.json", first), trace_of(data / "b.json", second))) == expected


def test_renames_and_shapes_decide_what_pairs(clusteran, data):
    before = trace_of(data / "a.json", ["aten::mm", "aten::add"], [[[2, 3], [3]], [[4]]])
    rank = AscendRank(0)
    rank.op("npu::mm", 0, 50, [rank.kernel("MatMul", 10, 30, launch=5)], shapes="2,3;\r\n3", dtypes="float;float")
    rank.op("aten::add", 100, 150, shapes="5", dtypes="float")
    after = rank.write(data)
    assert pairs(Comparison(clusteran, before, after)) == [
        ("aten::mm", None), (None, "npu::mm"), ("aten::add", "aten::add")]
    assert pairs(Comparison(clusteran, before, after, "--use_input_shape", "--op_name_map",
                            """{'npu::mm': "aten::mm", }""")) == [
        ("aten::mm", "npu::mm"), ("aten::add", None), (None, "aten::add")]


def test_a_long_name_is_shown_whole(clusteran, data):
    long = "aten::" + "very_long_" * 20
    run = trace_of(data / "a.json", [long, "aten::add"])
    sheet = Comparison(clusteran, run, run).book()["OperatorCompareStatistic"]
    cells = {cell.value: cell for row in sheet.iter_rows(min_row=4) for cell in row}
    width = sheet.column_dimensions[cells[long].column_letter].width
    assert cells[long].alignment.wrap_text and sheet.row_dimensions[cells[long].row].height >= 15 * len(long) / width
    assert sheet.row_dimensions[cells["aten::add"].row].height is None


def test_milliseconds_show_three_decimals(clusteran, data):
    run = trace_of(data / "a.json", ["aten::add"])
    sheet = Comparison(clusteran, run, run).book()["OverallMetrics"]
    assert (sheet["B3"].value, sheet["B4"].number_format) == ("Duration(ms)", "#,##0.000")


def nested(path, wrapper):
    """Five operators of 10 us in a wrapper, which launches 7 us itself."""
    trace = KinetoRank(0)
    trace.op(wrapper, 0, 1000, category="user_annotation")
    for start in range(100, 600, 100):
        trace.op("aten::add", start, start + 100)
        trace.kernel("add", start + 10, start + 20, launch=start + 5)
    trace.op("aten::empty", 700, 710)
    trace.kernel("own", 810, 817, launch=800)
    return trace.write(path.parent, path.name)


def test_wrappers_give_way_without_losing_time(clusteran, data):
    run, renamed = nested(data / "a.json", "forward"), nested(data / "b.json", "fwd")
    assert pairs(Comparison(clusteran, run, run, "--max_kernel_num", 6)) == [("forward", "forward")]
    for found in Comparison(clusteran, run, renamed), Comparison(clusteran, run, run, "--max_kernel_num", 5):
        assert pairs(found)[:5] == [("aten::add", "aten::add")] * 5
        assert sum(row["cmp_us"] for row in found.rows("OperatorCompare")) == 57
        assert found.by("OperatorKernels", "kernel")["add"]["cmp_calls"] == 5


def test_self_time_leaves_out_children(clusteran, data):
    run = nested(data / "a.json", "forward")
    rows = Comparison(clusteran, run, run).by("ApiCompare")
    assert (rows["forward"]["base_self_ms"], rows["aten::add"]["base_self_ms"]) == pytest.approx((0.489, 0.495))


def test_a_long_sheet_keeps_what_changed_most(clusteran, data):
    names = [f"aten::{at % 7}" for at in range(50)]
    after = trace_of(data / "b.json", names + ["aten::late"])
    found = Comparison(clusteran, trace_of(data / "a.json", names), after, "--sheet_rows", 3)
    sheet = found.book()["OperatorCompare"]
    assert [row["Order Id"] for row in sheet_rows(sheet)] == [1, 2, 51] and "3 of 51 rows" in sheet["L1"].value
    assert len(found.rows("OperatorCompare")) == 51


def training(parent, conv_us, has_dropout=False):
    rank, backward = AscendRank(0), MAIN_THREAD + 1
    rank.op("train.py(7): main", 0, 2000, kind="trace")
    rank.op("torch/nn/modules/module.py(1): _call_impl", 5, 900, kind="trace")
    rank.op("tqdm/_monitor.py(60): run", 7, 1900, kind="trace", thread=backward + 2)  # is in no module's stack
    rank.op("nn.Module: Net_0", 10, 800, kind="trace")
    rank.op("nn.Module: Conv2d_3", 20, 200, kind="trace")
    link = rank.new_id()
    rank.op("aten::conv2d", 30, 190, [link])
    rank.op("Conv2D", 40, 50, [rank.kernel("Conv2D", 60, 60 + conv_us, launch=45)])
    if has_dropout:
        rank.op("nn.Module: Dropout_0", 300, 350, kind="trace")
    rank.op("aten::relu", 400, 450, [rank.kernel("Relu", 460, 480, launch=410)])
    rank.op("ConvolutionBackward0", 1000, 1200, [link], thread=backward)
    rank.op("aten::convolution_backward", 1010, 1100, [rank.kernel("Conv2DBackprop", 1100, 1170, launch=1020)],
            thread=backward)
    rank.op("Enqueue", 42, 44, [queue := rank.new_id()], kind="queue")
    rank.op("Dequeue@Conv2D", 405, 420, [queue], kind="queue", thread=backward + 1)
    rank.tables["OP_MEMORY"] += [
        dict(name=rank.string("Conv2D1"), size=conv_us << 20, allocationTime=ns(410), releaseTime=ns(510), deviceId=0),
        dict(name=rank.string("aten::relu"), size=1 << 20, allocationTime=ns(411), releaseTime=None, deviceId=0)]
    return rank.write(parent, f"{conv_us}_ascend_pt")


def test_modules(clusteran, data):
    found = Comparison(clusteran, training(data, 100), training(data, 150, has_dropout=True))
    assert [(row["path"], row["level"], row["cmp_name"], row["base_self"], row["cmp_self"], row["cmp_total"])
            for row in found.rows("ModuleCompare")] == [
        ("/ Net_0", 1, "TOTAL", 20, 20, 170), ("/ Net_0", 1, "aten::relu", 20, 20, None),
        ("/ Net_0/ Conv2d_3", 2, "TOTAL", 100, 150, 150), ("/ Net_0/ Conv2d_3", 2, "aten::conv2d", 100, 150, None),
        ("/ Net_0/ Dropout_0", 2, "TOTAL", 0, 0, 0),
        ("/[ BACKWARD ]/ Net_0/ Conv2d_3", 3, "TOTAL", 70, 70, 70),
        ("/[ BACKWARD ]/ Net_0/ Conv2d_3", 3, "aten::convolution_backward", 70, 70, None)]
    total, conv = found.rows("ModuleCompareStatistic")[:2]
    assert (total["module_class"], total["source"]) == ("nn.Module: Conv2d", "train.py(7): main")
    assert total["cmp_stack"] == "train.py(7): main;\ntorch/nn/modules/module.py(1): _call_impl"
    assert conv["cmp_details"] == "Conv2D, [number: 1], [duration_ms: 0.150]\n"


def test_a_call_stack_raises_its_row_and_details_end_without_an_empty_line(clusteran, data):
    sheet = Comparison(clusteran, training(data, 100), training(data, 150)).book()["ModuleCompareStatistic"]
    total, conv = sheet_rows(sheet)[:2]
    assert total["Base Call Stack"].count("\n") == 1 and 30 <= sheet.row_dimensions[4].height < 45
    assert "select it to read the rest" in sheet["N1"].value
    assert conv["cmp:Kernel Details"] == "Conv2D, [number: 1], [duration_ms: 0.150]"


def test_only_the_figure_that_is_judged_is_tinted(clusteran, data):
    sheet = Comparison(clusteran, training(data, 100), training(data, 150)).book()["ModuleCompare"]
    total, own = (cell.column for cell in sheet[3] if "Time Diff" in cell.value)
    net, conv = ([sheet.cell(row, at).fill.fgColor.rgb.endswith("F6B8A8") for at in (total, own)] for row in (4, 7))
    assert (net, conv) == ([True, False], [False, True])


def test_added_columns_are_left_out_if_empty(clusteran, data):
    run = trace_of(data / "a.json", ["aten::add"])
    book = Comparison(clusteran, run, run).book()
    assert {book[name][3][-1].value for name in ("OverallMetrics", "OperatorCompare", "OperatorKernels")} == {"Trend"}


def test_among_unchanged_operators_the_longest_is_on_top(clusteran, data):
    run = trace_of(data / "a.json", ["aten::add", "aten::mm", "aten::mm"])
    assert Comparison(clusteran, run, run).rows("OperatorCompareStatistic")[0]["name"] == "aten::mm"


def test_e2e_time_is_explained_where_it_contradicts_the_step(clusteran, data):
    for name, start, end in ("a.json", 800, 1000), ("b.json", 400, 900):
        trace = KinetoRank(0)
        trace.step(1, 0, end)
        trace.kernel("gemm", start, end, launch=start - 5)
        trace.write(data, name)
    found = Comparison(clusteran, data / "a.json", data / "b.json")
    assert found.rows("StepCompare")[0]["diff_ms"] < 0 < found.by("OverallMetrics")["E2E Time"]["diff"]
    for text in found.book()["OverallMetrics"]["H1"].value, found.notes()["OverallMetrics"]:
        assert "idle time before" in text


def test_memory_that_cann_allocates_goes_to_the_operator_that_queued_it(clusteran, data):
    rows = Comparison(clusteran, training(data, 100), training(data, 150)).by("MemoryCompareStatistic")
    conv = rows["aten::conv2d"]
    assert (conv["top"], conv["base_mb"], conv["cmp_mb"], conv["base_held_ms"]) == (1, 100, 150, 0.1)
    assert (rows["aten::relu"]["base_mb"], rows["aten::relu"]["base_held_ms"]) == (1, 0)


def test_kernel_classes(clusteran, data):
    rank = AscendRank(0)
    kernels = [("PagedAttention", "MIX_AIC"), ("aclnnInplaceCopy_TensorMove", "AI_VECTOR_CORE"),
               ("FlashAttentionScoreGrad", "MIX_AIC"), ("Conv2D", "AI_CORE"), ("BatchMatMul", "AI_CORE"),
               ("Pool", "AI_CORE"), ("Cast", "AI_VECTOR_CORE"), ("Add", "AI_VECTOR_CORE"),
               ("MatmulAllReduce", "MIX_AIC")]
    for at, (name, core) in enumerate(kernels):
        rank.kernel(name, 100 * at, 100 * at + 10 * (at + 1), core=core)
    rank.task("C_CORE_SQE", 801, 810, stream=9)
    rank.task("C_CORE_SQE", 830, 835, stream=9)
    rank.op("aten::matmul", 900, 950, [rank.kernel("Transpose", 1000, 1005, launch=910, core="AI_VECTOR_CORE")])
    rank.task("MEMCPY_ASYNC", 1010, 1013)
    run = rank.write(data)
    assert [(row["depth"], row["name"], round(row["base_ms"] * 1000)) for row in
            Comparison(clusteran, run, run).rows("OverallMetrics")] == [
        (0, "Computing Time", 455), (1, "MatmulAllReduce", 90), (2, "Communication", 25),
        (1, "Flash Attention (Backward)", 30), (2, "Flash Attention (Backward) (Cube)", 30),
        (1, "Conv (Forward)", 40), (2, "Conv (Forward) (Cube)", 40),
        (1, "Matmul", 55), (2, "Matmul (Cube)", 50), (2, "Matmul (Vector)", 5), (1, "Page Attention", 10),
        (1, "Vector", 150), (2, "Vector (Trans)", 70), (2, "Vector (No Trans)", 80), (1, "Cube", 60),
        (1, "SDMA (Tensor Move)", 20), (0, "Free Time", 558), (1, "SDMA", 3), (1, "Free", 555), (0, "E2E Time", 1013)]


def communicating(parent, name, tasks):
    """Computes until 100 us; tp runs from 50 to 400 us and dp from 350 to 500."""
    rank = AscendRank(0)
    rank.group(f"{name}-tp", "tp", [0, 1])
    rank.kernel("MatMul", 0, 100)
    op = rank.comm("allReduce", f"{name}-tp", 0, 50, 400)
    for task, start, end, plane in tasks:
        rank.transfer(op, task, start, end, 0, 1, plane=plane)
    rank.comm("allGather", f"{name}-dp", 0, 350, 500)
    return rank.write(parent, f"{name}_ascend_pt")


def test_groups_pair_by_role_or_order_and_tasks_by_name(clusteran, data):
    before = communicating(data, "a", [("Notify_Wait", 50, 300, 1), ("Memcpy", 300, 400, 1)])
    after = communicating(data, "b", [("Notify_Wait", 50, 60, 1), ("Notify_Wait", 60, 150, 1), ("Memcpy", 150, 400, 1),
                                      ("RDMASend", 150, 151, 2), ("RDMASend", 151, 152, 2)])
    found = Comparison(clusteran, before, after)
    rows = [(row["name"], round(row["base_ms"] * 1000), round(row["cmp_ms"] * 1000))
            for row in found.rows("OverallMetrics")]
    assert rows[3:-1] == [("Uncovered Communication Time", 400, 400), ("tp: Communication", 300, 300),
                          ("Wait", 200, 50), ("Transmit", 100, 250), ("a-dp", 150, 150),
                          ("Uncovered Communication Overlapped", 50, 50), ("tp & a-dp", 50, 0), ("tp & b-dp", 0, 50)]
    assert [(row["base_name"], row["base_task"], row["cmp_task"], row["cmp_calls"])
            for row in found.rows("CommunicationCompare")] == [
        ("allreduce", None, None, 1), ("|", "Notify_Wait", "Notify_Wait", 2), ("|", "Memcpy", "Memcpy", 1),
        (None, None, "RDMASend", 2), ("allgather", None, None, 1)]
    assert "Wait Time" not in [row[0] for row in found.terminal()]  # that of dp is unknown


def test_nccl_pairs_with_hccl(clusteran, data):
    trace = KinetoRank(0)
    trace.comm("_allgather_base", "0", [0], 10, 85, launch=5)
    row = Comparison(clusteran, trace.write(data), communicating(data, "a", [])).rows("CommunicationCompare")[0]
    assert (row["base_name"], row["cmp_name"], row["ratio"]) == ("allgather", "allgather", 2)
