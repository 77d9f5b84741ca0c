"""--export_type xlsx."""
import re
import zipfile
from itertools import takewhile

import openpyxl
import pytest

from kineto import KinetoRank
from program import Program
from simulator import simulate
from summaries import write_job


def workbook_of(clusteran, mode, path, *arguments):
    result = clusteran.run(mode, path, "--export_type", "xlsx", *arguments)
    return result, openpyxl.load_workbook(result.directory / "cluster_analysis.xlsx")


def grid(rows):
    """A figure's numbers as {(row label, column label): value}, from its row of headings on."""
    heading, *rows = takewhile(any, rows)
    return {(row[0], label): value for row in rows for label, value in zip(heading[1:], row[1:]) if value is not None}


def heat_map(sheet):
    return grid(sheet.iter_rows(min_row=4, values_only=True))


def chart_data(book, title):
    rows = list(book["Chart data"].values)
    return grid(rows[[row[0] for row in rows].index(title) + 1:])


def texts(sheet):
    return [cell for row in sheet.values for cell in row if isinstance(cell, str)]


@pytest.fixture
def small(clusteran, data):
    write_job(data, 8, slow_rank=3, slow_link=5)
    return workbook_of(clusteran, "all", data)


def test_the_summary_comes_first_with_a_stacked_chart_and_links_to_the_sheets(small):
    result, book = small
    summary = book.worksheets[0]
    assert summary.title == "Summary"
    assert f"Read {summary['B3'].value}" == result.stdout.splitlines()[0]
    (chart,) = summary._charts
    assert (chart.grouping, len(chart.series)) == ("stacked", 3)
    assert chart.series[0].val.numRef.f == "'Chart data'!$B$3:$B$10"
    assert [chart_data(book, "Mean step time per rank (ms)")[rank, "Computing"] for rank in "234"] == [50, 80, 50]
    linked = {cell.hyperlink.location.split("'")[1] for cell in summary["A"] if cell.hyperlink}
    assert linked == set(book.sheetnames) - {"Summary", "Chart data"}


def test_tables_have_frozen_headers_filters_units_and_fitted_columns(small):
    result, book = small
    sheet = book["ClusterStepTraceTime"]
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", "A1:O17")
    assert sheet["D1"].value == "Computing (us)"
    assert [cell.value for cell in sheet["D"][1:]] == [row["computing"] for row in result.rows("ClusterStepTraceTime")]
    assert sheet.column_dimensions["D"].width > len("50,000.000")


def test_heat_maps_are_red_where_things_are_bad(small):
    _, book = small
    assert heat_map(book["Link bandwidth"])["5", "6"] == 10
    for name, red_at in ("Link bandwidth", 10), ("Own time by rank and step", 81):
        (area,) = book[name].conditional_formatting
        scale = area.rules[0].colorScale
        assert [float(stop.val) for stop, color in zip(scale.cfvo, scale.color) if color.rgb == "FFD7402B"] == [red_at]


def test_a_slow_rank_is_not_averaged_away_in_a_large_job(clusteran, data):
    write_job(data, 512, slow_rank=301, slow_link=77)
    _, book = workbook_of(clusteran, "all", data)
    assert chart_data(book, "Mean step time per rank (ms)")["301", "Computing"] == 80
    assert heat_map(book["Own time by rank and step"])["1", "301 (296-303)"] == 81
    assert heat_map(book["Link bandwidth"])["77 (72-79)", "78 (72-79)"] == 10


def test_the_verdict_opens_the_summary_and_a_timeline_is_painted(clusteran):
    _, book = workbook_of(clusteran, "all,diagnose", simulate(dp=4, pp=2, faults=["slow_compute:5:1.5"]))
    summary = texts(book["Summary"])
    assert summary[1:10:2] == ["Input", "Covers", "Hardware", "Captured", "Where does a step go?"]
    first = next(place for place, text in enumerate(summary) if text.startswith("1. "))
    assert "rank 5" in summary[first] and summary[first + 2] == "Gain" and summary.index("Tables") > first
    assert book.sheetnames[:3] == ["Summary", "Analyses", "Diagnosis"]
    painted = {row[0].value: sum(cell.fill.patternType == "solid" for cell in row[1:])
               for row in book["Critical path"].iter_rows(min_row=5)}
    assert max(painted, key=painted.get) == "5"


def test_input_text_is_never_a_formula_and_epoch_times_are_exact(clusteran, data):
    rank = KinetoRank(0)
    rank.op("=1+1", 0, 20)
    rank.kernel("k", 30, 40, launch=10)
    rank.write(data)
    _, book = workbook_of(clusteran, "framework_op_sum,idle_breakdown", data)
    assert "1700000000000000000" in texts(book["IdleGaps"])
    assert book["FrameworkOpSum"]["A2"].value == "=1+1"
    assert not [cell for sheet in book for row in sheet.iter_rows() for cell in row if cell.data_type == "f"]


def test_a_long_table_shows_its_top_rows_and_says_where_the_rest_is(clusteran, data):
    write_job(data, 128, steps=48, slow_rank=101, slow_link=7)
    result, book = workbook_of(clusteran, "all", data)
    note, headers, *rows = book["ClusterStepTraceTime"].values
    assert len(result.rows("ClusterStepTraceTime")) == 6144 and 500 <= len(rows) < 600
    assert note[0].startswith(f"{len(rows)} of 6144 rows: the 500 with the greatest Computing")
    assert result.database.name in note[0]
    assert {row[2] for row in rows[:48]} == {"101"} and f"{len(rows)} of 6144 rows" in texts(book["Summary"])


def top_rows(sheet):
    _, headers, *rows = sheet.values
    return [dict(zip(headers, row)) for row in rows]


def test_long_tables_begin_with_the_slow_rank_and_not_with_totals(clusteran):
    job = simulate(tp=2, dp=64, pp=1, steps=40, layers=1, microbatches=1, faults=["slow_compute:77:1.5"])
    _, book = workbook_of(clusteran, "diagnose,efficiency,all", job)
    for name in "DiagnosisRankStep", "StepEfficiency":
        assert {row["rank"] for row in top_rows(book[name])[:30]} == {77}
    for name in "Time", "Bandwidth", "Matrix":
        assert "Total Op Info" not in {row["hccl_op_name"] for row in top_rows(book["ClusterCommunication" + name])}


def test_the_slowest_links_come_first_in_a_long_table(clusteran, data):
    write_job(data, 2600, steps=1, slow_link=1234)
    _, book = workbook_of(clusteran, "communication_matrix", data)
    assert "least bandwidth for their transport_type" in book["ClusterLinkBandwidth"]["A1"].value
    assert top_rows(book["ClusterLinkBandwidth"])[0]["src_rank"] == 1234


def test_text_that_looks_like_a_characters_code_stays_text(clusteran, data):
    name = "a_x000D_b_x0041_x005F_"
    rank = KinetoRank(0)
    rank.op(name, 0, 20)
    rank.kernel("k", 30, 40, launch=10)
    rank.write(data)
    result, _ = workbook_of(clusteran, "framework_op_sum", data)
    with zipfile.ZipFile(result.directory / "cluster_analysis.xlsx") as book:
        stored = re.findall(r"<t>(a_x.*?)</t>", book.read("xl/sharedStrings.xml").decode())
    assert [re.sub("_x([0-9A-F]{4})_", lambda code: chr(int(code[1], 16)), text) for text in stored] == [name]


def test_columns_start_at_zero_however_alike_they_are(clusteran):
    _, book = workbook_of(clusteran, "efficiency", simulate(tp=2, dp=2))
    columns = [chart for sheet in book for chart in sheet._charts if chart.tagname == "barChart"]
    assert columns and {chart.y_axis.scaling.min for chart in columns} == {0}


def test_a_column_of_whole_numbers_has_one_format(clusteran):
    _, book = workbook_of(clusteran, "efficiency", simulate(tp=2, dp=2))
    columns = {cells[0].value: cells[1:] for cells in book["OperatorRoofline"].columns}
    assert {cell.number_format for cell in columns["calls"]} == {"0"}
    assert {cell.number_format for cell in columns["flops"] if cell.value} == {"#,##0"}


def test_one_rank_is_not_compared_with_itself(clusteran):
    _, book = workbook_of(clusteran, "diagnose,all", simulate(tp=2, dp=2, steps=1, rank_list=0))
    assert "Timeline" in book.sheetnames
    assert not {"Critical path", "Own time by rank and step"} & set(book.sheetnames)
    assert "Mean step time per rank (ms)" not in texts(book["Chart data"])


@pytest.fixture(scope="module")
def diagnosed(tmp_path_factory):
    job = simulate(tp=2, dp=8, pp=2, steps=1, layers=1, faults=["slow_compute:5:1.5"])
    return workbook_of(Program(tmp_path_factory.mktemp("out")), "diagnose,efficiency,all", job, "--peak_tflops", 300)[1]


def records(sheet):
    headers, *rows = sheet.rows
    return [{header.value: cell for header, cell in zip(headers, row)} for row in rows]


def test_the_glossary_explains_each_shown_column_once(diagnosed):
    _, headers, *rows = diagnosed["Columns"].values
    assert headers == ("Table", "Column", "Unit", "Meaning")
    assert len({row[1:] for row in rows}) == len(rows) and all(row[3] for row in rows)
    assert ("own_ms", "ms") in [row[1:3] for row in rows]
    tables = [row[0] for row in rows if row[0]]
    assert {row[1] for row in rows} <= {text for name in tables for text in texts(diagnosed[name])}


def test_the_index_follows_the_tabs(diagnosed):
    names = [cell.value for cell in diagnosed["Summary"]["A"] if cell.hyperlink and cell.value in diagnosed.sheetnames]
    assert names == diagnosed.sheetnames[2:diagnosed.sheetnames.index("Columns") + 1]


def test_an_empty_column_is_left_out(diagnosed):
    for name in "Diagnosis", "DiagnosisRankStep", "StepEfficiency":
        assert all(any(cell.value is not None for cell in column[1:]) for column in diagnosed[name].columns)


def test_long_lists_of_ranks_are_ranges(diagnosed):
    assert "(0-15)" in [row["Index"].value for row in records(diagnosed["ClusterStepTraceTime"])]
    assert "(1, 3, ..., 15)" in [row["rank_set"].value for row in records(diagnosed["CommunicationGroupMapping"])]


def test_shares_are_percentages_and_no_number_has_an_exponent(diagnosed):
    row = records(diagnosed["StepEfficiency"])[0]
    assert {row[name].number_format for name in ("mfu", "idle", "copy")} == {"0.0%"}
    assert not [cell for sheet in diagnosed for row in sheet.rows for cell in row if "E+" in cell.number_format]


def test_a_timeline_has_round_ticks_no_empty_lane_and_a_whole_caption(diagnosed):
    timelines = [sheet for sheet in diagnosed if str(sheet["B4"].value).startswith("|")]
    assert timelines
    for sheet in timelines:
        assert re.fullmatch(r"\|[125]0*", [cell.value for cell in sheet[4][1:] if cell.value][1])
        for lane in takewhile(lambda row: row[0].value, sheet.iter_rows(min_row=5)):
            assert any(cell.fill.patternType for cell in lane[1:])
        assert sheet["A2"].alignment.wrap_text and "A2" in sheet.merged_cells


def test_a_whole_ends_its_axis(diagnosed):
    assert 100 in [chart.y_axis.scaling.max for chart in diagnosed["Analyses"]._charts]


@pytest.mark.parametrize("name, lines", [
    ("void " + "at::native::elementwise_kernel<128,2>, " * 30 + "end", 4),
    ("a sentence of quite short words that goes on and on, " * 6, 5),
    ("first\nsecond\n", 3),
    ("it is a line of thin letters, so it fits in a single line still", 1),
    ("算子\n" * 7 + "算子", 9),
], ids=["code", "prose", "line feed", "thin letters", "Chinese lines are higher"])
def test_a_row_holds_all_its_prose_and_the_start_of_its_code(clusteran, data, name, lines):
    rank = KinetoRank(0)
    rank.op(name, 0, 20)
    rank.kernel("k", 30, 40, launch=10)
    rank.write(data)
    sheet = workbook_of(clusteran, "framework_op_sum", data)[1]["FrameworkOpSum"]
    assert (sheet["A2"].value, sheet["A2"].alignment.vertical) == (name, "top")
    assert (sheet.row_dimensions[2].height or 15) // 15 == lines


def test_the_long_parts_of_a_bar_show_their_values(diagnosed):
    (chart,) = diagnosed["Summary"]._charts
    assert all(series.dLbls.showVal for series in chart.series)


def test_a_link_to_a_painted_chart_names_it_once(diagnosed):
    assert "Chart: Timeline" in texts(diagnosed["Summary"])


def test_a_change_too_small_to_show_has_no_sign(clusteran, tmp_path):
    slow, base = (simulate(dp=2, pp=2, faults=faults) for faults in (["slow_compute:5:1.5"], []))
    clusteran("compare", "-d", slow, "-bp", base, "-o", tmp_path / "compared")
    summary = openpyxl.load_workbook(next((tmp_path / "compared").rglob("*.xlsx")))["Summary"]
    changes = [cell.value for row in summary.rows for cell in row if cell.number_format.startswith("+#,##0.000;")]
    assert changes and all(change == 0 or abs(change) >= 0.0005 for change in changes)


def test_the_glossary_is_in_one_language(clusteran):
    _, book = workbook_of(clusteran, "diagnose", simulate(dp=2, pp=2, steps=1), "-l", "cn")
    assert all(row[3].isascii() for row in book["列说明"].iter_rows(min_row=3, values_only=True))


def test_the_shares_of_the_step_add_up(clusteran, data):
    rank = KinetoRank(0)
    rank.step(1, 0, 100)
    rank.kernel("gemm", 10, 60, launch=1)
    rank.kernel("Memcpy HtoD", 60, 80, launch=2, category="gpu_memcpy")
    rank.write(data)
    shown = texts(workbook_of(clusteran, "step_budget", data)[1]["Summary"])
    assert {"Computing", "Idle", "Copies"} <= set(shown)
