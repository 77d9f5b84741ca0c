"""clusteran watch, live and on finished output."""
import json
import os
import random
import signal
import subprocess
import time

import pytest

import msmonitor
from ascend import EPOCH_NS, AscendRank
from program import BINARY, ENVIRONMENT, ROOT

SECOND = 10**9
STOP = {"kind": "rank_device_map", "rank": 0, "device": [0]}


def job(windows, kernels=lambda window: 1, collectives=lambda window: 1, steps=lambda window: 6, first=0):
    """Windows of 1 s; the functions give each one's factors, and its number of steps."""
    records = []
    for window in range(first, windows):
        for step in range(steps(window)):
            start = window * SECOND + step * SECOND // steps(window)
            records += [msmonitor.kernel("MatMul", start, round(10**7 * kernels(window))),
                        msmonitor.collective(start + 3 * 10**7, round(10**7 * collectives(window)))]
    return records


def noisy_job(seed, slow_from=None):
    """One name has three shapes in a changing mix; durations jitter, and one call in 200 stalls."""
    generator, records = random.Random(seed), []
    for window in range(16):
        factor = 1.3 if slow_from is not None and window >= slow_from else 1
        for step in range(20):
            shapes = [("MatMul", 2e5), ("MatMul", 8e5), ("MatMul", generator.choice([4e5, 5e5])), ("Softmax", 1e5)]
            for at, (name, length) in enumerate(shapes):
                length *= generator.lognormvariate(0, 0.08) * (20 if generator.random() < 0.005 else 1)
                records.append(msmonitor.kernel(name, window * SECOND + step * 45 * 10**6 + at * 10**6,
                                                round(length * (factor if name == "MatMul" else 1))))
    return records


def window_of(event):
    return (event["window_start_ns"] - msmonitor.EPOCH) // SECOND


def parse(text):
    return [json.loads(line) for line in text.splitlines()]


def slowdowns(events):
    return [(window_of(event), event["cause"], event["ranks"]) for event in events if event["event"] == "slowdown"]


@pytest.fixture
def replay(clusteran, data):
    words = ["watch", "-d", data, "--once", "--window", 1, "--format", "json"]
    return lambda *more: parse(clusteran(*words, *more).stdout)


def alerts(events):
    return [(event["rank"], event["name"], window_of(event)) for event in events
            if event.get("verdict") in ("alert", "crept")]


def test_100_steady_runs_raise_nothing(data, replay):
    for seed in range(100):
        msmonitor.write(data, seed, noisy_job(seed))
    events = replay()
    assert sum(event["ratio"] is not None for event in events if event.get("name") == "MatMul") == 100 * 10
    assert not alerts(events) and not slowdowns(events)


def test_a_slow_down_of_30_percent_is_caught_within_three_windows(data, replay):
    for seed in range(100):
        msmonitor.write(data, seed, noisy_job(1000 + seed, slow_from=11))
    found = alerts(replay("--top", 0))
    assert {rank for rank, _, window in found if window in (12, 13)} == set(range(100))
    assert {name for _, name, _ in found} == {"MatMul"}


def late(factor, since=8, until=99):
    return lambda window: factor if since <= window < until else 1


@pytest.mark.parametrize("ranks, expected", [
    ([dict(collectives=late(2)), dict(kernels=late(1.5)), dict(collectives=late(2))], [(9, "rank", [1])]),
    ([dict(kernels=late(1.5))] * 2, [(9, "all_ranks", [0, 1])]),
    ([dict(collectives=late(2))] * 3, [(9, "network", [0, 1, 2])]),
    ([dict(collectives=late(2)), dict(collectives=late(2)), {}], [(9, "late_rank", [2])]),
    ([dict(steps=lambda window: 6 if window >= 8 else 10)] * 2, [(9, "host", [0, 1])]),
    ([dict(kernels=late(3, until=9)), dict(kernels=late(1.15))], []),
])
def test_blame(data, replay, ranks, expected):
    for rank, faults in enumerate(ranks):
        msmonitor.write(data, rank, job(13, **faults), lines_per_file=50)
    assert slowdowns(replay()) == expected


def test_statistics_of_a_window(clusteran, data, replay):
    marks = [{"kind": "Marker", "name": f"step {at}", "domain": "d", "sourceKind": "Host",
              "startNs": msmonitor.EPOCH + at, "endNs": msmonitor.EPOCH + 100 * at} for at in (9, 10)]
    msmonitor.write(data, 0, marks + job(1))
    assert {event["name"]: (event["calls"], event["sum_ns"], event["max_ns"]) for event in replay()} == {
        "step (d, Host)": (2, 1881, 990), "MatMul": (6, 6 * 10**7, 10**7), "all kernels": (6, 6 * 10**7, 10**7),
        "hcom_allReduce_ (group_name_0, 1024 FP16)": (6, 6 * 10**7, 10**7)}
    result = clusteran("watch", "-d", data, "--once")
    assert ["MatMul", "6", "10000.0", "10000.0", "-"] in [line.split() for line in result.stdout.splitlines()]
    assert "nothing was judged" in result.stderr


def test_creep_and_silence(data, replay):
    msmonitor.write(data, 0, job(40, kernels=lambda window: 1.01**window))
    msmonitor.write(data, 1, job(10))
    msmonitor.write(data, 2, job(10) + [STOP])
    events = replay()
    assert [(rank, name) for rank, name, _ in alerts(events)] == [(0, "MatMul")] and not slowdowns(events)
    assert [event["ranks"] for event in events if event["event"] == "silence"] == [[1]]


def test_damage_is_counted_and_costs_nothing_else(clusteran, data):
    records = job(12, kernels=late(1.5))
    records[60:60] = [msmonitor.kernel("MatMul", 0, 5), msmonitor.kernel("MatMul", 5 * SECOND, 0),
                      msmonitor.kernel("MatMul", 10**17, 5)]
    msmonitor.part_path(data, 0).write_text("garbage\n" + msmonitor.text(records) + '{"kind":"Ker')
    result = clusteran("watch", "-d", data, "--once", "--window", 1)
    assert "12 windows of 1 s from 1 process: 1 slow-down" in result.stdout
    for part in ("after their window had closed: 1", "without sound times: 2", "cut or damaged lines: 2"):
        assert part in result.stderr


def test_the_command_runs_once_for_each_incident(clusteran, data, tmp_path):
    name = "Mat; $(false) 'x'"
    records = job(50, kernels=lambda window: 2 if window >= 10 and window % 10 < 4 else 1)
    msmonitor.write(data, 5, [{**record, "name": name} if record["name"] == "MatMul" else record for record in records])
    script = 'echo "$CLUSTERAN_INCIDENT|$CLUSTERAN_RANKS|$CLUSTERAN_RATIO|$CLUSTERAN_OPERATOR" >>"$0"'
    for options, incidents in ((["--cooldown", 15], [1, 3]), (["--cooldown", 0], [1, 2, 3])):
        log = tmp_path / f"runs{len(incidents)}"
        clusteran("watch", "-d", data, "--once", "--window", 1, *options, "--", "sh", "-c", script, log)
        assert log.read_text().splitlines() == [f"{number}|5|2.000|{name}" for number in incidents]


def test_a_finished_database_is_replayed_like_json_lines(data, replay, tmp_path):
    records, rank = job(20, kernels=lambda window: 2 if window >= 12 else 1), AscendRank(0, device=0)
    for record in records:
        span = [(record[end] - EPOCH_NS) // 1000 for end in ("startNs", "endNs")]
        if record["kind"] == "Kernel":
            rank.kernel("MatMul", *span)
        else:
            rank.comm("allReduce", "group_name_0", 0, *span)
    msmonitor.write(data, 0, records)
    wanted = replay()
    msmonitor.part_path(data, 0).unlink()
    next(rank.write(tmp_path).rglob("*.db")).rename(data / "msmonitor_500_20270115080000000_0.db")
    assert slowdowns(wanted) and slowdowns(replay()) == slowdowns(wanted) and alerts(replay()) == alerts(wanted)


def test_nothing_to_watch(clusteran, data):
    assert "no msMonitor output" in clusteran("watch", "-d", data, "--once", status=1).stderr
    assert "absent" in clusteran("watch", "-d", data / "absent", status=1).stderr


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def live(data, tmp_path):
    """Starts watching. The command leaves the file `ran`, and the events go to `events`."""
    started = []

    def start():
        with open(tmp_path / "events", "w") as events:
            started.append(subprocess.Popen(
                [BINARY, "watch", "-d", data, "--window", "1", "--format", "json", "--", "touch", tmp_path / "ran"],
                stdout=events, stderr=subprocess.PIPE, text=True, env={**os.environ, **ENVIRONMENT}))
        assert "watching" in started[0].stderr.readline()
        return started[0]
    yield start
    for process in started:
        process.kill()
        process.communicate()


def test_live_across_rotation_equals_the_replay(data, tmp_path, live, replay):
    process = live()
    lines = msmonitor.text(job(13, kernels=late(1.5))).splitlines(keepends=True)
    for part, first in enumerate(range(0, len(lines), 40)):
        text = "".join(lines[first:first + 40])
        for piece in (text[:1001], text[1001:]):  # the first ends inside a line
            with open(msmonitor.part_path(data, 0, part), "a") as file:
                file.write(piece)
            time.sleep(0.12)
    wait_for(lambda: (tmp_path / "ran").exists() and '"still_slow"' in (tmp_path / "events").read_text())
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 0 and "warning" not in process.stderr.read()
    events = [event for event in parse((tmp_path / "events").read_text()) if event["event"] != "silence"]
    assert slowdowns(events) == [(9, "rank", [0])] and events == replay()


def test_live_ignores_old_incidents_and_reports_gaps_and_hangs(data, tmp_path, live):
    msmonitor.write(data, 0, job(16, kernels=late(1.5, until=11)))
    process = live()
    assert "already over" in process.stderr.readline()
    msmonitor.part_path(data, 0).unlink()
    msmonitor.part_path(data, 0, 7).write_text(msmonitor.text(job(20, first=18)))
    assert "perhaps some unread" in process.stderr.readline()
    wait_for(lambda: '"silence"' in (tmp_path / "events").read_text())
    assert not (tmp_path / "ran").exists()


DYNO = """#!/bin/sh
shift 2
state=$(cat "$0.state")
reply() { echo "response = {\\"commandStatus\\":\\"$1\\"}"; }
[ "$1" = status ] || echo "$*" >>"$0.calls"
case "$1 ${2-} $state" in
"status  stopping") echo '{"npumonitor":"Running","nputrace":"Idle"}' && echo idle >"$0.state" ;;
"status  tracing") echo '{"npumonitor":"Idle","nputrace":"Running"}' && echo saving >"$0.state" ;;
"status  saving") echo '{"npumonitor":"Idle","nputrace":"Running"}' && echo idle >"$0.state" ;;
"status  idle") echo '{"npumonitor":"Idle","nputrace":"Idle"}' ;;
"npu-monitor --npu-monitor-stop monitoring") reply effective && echo stopping >"$0.state" ;;
"npu-monitor --npu-monitor-start idle") reply effective && echo monitoring >"$0.state" ;;
"nputrace --start-step idle") reply "$TRACE" && [ "$TRACE" = effective ] && echo tracing >"$0.state" ;;
*) reply ineffective ;;
esac
exit 0
"""


@pytest.mark.parametrize("answer", ["effective", "ineffective"])
def test_the_script_that_traces_a_slow_down(clusteran, data, tmp_path, answer):
    (tmp_path / "dyno").write_text(DYNO)
    (tmp_path / "dyno").chmod(0o755)
    (tmp_path / "dyno.state").write_text("monitoring\n")
    msmonitor.write(data, 0, job(12, kernels=late(1.5)))
    result = clusteran("watch", "-d", data, "--once", "--window", 1, "--", ROOT / "examples/trace-on-slowdown.sh",
                       tmp_path, env={"PATH": f"{tmp_path}:{os.environ['PATH']}", "TRACE": answer})
    calls = (tmp_path / "dyno.calls").read_text().splitlines()
    assert [call.split()[1] for call in calls] == ["--npu-monitor-stop", "--start-step", "--npu-monitor-start"]
    assert f"--log-file {data} " in calls[2] and (tmp_path / "dyno.state").read_text() == "monitoring\n"
    assert ("Traced because kernels are slower on rank 0" in result.stdout) == (answer == "effective")
    assert ("dyno refused: nputrace" in result.stderr) == ("exited with status 1" in result.stderr) \
        == (answer == "ineffective")
