"""clusteran record, against stand-ins for NVML, npu-smi and nvidia-smi."""
import os
import signal
import subprocess
import time

import pytest

from device_logs import npu_info, npu_numbering
from program import BINARY, ENVIRONMENT, ROOT

NVIDIA_SMI = ("index, name, utilization.gpu [%], memory.used [MiB], power.draw [W]\n"
              "0, Stand-in, 55 %, 1234 MiB, [N/A]\n")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    directory = tmp_path_factory.mktemp("nvml")
    subprocess.run([*os.environ.get("CC", "cc").split(), "-shared", "-fPIC", "-o", directory / "libnvidia-ml.so.1",
                    ROOT / "tests/support/nvml_stand_in.c"], check=True)
    return directory


class Machine:
    """Only the stand-ins can be found on it, even where there are real devices."""

    def __init__(self, clusteran, directory, library):
        self.clusteran, self.directory, self.file = clusteran, directory, directory / "recording.csv"
        self.env = {"PATH": str(directory), "LD_LIBRARY_PATH": str(library), "NVML_STAND_IN": "no_driver"}

    def tool(self, name, script):
        """In the script, $CALL counts the calls from 1."""
        path = self.directory / name
        path.write_text(f'#!/bin/sh\nPATH="{os.environ["PATH"]}"\necho "$LC_ALL $*" >>"$0.calls"\n'
                        f'CALL=$(wc -l <"$0.calls")\n{script}\n')
        path.chmod(0o755)
        return path

    def until_lines(self, count):
        """A command that ends once the recording has so many samples."""
        return ["--", self.tool("job", f'until [ "$(grep -c "^[0-9]" {self.file})" -ge {count} ]; do sleep 0.02; done')]

    def record(self, *arguments, **options):
        return self.clusteran("record", "-o", self.file, "--interval", 20, *arguments, env=self.env, **options)

    def start(self, *arguments, lines=4):
        process = subprocess.Popen([BINARY, "record", "-o", self.file, "--interval", "20", *arguments], text=True,
                                   env={**ENVIRONMENT, **self.env}, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        while process.poll() is None and self.lines() < lines:
            time.sleep(0.01)
        return process

    def lines(self):
        return sum(line[0].isdigit() for line in self.file.read_text().splitlines()) if self.file.exists() else 0

    def select(self, sql):
        return self.clusteran.query(self.file, sql, "--strict")


@pytest.fixture
def machine(clusteran, data, library):
    return Machine(clusteran, data, library)


@pytest.mark.parametrize("driver, used", [("new", 20000), ("old", 20500)])
def test_nvml(machine, driver, used):
    machine.env["NVML_STAND_IN"] = driver
    before = time.time_ns()
    result = machine.record(*machine.until_lines(6))
    assert machine.select("SELECT DISTINCT device, utilization_pct, memory_used_mib, memory_total_mib, temperature_c, "
                          "power_w, power_limit_w, clock_mhz, memory_clock_mhz, throttle_reasons FROM telemetry") == [
        ("GPU 0", 90, used, 81920, 61, 412.345, None, 1980, 2619, 0),
        ("GPU 1", 91, used, 81920, 88, 412.345, None, 1350, 2619, 0x20)]
    assert machine.select("SELECT host, number, name, uuid, bus_id FROM telemetry_device")[1] == (
        os.uname().nodename, 1, "Stand-in  80GB", "GPU-1", "00000000:11:00.0")
    first, last, energy, rounds = machine.select(
        "SELECT min(time_ns), max(time_ns), max(energy_j) - min(energy_j), max(round) FROM telemetry")[0]
    assert before < first < last < time.time_ns() and energy == 1.5 * rounds
    assert "GPU 1: slowed by heat in 100% of busy samples; clock fell to 1,350 MHz at 88 C" in result.stdout


@pytest.mark.parametrize("fault, reason", [("hang", "gave no answer within 1 s"), ("crash", "crashed")])
def test_nvml_that_hangs_or_crashes_leaves_a_gap(machine, fault, reason):
    machine.env["NVML_STAND_IN"] = fault
    result = machine.record("--timeout", 1, *machine.until_lines(8))
    assert machine.select("SELECT utilization_pct FROM telemetry WHERE device = 'GPU 0' AND round < 4") == [
        (90,), (90,), (None,), (90,)]
    assert reason in result.stderr


def test_a_lost_gpu(machine):
    machine.env["NVML_STAND_IN"] = "lost"
    result = machine.record(*machine.until_lines(6))
    assert machine.select("SELECT power_w, memory_used_mib FROM telemetry WHERE round = 2") == [
        (412.345, 20000), (None, None)]
    assert "GPU 1: its health was given as: Lost" in result.stdout


def test_npu_smi_that_fails_and_hangs(machine, data):
    (data / "info").write_text(npu_info((4, "OK", 101.5, 60, 30001), (6, "OK", "NA", 0, 3400)))
    (data / "numbering").write_text(npu_numbering(4, 6))
    machine.tool("npu-smi", f'''[ "$2" = -m ] && exec cat {data}/numbering
        [ $CALL = 3 ] && echo "dcmi init failed" && exit 215
        [ $CALL = 4 ] && echo $$ >{data}/hung && exec sleep 600
        cat {data}/info''')
    result = machine.record("--timeout", 1, *machine.until_lines(8))
    assert machine.select("SELECT power_w, memory_used_mib FROM telemetry WHERE device = 'NPU 4' AND round < 4") == [
        (101.5, 30001), (None, None), (None, None), (101.5, 30001)]
    assert machine.select("SELECT device, number FROM telemetry_device") == [("NPU 4", 0), ("NPU 6", 1)]
    assert "npu-smi exited with status 215: dcmi init failed" in result.stderr
    assert not os.path.exists(f"/proc/{int((data / 'hung').read_text())}")


def test_nvidia_smi_for_a_duration(machine, data):
    machine.tool("nvidia-smi", f"cat <<END\n{NVIDIA_SMI}END")
    machine.record("--duration", 0.2)
    assert 1 <= machine.lines() <= 11
    assert machine.select("SELECT DISTINCT utilization_pct, memory_used_mib, power_w FROM telemetry") == [
        (55, 1234, None)]
    assert (data / "nvidia-smi.calls").read_text().startswith("C --query-gpu=index,")


def test_without_any_tool(machine):
    message = machine.record(status=1).stderr
    for part in ("libnvidia-ml.so.1 does not start: Driver Not Loaded", "npu-smi is not in PATH",
                 "nvidia-smi is not in PATH"):
        assert part in message
    assert not machine.file.exists()


def test_ctrl_c_prints_the_statistics(machine):
    machine.env["NVML_STAND_IN"] = "new"
    process = machine.start()
    process.send_signal(signal.SIGINT)
    assert "of 2 devices" in process.communicate(timeout=60)[0] and process.returncode == 0


def test_a_signal_reaches_the_command(machine):
    machine.env["NVML_STAND_IN"] = "new"
    process = machine.start("--", machine.tool("job", "exec sleep 600"))
    process.terminate()
    output, errors = process.communicate(timeout=60)
    assert "of 2 devices" in output and "was ended by signal 15" in errors and process.returncode == 1


def test_kill_loses_nothing_and_a_later_run_adds(machine):
    machine.env["NVML_STAND_IN"] = "new"
    process = machine.start(lines=6)
    process.kill()
    process.communicate(timeout=60)
    kept = machine.lines()
    assert kept >= 6 and machine.select("SELECT count(power_w) FROM telemetry") == [(kept,)]
    with open(machine.file, "a") as file:
        file.write("1800000000000000000,GPU 0,90,,40,20000,81920,61,412.345,,1,1980,,2619,0x2")
    machine.record("--duration", 0.001)
    assert machine.clusteran.query(machine.file, "SELECT count(*) FROM telemetry") == [(kept + 2,)]


def test_failures_of_the_command_and_the_file(machine):
    machine.env["NVML_STAND_IN"] = "new"
    assert "exited with status 7" in machine.record("--", machine.tool("job", "exit 7"), status=1).stderr
    assert "cannot run absent" in machine.record("--", "absent", status=1).stderr
    assert "put -- before" in machine.record("python", status=2).stderr
    machine.file.write_text("precious\n")
    assert "is no recording" in machine.record("--duration", 0.01, status=1).stderr
    assert machine.file.read_text() == "precious\n"
