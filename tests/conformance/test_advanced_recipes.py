"""The columns that the reference's tool leaves out for these recipes, and their agreement across formats."""
import re
import shutil

import pytest

from program import select
from reference import EXPECTED, capture

NUMBER = re.compile(r"-?\d+\.\d+")


def expected(case, sql, file="cluster_analysis.db"):
    return select(EXPECTED / "cluster" / case / file, sql)


@pytest.mark.parametrize("name", ["ascend-db-level0", "ascend-db-level1", "sim-db-16"])
def test_gap_reasons_differ_only_by_the_rounding_to_256_ns(clusteran, name):
    sql = 'SELECT reason FROM FreeAnalysis ORDER BY rankId, "startTime(us)"'
    ours, theirs = clusteran.run("free_analysis", capture(name)).select(sql), expected(f"{name}.free_analysis", sql)
    assert [NUMBER.sub("#", text) for (text,) in ours] == [NUMBER.sub("#", text) for (text,) in theirs]
    assert list(map(float, NUMBER.findall(str(ours)))) == pytest.approx(
        list(map(float, NUMBER.findall(str(theirs)))), abs=2 * 0.256)


def test_exact_idle_times(clusteran):
    row = clusteran.run("free_analysis", capture("ascend-db-level1")).select("SELECT * FROM FreeAnalysis")[0]
    assert row[4:] == (938.15, 2784.73, "Abnormal CANN layer: long time between two node@launch 2773.12 us")


@pytest.mark.parametrize("name", ["ascend-db-level0", "ascend-db-level1", "sim-db-16", "sim-db-moe-8"])
def test_bottlenecks_get_the_same_verdict(clusteran, name):
    """The words after it differ: msprof-analyze aligns from the end of the capture, not from the operator."""
    sql = "SELECT communicationOp, substr(reason, 1, instr(reason, ']')) FROM CommunicationBottleneck ORDER BY 1"
    assert clusteran.run("communication_bottleneck", capture(name)).select(sql) == expected(
        f"{name}.communication_bottleneck", sql)


@pytest.mark.parametrize("table", ["OperatorMFU", "ModuleMFU"])
def test_ranges_of_one_kernel_get_the_same_mfu(clusteran, table):
    sql = f"SELECT * FROM {table}"
    assert sorted(clusteran.run("operator_mfu", capture("sim-db-moe-8")).select(sql)) == sorted(
        expected("sim-db-moe-8.operator_mfu", sql))


def test_api_statistic_counts_calls(clusteran, data):
    shutil.copytree(capture("ascend-db-level1"), data, copy_function=shutil.copyfile, dirs_exist_ok=True)
    output = data / "rank0_ascend_pt" / "ASCEND_PROFILER_OUTPUT"
    output.chmod(0o755)
    clusteran.run("export_summary", data, "--rank_list", 0)
    assert "\nlaunch,3722090,191," in (output / "api_statistic.csv").read_text()
    assert (output / "kernel_details.csv").read_text().splitlines()[2].endswith(",100.602")


def test_text_gets_the_passes_and_pairs_of_the_database(clusteran):
    result = clusteran.run("pp_chart,p2p_pairing", capture("sim-text-16"))
    assert result.select("SELECT name, startNs, endNs, type FROM StepTaskInfo WHERE rankId = 5") == expected(
        "sim-db-16.pp_chart", "SELECT * FROM StepTaskInfo", "rank5.db")
    assert result.select("SELECT opConnectionId FROM P2pPairing WHERE rankId = 5 ORDER BY 1") == expected(
        "sim-db-16.pp_chart", "SELECT opConnectionId FROM COMMUNICATION_OP WHERE opConnectionId NOT NULL ORDER BY 1",
        "rank5.db")


def test_every_send_of_a_gpu_trace_has_one_receive(clusteran):
    assert clusteran.run("p2p_pairing", capture("sim-kineto-16")).select(
        "SELECT DISTINCT count(*), count(DISTINCT rankId) FROM P2pPairing GROUP BY opConnectionId") == [(2, 2)]


def test_frames_give_the_same_modules_in_text_and_database(clusteran):
    sql = "SELECT parentModule, module, opName, opCount FROM ModuleStatistic ORDER BY rankID, 1, 2, 3, 4"
    from_text = clusteran.run("module_statistic", capture("ascend-text-level1")).select(sql)
    assert from_text == clusteran.run("module_statistic", capture("ascend-db-level1")).select(sql)
    assert any(row[1] == "[Backward]Conv2d_0" for row in from_text)
