"""idle_breakdown against HolisticTraceAnalysis, with all steps kept."""
import csv
from collections import defaultdict

from pytest import approx

from reference import EXPECTED, capture

CAUSES = ["host_wait", "kernel_wait", "other"]


def reference_times(trace):
    times = defaultdict(lambda: dict.fromkeys(CAUSES, 0))
    with open(EXPECTED / "hta" / "idle.csv", newline="") as file:
        for row in csv.DictReader(file):
            if (row["trace"], row["steps"]) == (trace, "all"):
                times[int(row["rank"]), int(row["stream"])][row["idle_category"]] = float(row["idle_time"])
    return times


def streams_of(clusteran, trace):
    """{(rank, stream): (kernels, times by cause)}"""
    rows = clusteran.run("idle_breakdown", capture(trace)).select(
        "SELECT rank, stream, sum(kernels), sum(host_wait), sum(kernel_wait), sum(other) "
        "FROM IdleByStream GROUP BY 1, 2")
    return {row[:2]: (row[2], dict(zip(CAUSES, row[3:]))) for row in rows}


def test_whole_microseconds_match_exactly(clusteran):
    streams = streams_of(clusteran, "kineto-2rank")
    assert {key: times for key, (_, times) in streams.items()} == reference_times("kineto-2rank")


def test_fractions_differ_by_the_reference_rounding_only(clusteran):
    streams, expected = streams_of(clusteran, "kineto-nccl"), reference_times("kineto-nccl")
    assert streams.keys() == expected.keys()
    for key, (kernels, times) in streams.items():
        # Rounding starts up and ends down widens each gap by less than 2 us.
        assert all(0 <= expected[key][cause] - times[cause] < 2 * kernels for cause in CAUSES)
    assert streams[0, 7][1] == approx({"host_wait": 540091.317, "kernel_wait": 2150.343, "other": 0}, abs=0.001)
