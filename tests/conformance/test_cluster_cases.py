"""Every reference case, through the reference's own comparison tool."""
import csv
import subprocess
import sys
from pathlib import Path

import pytest

from program import BINARY
from reference import EXPECTED, REFERENCE

DEVIATIONS = Path(__file__).with_name("deviations.tsv")


def modes_with_cases():
    with open(EXPECTED / "cluster" / "cases.tsv", newline="") as file:
        return sorted({case["case"].split(".")[1] for case in csv.DictReader(file, delimiter="\t")})


@pytest.mark.parametrize("mode", modes_with_cases())
def test_matches_msprof_analyze(mode):
    run = subprocess.run([sys.executable, REFERENCE / "tools" / "conform", "--bin", BINARY, "--deviations", DEVIATIONS,
                          f"*.{mode}", f"*.{mode}.*"], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
