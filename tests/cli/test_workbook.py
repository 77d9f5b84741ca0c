"""--export_type xlsx."""
import openpyxl
import pytest

from kineto import KinetoRank
from simulator import simulate
from summaries import write_job


def workbook_of(clusteran, mode, path):
    result = clusteran.run(mode, path, "--export_type", "xlsx")
    return result, openpyxl.load_workbook(result.directory / "cluster_analysis.xlsx")


def grid(sheet):
    """A figure's numbers as {(row label, column label): value}."""
    heading, *rows = sheet.iter_rows(min_row=4, values_only=True)
    return {(row[0], label): value for row in rows for label, value in zip(heading[1:], row[1:]) if value is not None}


@pytest.fixture
def small(clusteran, data):
    write_job(data, 8, slow_rank=3, slow_link=5)
    return workbook_of(clusteran, "all", data)


def test_the_summary_comes_first_with_a_stacked_chart_and_links_to_the_sheets(small):
    result, book = small
    summary = book.worksheets[0]
    assert summary.title == "Summary"
    assert summary["A2"].value == result.stdout.splitlines()[0]
    (chart,) = summary._charts
    assert (chart.grouping, len(chart.series)) == ("stacked", 3)
    assert chart.series[0].val.numRef.f == "'Mean step time per rank'!$B$5:$B$12"
    assert [grid(book["Mean step time per rank"])[rank, "Computing"] for rank in "234"] == [50, 80, 50]
    linked = {cell.hyperlink.location.split("'")[1] for cell in summary["A"] if cell.hyperlink}
    assert linked == set(book.sheetnames) - {"Summary", "Mean step time per rank"}


def test_tables_have_frozen_headers_filters_units_and_fitted_columns(small):
    result, book = small
    sheet = book["ClusterStepTraceTime"]
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", "A1:O17")
    assert sheet["D1"].value == "Computing (us)"
    assert [cell.value for cell in sheet["D"][1:]] == [row["computing"] for row in result.rows("ClusterStepTraceTime")]
    assert sheet.column_dimensions["D"].width > len("50,000.000")


def test_heat_maps_are_red_where_things_are_bad(small):
    _, book = small
    assert grid(book["Link bandwidth"])["5", "6"] == 2
    for name, red_at in ("Link bandwidth", 2), ("Computing by rank and step", 80):
        (area,) = book[name].conditional_formatting
        scale = area.rules[0].colorScale
        assert [float(stop.val) for stop, color in zip(scale.cfvo, scale.color) if color.rgb == "FFF46D43"] == [red_at]


def test_a_slow_rank_is_not_averaged_away_in_a_large_job(clusteran, data):
    write_job(data, 512, slow_rank=301, slow_link=77)
    _, book = workbook_of(clusteran, "all", data)
    assert grid(book["Mean step time per rank"])["301", "Computing"] == 80
    assert grid(book["Computing by rank and step"])["1", "300-303"] == 80
    assert grid(book["Link bandwidth"])["76-79", "76-79"] == 2


def test_the_verdict_opens_the_summary_and_a_timeline_is_painted(clusteran):
    _, book = workbook_of(clusteran, "all,diagnose", simulate(dp=4, pp=2, faults=["slow_compute:5:1.5"]))
    assert any(str(cell.value).startswith("1. slow_compute on rank 5") for cell in book["Summary"]["A"][:10])
    painted = {row[0].value: sum(cell.fill.patternType == "solid" for cell in row[1:])
               for row in book["Chain of blame"].iter_rows(min_row=5)}
    assert max(painted, key=painted.get) == "5"


def test_input_text_is_never_a_formula_and_epoch_times_are_exact(clusteran, data):
    rank = KinetoRank(0)
    rank.op("=1+1", 0, 20)
    rank.kernel("k", 30, 40, launch=10)
    rank.write(data)
    _, book = workbook_of(clusteran, "framework_op_sum,idle_breakdown", data)
    assert book["IdleGaps"]["F2"].value == "1700000000000000000"
    assert book["FrameworkOpSum"]["A2"].value == "=1+1"
    assert not [cell for sheet in book for row in sheet.iter_rows() for cell in row if cell.data_type == "f"]
