"""A run that fails or is interrupted leaves earlier results, and all input, whole."""
import ctypes
import fcntl
import os
import resource
import signal
import subprocess
import time

import pytest

from program import BINARY, ENVIRONMENT, select
from simulator import simulate


def snapshot(directory):
    return {path: path.read_bytes() if path.is_file() else None for path in directory.rglob("*")}


@pytest.fixture
def job():
    return simulate("text", tp=2, pp=2, dp=4, layers=6, microbatches=4)


@pytest.fixture
def earlier(clusteran, job):
    return snapshot(clusteran.run("all", job, "--rank_list", "0").directory)


def with_files_up_to(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize("arguments, words", [
    (["-m", "all"], "cannot write"), (["-m", "all", "--memory_limit", "1M"], "cannot use a temporary file"),
    (["load"], "cluster_trace.db"), (["-m", "communication_time_sum", "--export_type", "xlsx"], "cannot write"),
])
def test_a_full_disk(clusteran, job, earlier, arguments, words):
    result = clusteran(*arguments, "-d", job, "-o", clusteran.output, status=1, preexec_fn=with_files_up_to(150_000))
    assert words in result.stderr and "File too large" in result.stderr and snapshot(result.directory) == earlier


def test_an_output_path_that_cannot_be_a_directory(clusteran, job):
    clusteran.output.write_text("mine")
    assert f"{clusteran.output}: Not a directory" in clusteran.run("all", job, status=1).stderr


def start_endless_run(clusteran, job, tmp_path):
    """Returns once the run has begun to stage its files."""
    (tmp_path / "endless.sql").write_text(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT max(i) FROM n")
    process = subprocess.Popen([BINARY, "-m", "all,endless", "--recipe_path", tmp_path, "-d", job, "-o",
                                clusteran.output],
                               stderr=subprocess.PIPE, text=True,
                               preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    while not list(clusteran.output.glob("*/.clusteran-unfinished")):
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.02)
    return process


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt(clusteran, job, earlier, tmp_path, number):
    process = start_endless_run(clusteran, job, tmp_path)
    process.send_signal(number)
    assert "interrupted" in process.communicate()[1] and process.returncode == -number
    assert snapshot(clusteran.output / "cluster_analysis_output") == earlier


def test_a_kill_leaves_nothing_that_the_next_run_minds(clusteran, job, earlier, tmp_path):
    process = start_endless_run(clusteran, job, tmp_path)
    process.kill()
    process.communicate()
    assert earlier.items() <= snapshot(clusteran.output).items()
    assert snapshot(clusteran.run("all", job, "--rank_list", "0").directory).keys() == earlier.keys()


def test_a_second_run_waits_for_the_first(clusteran, job, earlier):
    directory = clusteran.output / "cluster_analysis_output"
    lock = os.open(directory, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    process = subprocess.Popen([BINARY, "-d", job, "-o", clusteran.output], stdout=subprocess.DEVNULL,
                               stderr=subprocess.PIPE, text=True)
    assert "waiting for another run" in process.stderr.readline() and snapshot(directory) == earlier
    os.close(lock)
    process.communicate()
    assert process.returncode == 0 and snapshot(directory) != earlier


@pytest.mark.parametrize("form", ["db", "text", "kineto"])
def test_inputs_are_left_as_they_are(clusteran, form):
    path = simulate(form, dp=2).path
    before = snapshot(path)
    clusteran.run("full", path)
    clusteran("load", "-d", path, "-o", clusteran.output)
    assert snapshot(path) == before


def start(clusteran, *arguments):
    return subprocess.Popen([BINARY, *arguments, "-o", clusteran.output], stdout=subprocess.DEVNULL,
                            stderr=subprocess.PIPE, text=True, env={**os.environ, **ENVIRONMENT})


def test_a_kill_during_the_export(clusteran, job, earlier):
    process = start(clusteran, "-m", "full", "-d", job, "--export_type", "xlsx,html")
    staged = clusteran.output / "cluster_analysis_output/.clusteran-unfinished/cluster_analysis.db"
    while process.poll() is None and not staged.exists():
        time.sleep(0.001)
    process.kill()
    process.communicate()
    assert process.returncode == -signal.SIGKILL and earlier.items() <= snapshot(clusteran.output).items()


def as_a_user():
    """Takes away root's power to ignore permissions."""
    drop_capability, overrides = 24, (1, 2)
    for capability in overrides:
        ctypes.CDLL(None).prctl(drop_capability, capability, 0, 0, 0)


def test_a_read_only_output(clusteran, job, earlier):
    directory = clusteran.output / "cluster_analysis_output"
    directory.chmod(0o555)
    stderr = clusteran.run("all", job, status=1, preexec_fn=as_a_user).stderr
    directory.chmod(0o755)
    assert f"{directory}: Permission denied; choose another place with -o" in stderr
    assert snapshot(directory) == earlier


def test_links_that_loop_or_lead_nowhere(clusteran, data):
    wanted = clusteran.run("all", simulate("kineto").copy(data)).rows("ClusterStepTraceTime")
    (data / "again").symlink_to(data)
    (data / "rank-9.pt.trace.json").symlink_to("rank-9.pt.trace.json")
    result = clusteran.run("all", data)
    assert result.rows("ClusterStepTraceTime") == wanted
    assert "rank-9.pt.trace.json: cannot be read: Too many levels of symbolic links" in result.stderr


@pytest.mark.parametrize("form, pattern", [("kineto", "rank-3.*"), ("db", "*/*/ascend_pytorch_profiler_3.db"),
                                           ("text", "*709560*/*/kernel_details.csv")])
def test_a_file_that_vanishes_once_it_is_found(clusteran, data, form, pattern):
    (victim,) = simulate(form).copy(data).path.glob(pattern)
    directory = clusteran.output / "cluster_analysis_output"
    directory.mkdir(parents=True)
    lock = os.open(directory, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    process = start(clusteran, "-m", "compute_op_sum", "-d", data)
    assert "waiting for another run" in process.stderr.readline()
    victim.unlink()
    os.close(lock)
    assert f"{victim}: cannot be read: No such file" in process.communicate()[1] and process.returncode == 0
    ranks = select(directory / "cluster_analysis.db", "SELECT DISTINCT Rank FROM ComputeOpPerRankStatsByOpType")
    assert {rank for (rank,) in ranks} >= {0, 1, 2, 4, 5, 6, 7}
