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
    mean, heat, links = small.plots.values()
    assert [plot["kind"] for plot in (mean, heat, links)] == ["stacked_bars", "heat", "heat"]
    assert small.sections[-1] == "tables"
    assert {place for place, value in cells(heat).items() if value == 81} == {("1", "11"), ("2", "11")}
    # The links that carried only a few bytes would look far slower than the slow one.
    assert cells(links) == {(str(rank), str((rank + 1) % 16)): 10 if rank == 5 else 100 for rank in range(16)}
    assert "20.0 GB/s" in links["caption"]


def test_a_legend_does_not_contradict_the_unit_of_its_chart(clusteran):
    plot = page_of(clusteran, "cluster_time_summary", simulate(dp=2, pp=2)).plots["Mean step time per rank"]
    assert (plot["unit"], plot["series"]["labels"][0]) == ("ms", "Computation")


@pytest.fixture
def diagnosed(clusteran):
    return page_of(clusteran, "all,diagnose", simulate(dp=4, pp=2, faults=["slow_compute:5:1.5"]))


def test_the_verdict_comes_first_and_its_evidence_next(diagnosed):
    assert diagnosed.sections[:3] == ["overview", "diagnose", "explorer"]
    assert re.search(r'<article class="finding" data-ranks="5"[^>]*><h3>1\. ', diagnosed.text)
    plots = list(diagnosed.plots.values())[:4]
    assert [plot["kind"] for plot in plots] == ["stacked_bars", "heat", "gantt", "gantt"]


def facts_of(page):
    return dict(re.findall(r"<dt>(.*?)</dt>\s*<dd>(.*?)</dd>", page.text.partition("</header>")[0]))


def test_the_page_says_which_job_it_is(diagnosed):
    facts = facts_of(diagnosed)
    assert facts["Covers"].startswith("16 of 16 ranks (0-15), steps 1-4")
    assert re.fullmatch(r"16 × \S.*; 2 hosts", facts["Hardware"]) and re.match(r"20\d\d-", facts["Captured"])


def test_a_part_of_the_step_has_one_colour_in_all_charts(diagnosed):
    colors = {}
    for plot in diagnosed.plots.values():
        labels = plot["colors" if plot["kind"] == "gantt" else "series"]["labels"]
        for label, color in zip(labels, plot["palette"] if plot["kind"] != "heat" else []):
            colors.setdefault(label, set()).add(color)
    assert {"compute", "transfer", "wait"} <= set(colors) and all(len(each) == 1 for each in colors.values())
    assert len({*colors["compute"], *colors["transfer"], *colors["wait"], *colors["idle: other"]}) == 4


@pytest.mark.parametrize("mode", ["all", "all,diagnose"])
def test_links_between_hosts_are_slower_but_not_faulty(clusteran, mode):
    page = page_of(clusteran, mode, simulate(dp=4, pp=2, faults=["slow_link:6:4"]))
    links = page.plots["Link bandwidth"]
    assert "HCCS" in links["caption"] and "RDMA" in links["caption"] and page.text.count("<h3>Link bandwidth") == 1
    assert all("6" in ends for ends, share in cells(links).items() if share < 80) and links["good"] == 100


def test_a_browser_draws_the_critical_path_through_the_slow_rank(diagnosed):
    assert "rank 5\n" in diagnosed.evaluate(POINT + """
        const chain = charts[3], longest = chain.painted[0];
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
    _, heat, links = large.plots.values()
    assert {x for (_, x), value in cells(heat).items() if value == 81} == {"2731 (2730-2731)"}
    assert "greatest" in heat["caption"]
    assert min(cells(links).items(), key=lambda item: item[1]) == (("1234", "1235"), 10)
    table = large.tables["ClusterStepTraceTime"]
    assert table["total"] == 4096 * 40 and "greatest Computing" in table["note"]
    assert table["rows"][0][2:4] == ["2731", 80000]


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
    """) == [None, 0, HOSTILE, [True] * 4]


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
        const [, heat, links] = charts, steps = explorer.overview;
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
    blue, green, darkest = [0x1F, 0x5F, 0xA8], [0x3F, 0xA5, 0x8B], [0xD7, 0x40, 0x2B]
    assert seen == {"column": [blue, green], "cell": darkest, "link": darkest,
                    "tip": ["rank 2731", "compute: 80 ms"], "zoomed": True, "whole": 4096}


# ---- Clicks ----

DRAWER = POINT + """
    const drawer = document.getElementById("drawer");
    const click = (chart, x, y) => ["mousedown", "mouseup"].forEach((type) => fire(chart, type, x, y));
    const shown = () => (drawer.hidden ? null : {
        rank: drawer.querySelector("h2").textContent,
        step: drawer.querySelector("select").selectedOptions[0].textContent,
        budget: [...drawer.querySelectorAll("tr")].map((row) => [...row.cells].map((cell) => cell.textContent)),
        lanes: explorer.chart && explorer.chart.y.axis.labels,
        note: drawer.querySelector(".note")?.textContent ?? null,
    });
"""


def test_a_click_on_a_finding_a_chart_or_a_table_shows_that_rank_and_step(clusteran):
    result = clusteran.run("diagnose,step_budget", simulate(dp=4, pp=2, faults=["slow_compute:5:1.5"]),
                           "--export_type", "html")
    seen = Page(result).evaluate(DRAWER + """
        const seen = {before: shown()};
        document.querySelector(".finding button").click();
        seen.finding = shown();
        const heat = charts[1];
        click(heat, heat.x.pixel(9.5), heat.y.pixel(2.5));
        seen.cell = shown();
        seen.compute = explorer.chart.scene.boxes.filter((box) => box.y0 < 1 && box.color === JOB.parts[0][0])
            .reduce((total, box) => total + box.x1 - box.x0, 0);
        click(explorer.chart, 300, explorer.chart.y.pixel(1.5));
        seen.lane = shown();
        tablesByName.get("StepBudget").dispatchEvent(new Event("toggle"));
        tablesByName.get("StepBudget").querySelectorAll("tbody tr")[5].cells[1].click();
        seen.row = shown();
        dispatchEvent(new KeyboardEvent("keydown", {key: "Escape"}));
        seen.after = shown();
        return seen;
    """)
    assert (seen["before"], seen["after"]) == (None, None)
    assert (seen["finding"]["rank"], seen["finding"]["lanes"][:2]) == ("Rank 5", ["5", "13"])
    assert [(seen[way]["rank"], seen[way]["step"]) for way in ("cell", "lane", "row")] == [
        ("Rank 9", "Step 3"), ("Rank 1", "Step 3"), ("Rank 1", "Step 2")]
    ((step_us, compute_us),) = result.select("SELECT step_us, compute_us FROM StepBudget WHERE rank = 9 AND step = 3")
    budget = dict(zip(*seen["cell"]["budget"][:2]))
    assert [float(budget["Total"]), float(budget["compute"])] == pytest.approx([step_us / 1e3, compute_us / 1e3],
                                                                               abs=0.06)
    assert seen["compute"] == pytest.approx(compute_us / 1e3, rel=0.02)


def test_few_ranks_get_one_bar_each_with_its_time_and_a_click(small):
    assert small.evaluate(DRAWER + """
        const bars = explorer.overview;
        click(bars, bars.x.pixel(20), bars.y.pixel(11.5));
        return [bars.scene.notes.map((note) => note.text), bars.scene.boxes.find((box) => box.y0 > 11).x1,
                document.querySelectorAll("#explorer input, #explorer .row").length, shown().rank];
    """) == [["100.0"] * 16, 80, 0, "Rank 11"]


def test_all_charts_name_and_order_the_parts_of_a_step_alike(diagnosed):
    parts = ["compute", "transfer", "wait", "communication", "copy", "idle: data loader", "idle: garbage collection",
             "idle: host", "idle: other", "unknown"]
    for plot in diagnosed.plots.values():
        if plot["kind"] != "heat":
            labels = plot["colors" if plot["kind"] == "gantt" else "series"]["labels"]
            assert labels == [part for part in parts if part in labels]


def test_a_chart_of_zeros_is_not_drawn(clusteran):
    job = simulate(dp=2, pp=1)
    page = page_of(clusteran, "cluster_time_compare_summary", job, "--bp", job)
    assert page.tables and not [title for title in page.plots if "Change" in title]


def test_the_header_names_a_baselines_other_hardware_and_ranks_with_only_summaries(clusteran, data):
    write_job(data, 2)
    page = page_of(clusteran, "cluster_time_compare_summary,step_budget", simulate(dp=2, pp=1), "--bp", data)
    assert re.fullmatch(r"4 × .* \(baseline: chips not recorded.*\)", facts_of(page)["Hardware"])
    assert facts_of(page)["Missing"] == "in the baseline, the timeline of ranks 0-1 (summaries only)"


def test_ranks_are_grouped_by_stage_and_host(clusteran):
    page = page_of(clusteran, "step_budget", simulate(tp=2, dp=8, pp=2, steps=2, faults=["slow_compute:27:1.5"]))
    assert page.evaluate(DRAWER + """
        const rows = () => [...document.querySelectorAll("#explorer .row")];
        const open = (text) => rows().findLast((row) => row.textContent.includes(text)).click();
        const seen = [rows().map((row) => row.firstChild.firstChild.textContent)];
        for (let level = 0; level < 3; level++) open("Rank 27");
        return [...seen, rows().length, shown().rank];
    """) == [["Stage 0", "Stage 1"], 2 + 2 + 8, "Rank 27"]


def test_the_slow_rank_of_thousands_comes_first_and_any_other_can_be_named(large):
    first, count, other = large.evaluate(DRAWER + """
        const rows = document.querySelectorAll("#explorer .row");
        Object.assign(document.querySelector("#explorer input"), {value: 4000}).dispatchEvent(new Event("change"));
        return [rows[0].textContent, rows.length, shown()];
    """)
    assert "Rank 2731" in first and count <= 16
    assert other["rank"] == "Rank 4000" and "only step summaries" in other["note"]


def test_the_timelines_of_a_step_share_their_axis(diagnosed):
    assert diagnosed.evaluate("return [charts[2].x.low, charts[3].x.low];") == [0, 0]


def test_chinese_captions_have_no_blank_between_sentences(clusteran, data):
    write_job(data, 16, slow_link=5)
    captions = [plot["caption"] for plot in page_of(clusteran, "all", data, "-l", "cn").plots.values()]
    assert any(caption.count("。") > 1 for caption in captions) and not any("。 " in caption for caption in captions)


def test_one_rank_has_its_timeline_and_no_section_on_ranks(clusteran):
    page = page_of(clusteran, "step_budget", simulate(tp=2, dp=2, steps=1, rank_list=0))
    assert "explorer" not in page.sections
    assert page.evaluate(DRAWER + 'document.querySelector("#overview button").click(); return shown().lanes;') == ["0"]
