"""--export_type html. The tests that need a browser are skipped without one."""
import re

import pytest

from kineto import KinetoRank
from page import Page, cells
from program import Program
from simulator import simulate
from summaries import write_job

HOSTILE = '</script><img src=x onerror="window.owned=1"><!-- & \u2028 \u7b97\u5b50'
POINT = """
    const fire = (chart, type, x, y) => {
        const {left, top} = chart.canvas.getBoundingClientRect();
        chart.canvas.dispatchEvent(new MouseEvent(type, {clientX: left + x, clientY: top + y}));
    };
    const colorAt = (chart, x, y) => [...chart.pen.getImageData(x, y, 1, 1).data.slice(0, 3)];
"""


def page_of(clusteran, mode, path, *arguments):
    return Page(clusteran.run(mode, path, "--export_type", "html", *arguments))


@pytest.fixture
def small(clusteran, data):
    write_job(data, 16, slow_rank=11, slow_link=5)
    return page_of(clusteran, "all", data)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    data = tmp_path_factory.mktemp("large")
    write_job(data, 4096, steps=40, slow_rank=2731, slow_link=1234)
    return page_of(Program(tmp_path_factory.mktemp("out")), "all", data)


@pytest.fixture
def hostile(clusteran, data):
    rank = KinetoRank(0)
    rank.step(1, 0, 100)
    rank.op(HOSTILE, 5, 20)
    rank.kernel(HOSTILE, 30, 40, launch=10)
    rank.write(data)
    return page_of(clusteran, "framework_op_sum,idle_breakdown,launch_sum", data)


def test_the_charts_hold_the_results_in_reading_order(small):
    steps, heat, links = small.plots.values()
    assert [plot["kind"] for plot in (steps, heat, links)] == ["stacked", "heat", "heat"]
    assert small.sections[-1] == "tables"
    assert (steps["unit"], cells(steps)["Computing", "11"], cells(steps)["Computing", "10"]) == ("ms", 80, 50)
    assert {place for place, value in cells(heat).items() if value == 80} == {("1", "11"), ("2", "11")}
    # The links that carried only a few bytes would look far slower than the slow one.
    assert cells(links) == {(str(rank), str((rank + 1) % 16)): 2 if rank == 5 else 20 for rank in range(16)}


def test_a_legend_does_not_contradict_the_unit_of_its_chart(clusteran):
    plot = page_of(clusteran, "cluster_time_summary", simulate(dp=2, pp=2)).plots["Mean step per rank"]
    assert (plot["unit"], plot["series"]["labels"][0]) == ("ms", "Computation")


@pytest.fixture
def diagnosed(clusteran):
    return page_of(clusteran, "all,diagnose", simulate(dp=4, pp=2, faults=["slow_compute:5:1.5"]))


def test_the_verdict_comes_first_and_its_evidence_next(diagnosed):
    assert diagnosed.sections[:3] == ["diagnose", "diagnose-evidence", "cluster_step_trace"]
    assert re.search(r'<p class="heading">1\. slow_compute on rank 5\b', diagnosed.text)
    steps, _, links, pipeline, chain = plots = list(diagnosed.plots.values())[:5]
    assert [plot["kind"] for plot in plots] == ["stacked", "heat", "heat", "gantt", "gantt"]
    for gantt in pipeline, chain:
        assert gantt["colors"]["labels"].index("transfer") == steps["series"]["labels"].index("transfer")
    # The links between hosts are slower, but not faulty.
    assert min(cells(links).values()) - links["bad"] > (links["good"] - links["bad"]) / 4


def test_a_browser_draws_the_chain_of_blame_through_the_slow_rank(diagnosed):
    assert "rank 5\n" in diagnosed.evaluate(POINT + """
        const chain = charts[4], longest = chain.painted[0];
        fire(chain, "mousemove", longest.left + longest.width / 2, longest.top + longest.height / 2);
        return tooltip.textContent;
    """)


def test_the_page_refers_to_nothing_outside_itself(small):
    assert "default-src 'none'" in small.text
    assert re.findall(r"""https?:|src=|url\(|@import|href="[^#]""", small.text) == []


def test_the_page_does_not_depend_on_jobs(small, clusteran, data):
    assert page_of(clusteran, "all", data, "--jobs", 1).text == page_of(clusteran, "all", data, "--jobs", 8).text


def test_a_large_job_fits_and_keeps_its_outliers(large):
    assert large.path.stat().st_size < 10_000_000
    steps, heat, links = large.plots.values()
    assert len(steps["x"]["labels"]) == 4096
    assert {x for (_, x), value in cells(heat).items() if value == 80} == {"2730-2731"}
    assert "greatest" in heat["caption"]
    assert min(cells(links).items(), key=lambda item: item[1]) == (("1234", "1235"), 2)
    table = large.tables["ClusterStepTraceTime"]
    assert table["leading"] < 2731 * 40 and table["total"] == 4096 * 40
    assert max(table["rows"], key=lambda row: row[3])[2:4] == ["2731", 80000]


def test_input_text_is_escaped_and_epoch_times_are_exact(hostile):
    assert "<img" not in hostile.text and "<!--" not in hostile.text
    assert hostile.tables["FrameworkOpSum"]["rows"][0][0] == HOSTILE
    assert hostile.tables["IdleGaps"]["rows"][0][5] == "1700000000000040000"


def test_a_browser_shows_input_text_as_text(hostile):
    assert hostile.evaluate("""
        const details = [...document.querySelectorAll("details")].find((d) => d.textContent.includes("FrameworkOpSum"));
        details.dispatchEvent(new Event("toggle"));
        return [window.owned ?? null, document.images.length, details.querySelector("td").textContent,
                charts.map((chart) => chart.painted.length > 0)];
    """) == [None, 0, HOSTILE, [True, True, True]]


def test_tables_sort_filter_and_turn_pages(small):
    assert small.evaluate("""
        const details = [...document.querySelectorAll("details")].find((d) => d.textContent.includes("StepTraceTime"));
        details.dispatchEvent(new Event("toggle"));
        const ranks = () => [...details.querySelectorAll("tbody tr")].map((row) => row.cells[2].textContent);
        const [, , byIndex, byComputing] = details.querySelectorAll("th");
        const seen = {};
        byComputing.click();
        seen.greatest = ranks().slice(0, 2);
        byIndex.click();
        byIndex.click();
        seen.descending = ranks()[0];
        details.querySelectorAll("button")[1].click();
        seen.secondPage = ranks().length;
        Object.assign(details.querySelector("input"), {value: "80000"}).dispatchEvent(new Event("input"));
        seen.filtered = ranks();
        return seen;
    """) == {"greatest": ["11", "11"], "descending": "15", "secondPage": 7, "filtered": ["11", "11"]}


def test_one_slow_rank_and_link_in_thousands_are_visible_and_can_be_zoomed(large):
    seen = large.evaluate(POINT + """
        const [steps, heat, links] = charts;
        const x = steps.x.pixel(2731.5), y = steps.y.pixel(70);
        const seen = {
            column: [colorAt(steps, x, y), colorAt(steps, x + 20, y)],
            cell: colorAt(heat, heat.x.pixel(2730 / 2) + 1, heat.y.pixel(5) + 2),
            link: colorAt(links, links.x.pixel(1235) + 1, links.y.pixel(1234) + 1),
        };
        fire(steps, "mousemove", x, y);
        seen.tip = tooltip.textContent.split("\\n").slice(0, 2);
        fire(steps, "mousedown", x - 10, y);
        fire(steps, "mouseup", x + 10, y);
        seen.zoomed = steps.x.low < 2731 && 2731 < steps.x.high && steps.x.high - steps.x.low < 100;
        fire(steps, "dblclick", x, y);
        seen.whole = steps.x.high;
        return seen;
    """)
    blue, red, darkest = [0x4E, 0x79, 0xA7], [0xE1, 0x57, 0x59], [165, 0, 38]
    assert seen == {"column": [blue, red], "cell": darkest, "link": darkest,
                    "tip": ["Rank 2731", "Computing: 80 ms"], "zoomed": True, "whole": 4096}
