"""--export_type notebook. Running one is skipped without pandas and matplotlib."""
import importlib.util
import json
import re
import subprocess
import sys

from kineto import KinetoRank
from page import require
from program import ROOT
from simulator import simulate


def drawn_by(directory):
    require(all(map(importlib.util.find_spec, ["pandas", "matplotlib"])), "pandas and matplotlib")
    process = subprocess.run([sys.executable, "-B", ROOT / "tests/support/run_notebook.py"], cwd=directory,
                             capture_output=True, text=True, timeout=240)
    assert process.returncode == 0, process.stderr
    return re.findall(r"^drew: (.*)", process.stdout, re.MULTILINE)


def test_every_table_has_a_notebook_beside_it_that_loads_it(clusteran):
    output = clusteran.run("full", simulate(dp=2, pp=2), "--export_type", "notebook").directory
    notebooks = list(output.rglob("stats.ipynb"))
    assert {"IdleBreakdown", "CommMatrixSum"} < {path.parent.name for path in notebooks}
    for path in notebooks:
        notebook = json.loads(path.read_text())
        code = "\n".join(cell["source"] for cell in notebook["cells"] if cell["cell_type"] == "code")
        compile(code, path, "exec")
        loaded = set(re.findall(r'show\.load\("(.*)"\)', code))
        beside = {csv.name for csv in path.parent.glob("*.csv")}
        assert loaded == beside or path.parent == output and loaded < beside
        summaries = json.loads(path.with_suffix(".json").read_text())
        assert re.findall(r'show\.summary\("(.*)"\)', code) == list(summaries)
        assert notebook["nbformat"] == 4 and path.with_name("cluster_display.py").exists()


def test_a_notebook_draws_box_plots_and_ranks(clusteran):
    output = clusteran.run("compute_op_sum", simulate(dp=2, pp=2), "--export_type", "notebook").directory
    titles = drawn_by(output / "ComputeOpSum")
    assert any(title.startswith("Spread of") for title in titles)
    assert "Sum(Us): mean for each rank" in titles


def test_a_notebook_draws_a_recipes_charts(clusteran):
    output = clusteran.run("all", simulate(dp=2, pp=2), "--export_type", "notebook").directory
    assert [title[:-5] for title in drawn_by(output)[:2]] == ["Mean step time per rank", "Own time by rank and step"]


def test_a_notebook_draws_timelines(clusteran):
    output = clusteran.run("diagnose", simulate(dp=2, pp=2), "--export_type", "notebook").directory
    (notebook,) = output.rglob("stats.ipynb")
    assert "Critical path (ms)" in drawn_by(notebook.parent)


def test_input_text_is_neither_code_nor_a_formula(clusteran, data):
    name = '$\\bad{$"); raise SystemExit(3) #'
    rank = KinetoRank(0)
    rank.op(name, 0, 20)
    rank.kernel("k", 30, 40, launch=10)
    rank.write(data)
    directory = clusteran.run("framework_op_sum", data, "--export_type", "notebook").directory / "FrameworkOpSum"
    assert "SystemExit" not in (directory / "stats.ipynb").read_text()
    assert drawn_by(directory)[0] == "Costliest framework operators (us)"
