"""Names from the input stay text in every output at once. test_watch.py has the command of `watch`."""
import contextlib
import csv
import json
import os
import pty
import re
import subprocess
import zipfile
from xml.etree import ElementTree

import openpyxl
import pytest

from kineto import KinetoRank
from program import BINARY
from simulator import simulate

NAMES = {
    "formula": "=cmd|' /C calc'!A0",
    "sql": "'); DROP TABLE InputIssues; --\"",
    "markup": "</script><img src=x onerror=alert(1)><!--]]>",
    "path": "../../escaped/../../x",
    "terminal": "\x1b]0;owned\x07\x1b[2J\x9b31m\r\uffff",
    "format": "%n%s{count}${HOME}`id`\\",
}
CONTROL = "[\x00-\x09\x0b-\x1f\x7f-\x9f]"


@pytest.fixture(params=NAMES.values(), ids=NAMES)
def name(request):
    return request.param


@pytest.fixture
def job(data, name):
    """The name is that of a kernel, an operator, a module, a range, a group and a host."""
    for number in range(4):
        rank = KinetoRank(number, world_size=4, host=name)
        for step in range(4):
            start, length = 1000 * step, 600 if number == 2 else 300
            rank.step(step, start, start + 999)
            rank.op(f"nn.Module: {name}", start + 1, start + 30, category="python_function")
            rank.op(name, start + 2, start + 20, category="user_annotation")
            rank.op(name, start + 3, start + 10)
            rank.kernel(name, start + 10, start + 10 + length, launch=start + 5)
            rank.comm("allreduce", name, range(4), start + 20 + length, start + 900, launch=start + 12, role=name)
        rank.write(data)
    return data


def check_workbook(path):
    with zipfile.ZipFile(path) as book:
        assert all(ElementTree.fromstring(book.read(part)).tag for part in book.namelist())
    cells = [cell for sheet in openpyxl.load_workbook(path) for row in sheet.iter_rows() for cell in row]
    assert not [cell for cell in cells if cell.data_type == "f" and "calc" in cell.value]


def check_file(path, name):
    if path.suffix == ".xlsx":
        check_workbook(path)
    elif path.suffix == ".csv":
        assert not [cell for row in csv.reader(open(path, newline="")) for cell in row if cell.startswith("=")]
    elif path.suffix in (".html", ".svg"):
        assert "<img" not in path.read_text() and "<!--" not in path.read_text()
    elif path.suffix == ".ipynb":
        assert not [cell for cell in json.loads(path.read_text())["cells"] if name in "".join(cell["source"])]
    elif path.suffix == ".json":
        json.loads(path.read_text())


def check_run(clusteran, job, name, *words):
    result = clusteran(*words, "-d", job, "-o", clusteran.output / "below", text=False)
    assert not re.search(CONTROL, (result.stdout + result.stderr).decode())
    assert sorted(job.parent.iterdir()) == [job, clusteran.output] and len(list(job.iterdir())) == 4
    assert [entry.name for entry in clusteran.output.iterdir()] == ["below"]
    files = [path for path in clusteran.output.rglob("*") if path.is_file()]
    assert len(files) > 1
    for path in files:
        assert re.fullmatch(r"[\w ()./-]+", str(path.relative_to(clusteran.output))) and "escaped" not in path.parts
        check_file(path, name)


def test_modes(clusteran, job, name):
    check_run(clusteran, job, name, "-m", "full,timeline,cluster_kernels_analysis",
              "--export_type", "db,text,xlsx,html,notebook")
    result = clusteran.run("compute_op_sum,all,diagnose", job)
    assert result.select("SELECT DISTINCT OpName FROM ComputeOpPerRankStatsByOpName") == [(name,)]
    assert result.select("SELECT hostName FROM HostInfo") == [(name,)] and result.issues() == []
    assert clusteran.query(job, "SELECT DISTINCT name FROM kernel WHERE kind = 'compute'") == [(name,)]


@pytest.mark.parametrize("command", [["compare"], ["advisor", "all"]], ids=lambda words: words[0])
def test_reports(clusteran, job, name, command):
    check_run(clusteran, job, name, *command, "-bp", simulate("kineto"))


def read_to_end(screen):
    text = b""
    with contextlib.suppress(OSError), open(screen, "rb", buffering=0) as file:  # a terminal ends with an error
        while part := file.read(4096):
            text += part
    return text.decode()


@pytest.mark.parametrize("form", ["table", "csv", "json"])
def test_query_and_warnings_on_the_terminal(clusteran, job, form, name):
    (job / f"{name.replace('/', '')}.pt.trace.json").write_text("not a trace")
    screen, terminal = pty.openpty()
    subprocess.run([BINARY, "query", "-d", job, "--format", form, "SELECT DISTINCT name FROM kernel"], check=True,
                   stdout=terminal, stderr=terminal, env={"TERM": "dumb"})
    os.close(terminal)
    shown = read_to_end(screen).replace("\r\n", "\n")
    assert "the file is left out" in shown and "nccl" in shown and not re.search(CONTROL, shown)
