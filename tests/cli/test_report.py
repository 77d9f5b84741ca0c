"""What the forms of a report share: the terminal, --agent, languages and colours."""
import json
import re
from itertools import combinations

import pytest

from ascend import AscendRank
from program import ROOT
from simulator import simulate

# What the cones of someone without the long or the middle kind see, in linear RGB (Vienot, Brettel and Mollon 1999).
VISIONS = {
    "full": [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
    "protanopia": [[0.11238, 0.88762, 0], [0.11238, 0.88762, 0], [0.00401, -0.00401, 1]],
    "deuteranopia": [[0.29275, 0.70725, 0], [0.29275, 0.70725, 0], [-0.02234, 0.02234, 1]],
}


def slow_job():
    return simulate(tp=2, dp=4, faults=["slow_compute:5:1.4"])


def lab_of(color, vision):
    linear = [((int(color[at:at + 2], 16) / 255 + 0.055) / 1.055) ** 2.4 for at in (0, 2, 4)]
    seen = [max(sum(map(float.__mul__, linear, map(float, row))), 0) for row in vision]
    x, y, z = (sum(map(float.__mul__, seen, row)) ** (1 / 3) for row in (
        [0.4339, 0.3762, 0.1899], [0.2126, 0.7152, 0.0722], [0.0177, 0.1095, 0.8728]))
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


@pytest.mark.parametrize("vision", VISIONS)
def test_the_parts_of_a_step_differ_in_colour_without_red_green_vision(vision):
    colors = re.findall(r'\{"[a-z_|]+",\s+0x(\w{6})\}', (ROOT / "src/report/colors.c").read_text())
    labs = {color: lab_of(color, VISIONS[vision]) for color in colors}
    alike = [(a, b) for a, b in combinations(colors, 2) if sum((i - j) ** 2 for i, j in zip(labs[a], labs[b])) < 15**2]
    assert len(colors) == 10 and alike == []


def test_agent_gets_findings_as_fields(clusteran, tmp_path):
    result = clusteran.run("diagnose", slow_job(), "--agent", env={"MSPROF_ANALYZE_LOG_FILE": str(tmp_path / "log")})
    finding, row = json.loads(result.stdout)["message"]["findings"][0], result.rows("Diagnosis")[0]
    assert (finding["cause"], finding["ranks"], finding["table"]) == ("slow_compute", [5], "DiagnosisRankStep")
    assert (finding["gain_us"], finding["gain_pct"]) == pytest.approx((row["gain_us"], row["gain_pct"]))


def test_chinese_changes_the_words_but_no_figure_and_no_name(clusteran):
    english, chinese = (clusteran.run("all,step_budget", slow_job(), "-l", language) for language in ("en", "cn"))
    assert "有慢链路吗？" in chinese.stdout and "Is any link slow?" in english.stdout
    assert sorted(re.findall(r"\d+\.\d+", chinese.stdout)) == sorted(re.findall(r"\d+\.\d+", english.stdout))
    assert "ClusterStepTraceTime" in chinese.tables()


@pytest.mark.parametrize("language", ["en", "cn"])
def test_the_terminal_keeps_to_its_width(clusteran, language):
    printed = clusteran.run("full", slow_job(), "-l", language, env={"COLUMNS": "100"}).stdout
    lines = re.split("Wrote to|已写入", printed)[0].splitlines()
    assert 90 < max(sum(1 + (letter > "\u2e80") for letter in line) for line in lines) <= 100


def test_full_says_each_cause_once(clusteran, data):
    for number in (0, 1):
        rank = AscendRank(number)
        rank.step(1, 0, 1000)
        if number == 0:
            rank.kernel("MatMul", 10, 500, launch=1)
        rank.write(data)
    result = clusteran.run("full", data)
    (omission,) = [line for line in result.stderr.splitlines() if "no `kernel` rows" in line]
    (note,) = [line for line in result.stderr.splitlines() if "note:" in line]
    assert "compute_op_sum" in omission and "idle_breakdown" in omission and "leave out rank 1" in omission
    assert "hccl_sum" in note and "telemetry" in note and "clusteran inspect" in note
    assert sum(row["kind"] == "rank_skipped" for row in result.rows("InputIssues")) > 2
    assert len(re.findall("A step takes", result.stdout)) == 1


def test_the_page_names_only_modes_that_can_be_asked_for(clusteran):
    page = clusteran.run("all", slow_job(), "--export_type", "html").directory / "cluster_analysis.html"
    modes = set(re.findall(r"Made by -m (\w+)<", page.read_text()))
    assert "all" in modes and modes <= set(clusteran("recipes").stdout.split())


@pytest.mark.parametrize("columns", [40, 47, 60])
def test_the_mfu_is_printed_once_and_no_line_ends_with_an_opening_bracket(clusteran, columns):
    printed = clusteran.run("diagnose,efficiency,all", slow_job(), "--peak_tflops", 300, "-l", "cn",
                            env={"COLUMNS": str(columns)}).stdout
    assert printed.count("MFU：") == 1 and "（\n" not in printed
