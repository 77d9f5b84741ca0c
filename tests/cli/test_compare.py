"""clusteran compare: the first sheet, the gate, the command line and bad input."""
import pytest

from ascend import AscendRank
from comparison import Comparison, sheet_rows
from kineto import KinetoRank
from nvtx import NsysExport
from simulator import FORMATS, simulate

STEP = [("aten::linear", "gemm", 400), ("aten::relu", "relu", 100), ("aten::add", "add", 100)]


def gpu_run(path, steps, exchange=0, pause=0, rank=0, world=1, has_markers=True):
    """Each step launches its (operator, kernel, us) in turn, all-reduces, and pauses in the loader."""
    trace, now = KinetoRank(rank, world), 0
    for number, work in enumerate(steps, 1):
        start = now
        for op, kernel, time in work:
            trace.op(op, now + 1, now + 9)
            trace.kernel(kernel, now + 10, now + 10 + time, launch=now + 2)
            now += 10 + time
        if exchange:
            trace.comm("allreduce", "0", list(range(world)), now, now + exchange, launch=now - 5)
        now += exchange
        if pause:
            trace.op("load_batch", now, now + pause, category="user_annotation")
        now += pause + 1
        if has_markers:
            trace.step(number, start, now)
    path.parent.mkdir(exist_ok=True)
    return trace.write(path.parent, path.name)


def summary_rows(found):
    """The first sheet without its empty cells and rows."""
    rows = ([cell for cell in row if cell not in (None, "")] for row in found.book().worksheets[0].values)
    return [row for row in rows if row]


@pytest.fixture
def base(data):
    return gpu_run(data / "base.json", [STEP] * 2)


def test_the_change_is_split_into_parts_and_causes(clusteran, data):
    before = gpu_run(data / "a.json", [STEP + [("aten::neg", "neg", 30)]] * 2, exchange=200, pause=50)
    work = [("aten::linear", "gemm", 700), *STEP[1:], STEP[2], STEP[2], ("aten::gelu", "gelu", 40)]
    found = Comparison(clusteran, before, gpu_run(data / "b.json.gz", [work] * 2, exchange=120, pause=300),
                       env={"COLUMNS": "100"})
    (step,) = found.rows("StepCompare")
    assert (step["base_ms"], step["cmp_ms"]) == pytest.approx((0.921, 1.621))
    assert {name: row["diff_ms"] for name, row in found.by("StepPartCompare", "part").items()} == pytest.approx(
        {"Matmul kernels": 0.3, "Elementwise kernels": 0.04, "Other kernels": 0.17,
         "Communication: moving data": -0.08, "Device idle": 0.27})
    changes = found.rows("StepChanges")
    assert sum(row["diff_ms"] for row in changes) == pytest.approx(0.7)
    assert [(row["name"], row["kind"], row["cause"], round(row["diff_ms"], 6)) for row in changes[:6]] == [
        ("aten::linear", "operator", "slower calls", 0.3), ("load_batch", "host", "slower calls", 0.25),
        ("aten::add", "operator", "more calls", 0.2), ("allreduce", "collective", "faster calls", -0.08),
        ("aten::gelu", "operator", "new", 0.04), ("aten::neg", "operator", "gone", -0.03)]
    assert changes[0]["share"] == pytest.approx(100 * 3 / 7)

    summary = found.book().worksheets[0]
    assert summary.title == "Summary" and len(summary._charts) == 1
    assert "A step takes 1.621 ms against 0.921 ms in the base: 0.700 ms (76.0%) slower." in [
        cell.value for cell in summary["A"][:16]]
    assert ["aten::add", pytest.approx(0.2)] in [
        [cell for cell in row if cell is not None][:2] for row in summary.values]
    assert "aten::gelu" in found.path.with_suffix(".html").read_text()
    assert max(map(len, found.stdout.split("Wrote to")[0].splitlines())) <= 100


def test_no_change_is_said_plainly_and_once(clusteran, data):
    for rank in 0, 1:
        gpu_run(data / "job" / f"{rank}.json", [STEP] * 2, rank=rank, world=2)
    found = Comparison(clusteran, data / "job", data / "job")
    texts = [str(row[0]) for row in summary_rows(found)]
    assert [text for text in texts if "0.631 ms" in text] == ["No change. A step takes 0.631 ms in both runs."]
    assert [text for text in texts if text.endswith("?")] == ["Is it slower than the base run, and why?"]
    assert not found.book()["Summary"]._charts
    assert [subject for subject in found.notes() if "module" in subject.lower()] == ["Module sheets"]


def test_changes_that_cancel_are_all_named_and_have_no_shares(clusteran, data):
    before = gpu_run(data / "a.json", [STEP] * 2, pause=500)
    found = Comparison(clusteran, before, gpu_run(data / "b.json", [[("aten::linear", "gemm", 850), *STEP[1:]]] * 2))
    assert ["The step changed most in Device idle (-0.500 ms); Matmul kernels (+0.450 ms)."] in summary_rows(found)
    assert {row["share"] for table in ("StepPartCompare", "StepChanges") for row in found.rows(table)} == {None}


def test_a_host_call_that_blocks_is_not_called_hidden(clusteran, data):
    for name, start, end in ("a.json", 500, 900), ("b.json", 100, 950):
        trace = KinetoRank(0)
        trace.step(1, 0, end + 10)
        trace.op("aten::to", 0, end)
        trace.kernel("convert", start, end, launch=start - 5)
        trace.write(data, name)
    changes = Comparison(clusteran, data / "a.json", data / "b.json").rows("StepChanges")
    assert [row["cause"] for row in changes if (row["name"], row["kind"]) == ("aten::to", "host")] == ["less idle time"]


def test_a_change_too_small_to_show_has_no_cause(clusteran, data, base):
    after = gpu_run(data / "b.json", [[("aten::linear", "gemm", 400.25), *STEP[1:]]] * 2)
    assert Comparison(clusteran, base, after).by("StepKernelChanges")["gemm"]["cause"] == "unchanged"


def test_on_another_chip_a_new_name_is_not_worse(clusteran, data):
    for chip in "MI300X", "H100":
        trace = KinetoRank(0)
        trace.header["deviceProperties"] = [dict(id=0, name=chip)]
        trace.op("aten::mm", 0, 9)
        trace.kernel(f"gemm_{chip}", 10, 500, launch=2)
        trace.write(data, f"{chip}.json")
    found = Comparison(clusteran, data / "MI300X.json", data / "H100.json")
    assert "The base ran on MI300X and this run on H100" in found.stdout
    assert [row["trend"] for table in ("KernelCompare", "OperatorKernels") for row in found.rows(table)] == [None] * 4


def test_a_collective_that_is_no_longer_hidden(clusteran, data):
    for name, start in ("a.json", 100), ("b.json", 500):
        trace = KinetoRank(0)
        trace.step(1, 0, 20)
        trace.kernel("gemm", 0, 500, launch=1)
        trace.comm("allreduce", "0", [0], start, start + 300, launch=5)
        trace.write(data, name)
    change = Comparison(clusteran, data / "a.json", data / "b.json").rows("StepChanges")[0]
    assert (change["name"], change["cause"], change["diff_ms"]) == ("allreduce", "less hidden", pytest.approx(0.3))


@pytest.mark.parametrize("shift, is_noise", [(20, 1), (300, 0)])
def test_noise_is_the_confidence_interval_of_the_means(clusteran, data, shift, is_noise):
    def steps(extra):
        return [[("aten::linear", "gemm", time + extra)] for time in (350, 400, 450)]

    found = Comparison(clusteran, gpu_run(data / "a.json", steps(0)), gpu_run(data / "b.json", steps(shift)))
    for table in "StepCompare", "StepPartCompare", "StepChanges":
        row = found.rows(table)[0]
        assert (row["noise_ms"], row["within_noise"]) == (pytest.approx(2.776 * 0.05 * (2 / 3) ** 0.5), is_noise)
    assert ("slower calls, within noise" in sum(found.book()["Summary"].values, ())) == is_noise


def test_more_steps_are_no_regression(clusteran, data, base):
    found = Comparison(clusteran, base, gpu_run(data / "long.json", [STEP] * 5), "--fail_above", "0")
    assert "2 steps and the comparison run 5" in found.stderr
    assert found.rows("StepCompare")[0]["diff_ms"] == 0
    linear = found.by("OperatorCompareStatistic")["aten::linear"]
    assert (linear["diff"], linear["step_diff"], linear["trend"]) == (pytest.approx(1.2), pytest.approx(0), None)


@pytest.mark.parametrize("allowed, status", [("9.9", 4), ("10.1", 0)])
def test_fail_above(clusteran, data, base, allowed, status):
    slower = gpu_run(data / "slower.json", [STEP] * 2, pause=63.1)
    found = Comparison(clusteran, base, slower, "--fail_above", allowed, "--enable_api_compare", status=status)
    assert ("Regression" in found.stdout) == bool(status)
    Comparison(clusteran, slower, base, "--fail_above", allowed)


def test_a_step_narrows_every_sheet(clusteran, data):
    run = gpu_run(data / "a.json", [STEP, [("aten::linear", "gemm", 900)]], exchange=50)
    found = Comparison(clusteran, run, run, "--base_step", 1, "--comparison_step", 2)
    overall = found.by("OverallMetrics")
    assert (overall["Computing Time"]["base_ms"], overall["Computing Time"]["cmp_ms"]) == pytest.approx((0.6, 0.9))
    assert (overall["E2E Time"]["base_ms"], overall["E2E Time"]["cmp_ms"]) == pytest.approx((0.67, 0.95))
    for table, name in [("ApiCompare", "aten::relu"), ("KernelCompare", "relu"),
                        ("OperatorCompareStatistic", "aten::relu")]:
        assert (found.by(table)[name]["base_calls"], found.by(table)[name]["cmp_calls"] or 0) == (1, 0)
    assert [row["base_calls"] for row in found.rows("CommunicationCompare")] == [1]
    assert found.rows("StepCompare")[0]["diff_ms"] == pytest.approx(0.28)


LAYER = [(f"aten::op{i}", f"kernel{i}", 90) for i in range(5)]


def test_captures_of_equal_length_are_compared_by_their_inferred_steps(clusteran, data):
    before = gpu_run(data / "a.json", [LAYER] * 20, has_markers=False)
    after = gpu_run(data / "b.json", [[(op, kernel, 115) for op, kernel, _ in LAYER]] * 16, has_markers=False)
    assert Comparison(clusteran, before, after).rows("StepCompare")[0]["change"] == pytest.approx(25, abs=0.2)


def test_more_inferred_steps_are_no_regression(clusteran, data):
    before, after = (gpu_run(data / f"{count}.json", [LAYER] * count, has_markers=False) for count in (10, 20))
    found = Comparison(clusteran, before, after, "--fail_above", 1)
    assert "In both runs, steps are inferred" in found.notes()["Steps"]


def test_the_devices_of_one_file_are_averaged(clusteran, data):
    for name, times in ("a", (400, 400)), ("b", (400, 1000)):
        export = NsysExport()
        for device, time in enumerate(times):
            export.kernel("gemm", 0, 10, 10 + time, device)
        (data / name).mkdir()
        export.write(data / name)
    computing = Comparison(clusteran, data / "a", data / "b").by("OverallMetrics")["Computing Time"]
    assert (computing["base_ms"], computing["cmp_ms"]) == pytest.approx((0.4, 0.7))


def test_without_a_device_the_operators_are_the_work(clusteran, data):
    for name, time in ("a.json", 100), ("b.json", 300):
        trace = KinetoRank(0)
        trace.step(1, 0, time + 20)
        trace.op("aten::mm", 10, 10 + time)
        trace.write(data, name)
    found = Comparison(clusteran, data / "a.json", data / "b.json")
    assert found.by("StepPartCompare", "part")["Matmul kernels"]["diff_ms"] == pytest.approx(0.2)
    assert "neither run has kernels" in found.notes()["OverallMetrics"]


@pytest.mark.parametrize("format", FORMATS)
def test_a_cluster_names_its_slow_rank(clusteran, format):
    layout = dict(tp=2, pp=1, dp=2)
    healthy, slow = simulate("db", **layout), simulate(format, faults=["slow_compute:3:1.5"], **layout)
    found = Comparison(clusteran, healthy, slow, "--jobs", 1)
    (step,) = found.rows("StepCompare")
    assert (step["base_ms"], step["cmp_ms"]) == pytest.approx(
        (healthy.truth["step_us"] / 1000, slow.truth["step_us"] / 1000), rel=0.02)
    for table in "StepPartCompare", "StepChanges":
        assert sum(row["cmp_ms"] for row in found.rows(table)) == pytest.approx(step["cmp_ms"])
    assert found.rows("RankCompare")[0]["rank"] == 3
    assert 0 < found.stdout.index("The cause is rank 3, whose computing") < found.stdout.index("The step changed most")
    operators = found.rows("OperatorCompareStatistic")
    assert sum(row["cmp_ms"] for row in operators) / sum(row["base_ms"] for row in operators) == pytest.approx(1.5, 0.1)
    parallel = Comparison(clusteran, healthy, slow, "--jobs", 3)
    assert parallel.path.read_bytes() == found.path.read_bytes()


def test_a_slow_rank_and_its_own_kernels_come_first(clusteran):
    layout = dict(tp=2, pp=1, dp=2)
    rows = summary_rows(Comparison(clusteran, simulate("db", **layout),
                                   simulate("db", faults=["slow_compute:3:1.5"], **layout)))
    ranks, kernels, parts = (rows.index([title]) for title in (
        "Which ranks' own work changed most?", "Which kernels changed most on rank 3?", "Where is the change?"))
    assert ranks < kernels < parts and rows[ranks + 3][0] == 3
    _, change, before, *_ = rows[kernels + 3]
    assert change / before == pytest.approx(0.5, abs=0.1)


def test_one_rank_against_a_cluster(clusteran, data):
    alone = gpu_run(data / "alone.json", [STEP] * 2)
    for rank, time in enumerate([500, 700]):
        gpu_run(data / "job" / f"{rank}.json", [[("aten::linear", "gemm", time)]] * 2, rank=rank, world=2)
    for found, one, many in [(Comparison(clusteran, alone, data / "job"), "base", "cmp"),
                             (Comparison(clusteran, data / "job", alone), "cmp", "base")]:
        gemm, linear = found.by("KernelCompare")["gemm"], found.by("OperatorCompareStatistic")["aten::linear"]
        assert (gemm[f"{one}_us"], gemm[f"{many}_us"], gemm[f"{many}_max_us"]) == (800, 1200, 700)
        assert (linear[f"{one}_ms"], linear[f"{many}_ms"]) == (0.8, 1.0)


def test_ranks_with_only_summaries_do_not_dilute_the_others(clusteran, data):
    for number in 1, 2:
        rank = AscendRank(number)
        if number == 1:
            rank.summaries["StepTraceTime"].append(dict(deviceId=1, step="1", computing=600, free=400,
                                                        communication_not_overlapped=0))
        else:
            rank.step(1, 0, 1000)
            rank.op("aten::mm", 0, 50, [rank.kernel("MatMul", 100, 900, launch=5)])
        rank.write(data / "job")
    found = Comparison(clusteran, data / "job", data / "job")
    assert {name: row["cmp_ms"] for name, row in found.by("StepPartCompare", "part").items()} == pytest.approx(
        {"Computing": 0.7, "Device idle": 0.3})
    for table, name in [("OverallMetrics", "Computing Time"), ("OperatorCompareStatistic", "aten::mm")]:
        assert found.by(table)[name]["cmp_ms"] == pytest.approx(0.8)
    assert found.rows("StepChanges")[0]["cmp_ms"] == pytest.approx(0.8)
    assert found.by("KernelCompare")["MatMul"]["cmp_calls"] == 1
    assert "only the profiler's summaries, for rank 1." in found.notes()["Ranks"]


def test_ranks_are_compared_over_the_steps_that_all_hold(clusteran, data):
    slow = [("aten::linear", "gemm", 4000), *STEP[1:]]
    for rank, steps in enumerate([[STEP, STEP, slow], [STEP, STEP], [STEP, STEP]]):
        gpu_run(data / "a" / f"{rank}.json", [STEP] * 3, rank=rank, world=3)
        gpu_run(data / "b" / f"{rank}.json", steps, rank=rank, world=3)
    assert [row["diff_ms"] for row in Comparison(clusteran, data / "a", data / "b").rows("RankCompare")] == [0] * 3


def test_unrelated_models_compare_with_a_warning(clusteran, data, base):
    other = gpu_run(data / "other.json", [[("aten::conv2d", "conv2d", 80)] * 3] * 2)
    assert "little matched" in Comparison(clusteran, base, other).stderr
    assert Comparison(clusteran, base, base).stderr == ""


def test_sheets_without_facts_are_left_out_with_a_note(clusteran, data, base):
    rank = AscendRank(0)
    rank.kernel("MatMul", 0, 100)
    found = Comparison(clusteran, base, rank.write(data))
    assert found.book().sheetnames == ["Summary", "OverallMetrics", "StepChanges", "Columns", "Chart data"]
    assert "the comparison run has no host calls" in found.notes()["ApiCompare"]
    assert "profile_memory" in Comparison(clusteran, base, base).notes()["Memory sheets"]
    (line,) = [row[0] for row in summary_rows(found) if "no host calls" in str(row[0])]
    assert line.startswith("ApiCompare; Operator, module and memory sheets: Left out")


@pytest.mark.parametrize("flags, sheets", [
    (["--enable_profiling_compare"], ["OverallMetrics"]),
    (["--enable_api_compare", "--enable_kernel_compare"], ["ApiCompare", "KernelCompare"]),
    (["--enable_kernel_compare", "--use_kernel_type", "--force", "--debug", "--gpu_flow_cat", "x"],
     ["KernelTypeCompare"]),
    (["--enable_operator_compare", "--disable_details"], ["OperatorCompareStatistic", "OperatorKernels"]),
])
def test_switches_choose_the_sheets(clusteran, base, flags, sheets):
    found = Comparison(clusteran, base, base, *flags)
    assert found.book().sheetnames == ["Summary", *sheets, "StepChanges", "StepKernelChanges", "Columns"]
    assert bool(found.terminal()) == (sheets == ["OverallMetrics"])


def test_sheets_are_sorted_tinted_and_keep_text_as_text(clusteran, data, base):
    work = [("aten::linear", "gemm", 400.2), ("aten::relu", "relu", 50), ("aten::add", "add", 400), ("x", "=1+1", 9)]
    sheet = Comparison(clusteran, base, gpu_run(data / "b.json", [work] * 2)).book()["KernelCompare"]
    rows = sheet_rows(sheet)
    assert [(row["Kernel"], row["Order Id"], row["Trend"]) for row in rows] == [
        ("add", 3, "worse"), ("relu", 2, "better"), ("=1+1", 4, "worse"), ("gemm", 1, None)]
    assert rows[2]["Diff Total Ratio"] == "INF" and sheet["B6"].data_type == "s"
    assert len({sheet.cell(row, sheet.max_column).fill.fgColor.rgb for row in (4, 5, 7)}) == 3
    assert sheet.freeze_panes == "C4" and sheet.auto_filter.ref
    assert [sheet[cell].value for cell in ("D1", "D2")] == [f"Base Profiling: {base}", "Total of 2 steps"]
    assert "blue (better) mark a change of at least 2.0% and 0.000631 ms per step" in sheet["N1"].value


def test_the_index_has_the_order_of_the_sheets(clusteran, base):
    found = Comparison(clusteran, base, base)
    names = found.book().sheetnames
    listed = [row[0] for row in summary_rows(found) if row[0] in names]
    assert len(listed) > 5 and listed == [name for name in names if name in listed]


def test_the_chinese_workbook_translates_our_words_and_the_database_keeps_them(clusteran, data, base):
    work = [*STEP[1:], ("step", "gemm", 900)]
    found = Comparison(clusteran, base, gpu_run(data / "b.json", [work] * 2), "-l", "cn")
    shown = {cell for sheet in found.book() for row in sheet.values for cell in row}
    assert {"劣化", "新增", "Python 及其他 host 代码"} <= shown
    assert not {"worse", "new", "Python and other host code"} & shown
    assert found.by("StepChanges")["step"]["cause"] == "new" and found.by("KernelCompare")["gemm"]["trend"] == "worse"


def test_export_type_chooses_the_other_files(clusteran, base):
    Comparison(clusteran, base, base, "--export_type", "xlsx")
    assert [path.suffix for path in clusteran.output.iterdir()] == [".xlsx"]


@pytest.mark.parametrize("side", ["-d", "-bp"])
@pytest.mark.parametrize("content", [None, "not a trace", '{"traceEvents": []}'])
def test_an_unreadable_side_fails_and_is_named(clusteran, data, base, side, content):
    if content:
        (data / "bad.json").write_text(content)
    paths = {"-d": base, "-bp": base, side: data / "bad.json"}
    result = clusteran("compare", "-d", paths["-d"], "-bp", paths["-bp"], "-o", clusteran.output, status=1)
    error = result.stderr.splitlines()[-1]
    assert "bad.json" in error and ("baseline" in error or "base run" in error) == (side == "-bp")
    assert not list(clusteran.output.glob("*"))


def test_an_unknown_step_lists_the_known_ones(clusteran, base):
    result = clusteran("compare", "-d", base, "-bp", base, "-o", clusteran.output, "--base_step", 1,
                       "--comparison_step", 9, status=1)
    assert "steps 1-2" in result.stderr


@pytest.mark.parametrize("flags", [["--base_step", "1"], ["--base_step", "-1", "--comparison_step", "1"],
                                   ["--max_kernel_num", "3"], ["--fail_above", "-1"], ["--fail_above", "x"],
                                   ["--op_name_map", "{'a': 1}"], ["--op_name_map", "{'a': 'b"],
                                   ["--op_name_map", "{'a': 'b' 'c': 'd'}"], ["--op_name_map", "{} x"]])
def test_usage_errors(clusteran, base, flags):
    assert flags[0] in clusteran("compare", "-d", base, "-bp", base, "-o", clusteran.output, *flags, status=2).stderr
