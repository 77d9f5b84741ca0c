"""The printed summaries: unknown is not zero, shares are possible, and figures say what they cover."""
import zipfile

from ascend_summaries import SummaryRank
from kineto import KinetoRank
from simulator import simulate
from summaries import write_job


def line(result, start):
    """The words that follow `start` on its line."""
    return next(text.strip()[len(start):].split() for text in result.stdout.splitlines()
                if text.strip().startswith(start))


def reducing(data, durations, steps=(1,)):
    """Rank r spends durations[r] us in one allreduce in each step of 10 ms."""
    for number, duration in enumerate(durations):
        rank = KinetoRank(number, len(durations))
        for step in steps:
            start = step * 10_000
            rank.step(step, start, start + 10_000)
            rank.comm("allreduce", "0", range(len(durations)), start + 100, start + 100 + duration, launch=start + 5)
        rank.write(data)
    return data


def host_ahead(directory, kernel_us, step=1):
    directory.mkdir(exist_ok=True)
    rank = KinetoRank(0)
    rank.step(step, 0, 1000)
    rank.kernel("gemm", 100, 100 + kernel_us, launch=5)
    rank.write(directory)
    return directory


def test_a_rank_without_operators_has_no_wait_in_the_table(clusteran, data):
    for number, duration in enumerate((1000, 3000, None)):
        rank = SummaryRank(number).step_time(1, 100.0)
        if duration is None:
            rank.write_as("db", data)
            continue
        rank.step(1, 0, 10_000)
        rank.kernel("k", 10, 20, launch=1)
        rank.comm("allReduce", "g", 0, 100, 100 + duration, launch=5)
        rank.write(data)
    result = clusteran.run("cluster_time_summary", data)
    assert result.select("SELECT communicationWaitStageTime FROM ClusterTimeSummary") == [(0,), (2000,), (0,)]
    assert "unknown on rank 2" in result.stderr


def test_a_lone_rank_cannot_tell_waiting_from_moving_data(clusteran, data):
    result = clusteran.run("cluster_time_summary,communication_time_sum", reducing(data, [2000, 1000]),
                           "--rank_list", 0)
    assert line(result, "exposed communication")[0] == "2.00" and "operators' wait" not in result.stdout
    assert "2.00 ms per rank and step. How much of that is moving data is unknown." in result.stdout


def test_operator_time_is_per_step(clusteran, data):
    result = clusteran.run("communication_time_sum", reducing(data, [1000, 3000], steps=(1, 2, 3)))
    assert "2.00 ms per rank and step, of which 1.00 ms (50%) is moving data" in result.stdout


def test_operator_time_adds_up_the_groups(clusteran, data):
    rank = KinetoRank(0, 2)
    rank.comm("allreduce", "0", [0, 1], 100, 1100)
    rank.comm("allreduce", "1", [0, 1], 2000, 4000)
    rank.write(data)
    assert "3.00 ms per rank." in clusteran.run("communication_time_sum", data).stdout


def test_busy_links_without_a_transit_time_give_no_share(clusteran, data):
    rank = SummaryRank(0).step_time(1, 100.0)
    rank.operator("hcom_allReduce__1_0_1", "g", 30.0, transit=0.0, packets={8.0: (2, 20.0)})
    rank.operator("hcom_allReduce__1_1_1", "g", 10.0, transit=4.0, packets={8.0: (1, 4.0)}).write_as("db", data)
    said = clusteran.run("communication_time_sum", data).stdout
    assert "40.0 ms per rank and step. How much" in said and "for 30.0 ms of it" in " ".join(said.split())


def test_the_device_sets_the_pace_when_the_host_runs_ahead(clusteran, data, tmp_path):
    result = clusteran.run("cluster_time_summary", host_ahead(data, 4000))
    assert line(result, "computing")[0] == "4.00" and "msprof-analyze's rules" in result.stdout
    assert result.select("SELECT stepTime FROM ClusterTimeSummary") == [(1000,)]
    result = clusteran.run("cluster_time_compare_summary", data, "--bp", host_ahead(tmp_path / "base", 2000))
    assert "rose: 4.100 ms against 2.100 ms in the baseline (+95.2%)" in result.stdout


def test_a_brief_copy_does_not_explain_a_long_gap_on_a_gpu(clusteran, data):
    rank = KinetoRank(0)
    rank.kernel("a", 10, 20, launch=5)
    rank.kernel("Memcpy HtoD", 100, 110, launch=90, category="gpu_memcpy")
    rank.kernel("b", 2020, 2030, launch=2010)
    rank.kernel("Memcpy HtoD", 2040, 2120, launch=2035, category="gpu_memcpy")
    rank.kernel("c", 2130, 2140, launch=2125)
    rank.write(data)
    assert clusteran.run("free_analysis", data).select("SELECT reason FROM FreeAnalysis") == [
        ("Host: other work for 1900.0 us",), ("Device task running: copies for 80.0 us",)]


def test_variation_between_runs_is_told_from_that_between_cards(clusteran, data):
    for number, durations in enumerate([(10, 170), (30, 190)]):
        rank = KinetoRank(number, 2)
        for i, duration in enumerate(durations):
            rank.kernel("gemm", 1000 * i, 1000 * i + duration)
        rank.write(data)
    result = clusteran.run("cluster_kernels_analysis", data)
    assert "Deviation (ms)" in result.stdout and line(result, "gemm") == ["0.100", "0.093", "1", "+10.0%"]


def test_links_get_a_yes_or_a_no_and_a_heat_map_only_with_a_yes(clusteran, data):
    for slow, answer in (None, "None of 8 links is slow"), (5, "Yes, 1 of 8 links"):
        write_job(data / str(slow), 8, slow_link=slow)
        result = clusteran.run("communication_matrix_sum", data / str(slow), "--export_type", "html")
        assert answer in result.stdout and "not judged: 8 of the 16" in result.stdout
        assert ("Link bandwidth" in (result.directory / "cluster_analysis.html").read_text()) == bool(slow)


def test_a_group_between_hosts_is_not_slow_beside_one_within_a_host(clusteran):
    assert "Yes" not in clusteran.run("communication_matrix_sum", simulate("kineto", dp=8, pp=2)).stdout
    slow = simulate("kineto", dp=8, pp=2, faults=["slow_link:6:4"])
    assert "Yes" in clusteran.run("communication_matrix_sum", slow).stdout


def test_groups_are_counted_by_role_and_one_rank_has_no_extremes(clusteran):
    result = clusteran.run("all", simulate(tp=2, dp=4, pp=2))
    assert line(result, "tp (tensor parallelism)") == ["8", "2"] and "On rank" in result.stdout
    assert "On rank" not in clusteran.run("all", simulate(tp=2, dp=4, pp=2), "--rank_list", 0).stdout


def test_the_time_before_the_first_kernel_is_shown_and_a_lone_rank_has_no_bars(clusteran, data):
    rank = KinetoRank(0)
    rank.step(1, 0, 10_000)
    rank.kernel("gemm", 8000, 10_000, launch=7990)
    rank.write(data)
    result = clusteran.run("all", data, "--export_type", "xlsx")
    assert line(result, "their sum")[0] == "2.00" and line(result, "preparing, not in the sum") == ["8.00", "-"]
    with zipfile.ZipFile(result.directory / "cluster_analysis.xlsx") as book:
        assert not any(b"per rank" in book.read(name) for name in book.namelist() if "charts/" in name)
