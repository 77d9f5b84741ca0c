"""Each format of log, as rows of the schema."""
import gzip
import shutil

import pytest

import msmonitor
from device_logs import QUERY_HEADER, START, npu_info, npu_numbering, query_log, query_row, stamp
from kineto import KinetoRank

SECOND = 10**9


@pytest.fixture
def read(clusteran, data):
    def run(text, columns, *options, table="telemetry"):
        (data / "saved").write_text(text)
        return clusteran.query(data / "saved", f"SELECT {columns} FROM {table}", *options)
    return run


def test_npu_smi_info_in_a_loop_with_dates(read):
    text = ("2023-11-14T23:13:20+01:00\n" + npu_info((2, "OK", 101.5, 7, 30001), (3, "OK", "NA", 0, 3400))
            + "Tue Nov 14 22:13:25 UTC 2023\n" + npu_info((2, "Warning", 99.0, 8, 30002), (3, "OK", 90.0, 0, 3400)))
    assert read(text, "device, round, time_ns, power_w, utilization_pct, memory_used_mib, memory_total_mib") == [
        ("NPU 2", 0, START * SECOND, 101.5, 7, 30001, 65536), ("NPU 3", 0, START * SECOND, None, 0, 3400, 65536),
        ("NPU 2", 1, (START + 5) * SECOND, 99, 8, 30002, 65536), ("NPU 3", 1, (START + 5) * SECOND, 90, 0, 3400, 65536)]
    assert read(text, "health, processes, number", table="telemetry_device") == [
        ("Warning", 1, None), ("OK", None, None)]
    assert read(npu_numbering(2, 3) + text, "number", table="telemetry_device") == [(0,), (1,)]


def test_npu_smi_keys(read):
    usages = "NPU ID : 4\nChip Count : 2\n\n" + "".join(
        f"\tDDR Capacity(MB) : 20000\n\tDDR Usage Rate(%) : 50\n\tHBM Capacity(MB) : {hbm}\n"
        f"\tHBM Usage Rate(%) : 25\n\tAicore Usage Rate(%) : NA\n\tChip ID : {chip}\n"
        for chip, hbm in enumerate([32768, 0]))
    assert read(usages, "device, memory_used_mib, ai_core_pct") == [
        ("NPU 4", 8192, None), ("NPU 4 chip 1", 10000, None)]
    common = ("NPU ID : 1\nChip ID : 0\nAicore curFreq(MHZ) : 900\nTemperature(C) : 70\n"
              "Chip ID : 1\nAicore curFreq(MHZ) : 1800\nChip Name : mcu\nTemperature(C) : 30\n")
    assert read(common, "device, clock_mhz, temperature_c") == [("NPU 1", 900, 70), ("NPU 1 chip 1", 1800, None)]


def test_a_log_without_times_takes_them_from_the_options(read):
    text = "NpuID(Idx)  Pwr(W)  AI Core(%)  Memory(%)\n0  NA  5  50\n1  80.5  6  25\n0  81.0  -  75\n"
    assert read(text, "time_ns, elapsed_s, memory_used_mib") == [(None, None, None)] * 3
    options = ["--log_start", "2023-11-15 06:13:20", "--log_zone", "+08:00", "--log_interval", 2.5,
               "--log_capacity", 1000]
    assert read(text, "time_ns, power_w, ai_core_pct, memory_used_mib", *options) == [
        (START * SECOND, None, 5, 500), (START * SECOND, 80.5, 6, 250), (START * SECOND + 25 * 10**8, 81, None, 750)]


def test_memory_series_tells_missing_from_zero_and_does_not_guess_a_capacity(read):
    text = "NPU 0 Memory Usage: 655.36 0 0.0 \nNPU 1 Memory Usage: \nNPU 2 Memory Usage: 1310.72 \n"
    assert read(text, "device, round, memory_used_mib, memory_total_mib") == [
        ("NPU 0", 0, 655.36, None), ("NPU 0", 1, None, None), ("NPU 0", 2, 0, None), ("NPU 2", 0, 1310.72, None)]


def test_unreadable_values_are_missing_and_a_cut_line_is_dropped(clusteran, data):
    rows = [query_row(0, power="[Unknown Error]").replace("] W", "]"), query_row(1, heat="6x"), QUERY_HEADER,
            "Unable to determine the device handle for GPU1\n", query_row(2), query_row(3)[:-1]]
    log = query_log(data / "gpu.csv", rows)
    assert clusteran.query(log, "SELECT power_w, temperature_c FROM telemetry") == [
        (None, 60), (400.5, None), (400.5, 60)]
    result = clusteran.run("telemetry", log)
    assert sorted(result.issues()) == [(None, "bad_rows", 1), (None, "bad_values", 1), (None, "cut_short", 1)]
    assert 'line 3: "6x" in the column temperature.gpu' in result.stderr


def test_csv_without_header_or_index(clusteran, data, read):
    rows = "".join(f"{stamp(round + gpu * 0.004)}, {100 * gpu + round}\n"
                   for round in range(9) for gpu in range(3) if (round, gpu) != (8, 2))
    assert read(rows, "device, sum(memory_used_mib)", "--log_fields", "timestamp,memory.used",
                table="telemetry GROUP BY 1") == [("GPU 0", 36), ("GPU 1", 936), ("GPU 2", 1628)]
    assert "--log_fields" in clusteran.run("telemetry", data, status=1).stderr
    untimed = "memory.used [MiB]\n1 MiB\n2 MiB\n3 MiB\n"
    assert read(untimed, "device", "--log_devices", 2) == [("GPU 0",), ("GPU 1",), ("GPU 0",)]
    assert clusteran.run("telemetry", data).issues() == [(None, "no_device", 1)]


def test_the_hour_that_comes_twice(clusteran, data):
    rows = [f"2023/10/29 {time}.000, 0, 5 %\n" for time in ("02:30:00", "02:59:59", "02:00:00", "03:00:00")]
    (data / "gpu.csv").write_text("timestamp, index, utilization.gpu [%]\n" + "".join(rows))
    result = clusteran("query", "-d", data, "--format", "csv", "SELECT CAST(elapsed_s AS INT) FROM telemetry",
                       env={"TZ": "CET-1CEST,M3.5.0,M10.5.0/3"})
    assert result.stdout.splitlines()[1:] == ["0", "1799", "1800", "5400"]


def test_nvidia_dmon_across_midnight(read):
    text = ("#Time  gpu  pwr  sm  fb  rxpci  pviol  tviol\n#HH:MM:SS Idx W % MB MB/s % bool\n"
            " 23:59:59  0  300  97  1000  12  0  0\n 00:00:01  0  -  98  1001  0  40  1\n")
    columns = "time_ns, elapsed_s, power_w, utilization_pct, sm_activity_pct, pcie_rx_bytes_s, throttle_reasons"
    assert read(text, columns) == [(None, 0, 300, 97, None, 12e6, 0), (None, 2, None, 98, None, 0, 0x24)]
    assert read(text, "time_ns", "--log_start", "1970-01-02 23:59:00", "--log_zone", "UTC") == [
        ((2 * 86400 - 1) * SECOND,), ((2 * 86400 + 1) * SECOND,)]


def test_dcgmi_dmon_with_a_blank_field(read):
    text = ("#Entity   SMACT        SMOCC        TMPTR\nID                                  C\n"
            "GPU 1     0.250                     70\nSwitch 0  N/A          N/A          40\n"
            "GPU-I 7   N/A          0.125        2147483632\n")
    assert read(text, "device, sm_activity_pct, sm_occupancy_pct, temperature_c") == [
        ("GPU 1", 25, None, 70), ("GPU-I 7", None, 12.5, None)]


def test_dcgm_exporter_scrapes(read):
    def scrape(used, time):
        return "".join(f'DCGM_FI_DEV_FB_{name}{{gpu="0", pod="a\\",gpu=\\"9", Hostname="{host}"}} {value} {time}\n'
                       for name, value in (("FREE", 900 - used), ("USED", used), ("RESERVED", 100))
                       for host in ("n1", "n2"))
    assert read(scrape(200, 5000) + scrape(300, 6000), "host, device, elapsed_s, memory_used_mib, memory_total_mib") \
        == [(host, "GPU 0", time, used, 1000) for time, used in ((0, 200), (1, 300)) for host in ("n1", "n2")]


SAVED = {
    "crlf and mark": lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "title and blank rows": lambda text: ("Run 7\n\n" + text.replace("\n", "\n\n")).encode(),
    "semicolons": lambda text: text.replace(", ", ";").replace("400.5", "400,5").encode(),
    "quotes": lambda text: "".join('"' + line.replace(", ", '","') + '"\n' for line in text.splitlines()).encode(),
    "colours and no-break spaces": lambda text: ("\033[1;32m" + text.replace(" ", "\u00a0").replace("%", "%\033[0m")
                                                 ).encode(),
    "capitals": lambda text: text.replace(QUERY_HEADER, QUERY_HEADER.upper()).encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(clusteran, data, form):
    (data / "gpu.csv").write_bytes(SAVED[form](QUERY_HEADER + query_row(0) + query_row(1.5, used=7)))
    assert clusteran.query(data, "SELECT elapsed_s, memory_used_mib, power_w FROM telemetry", "--strict") == [
        (0, 40000, 400.5), (1.5, 7, 400.5)]


def test_logs_are_not_ranks_and_survive_load(clusteran, data, tmp_path):
    rank = KinetoRank(0)
    rank.step(1, 0, 100)
    rank.kernel("gemm", 10, 50, launch=5)
    rank.write(data)
    for name in ("a.csv", "b.csv"):
        query_log(data / name, [query_row(0), query_row(1)[:-1] if name == "a.csv" else query_row(1)])
    (data / "requests.csv").write_text("time_s,latency_ms\n1,5\n")
    (data / "notes.txt").write_text("nothing of interest\n")
    assert not [issue for issue in clusteran.run("all", data).issues() if issue[1] == "cut_short"]
    raw = clusteran.run("telemetry", data).dump()
    clusteran("load", "-d", data, "-o", tmp_path / "stored")
    stored = tmp_path / "stored/cluster_analysis_output/cluster_trace.db"
    assert clusteran.run("telemetry", stored).dump() == raw
    for source in (data, stored):
        assert clusteran.query(source, "SELECT rank FROM capture") == [(0,)]
        assert clusteran.query(source, "SELECT rank, count(*) FROM telemetry GROUP BY log") == [(None, 1), (None, 2)]


def test_logs_alone(clusteran, data):
    query_log(data / "gpu.csv", [query_row(0)])
    assert "only logs for -m telemetry" in clusteran.run("all", data, status=1).stderr
    clusteran("load", "-d", data)
    assert clusteran.query(data, "SELECT count(*) FROM telemetry") == [(1,)]


@pytest.mark.parametrize("option, value", [("--log_zone", "Mars/Olympus"), ("--log_start", "03/01/2026 10:00"),
                                           ("--log_interval", "0"), ("--log_path", "/no/such/log"),
                                           ("--device_map", "0:4")])
def test_bad_options(clusteran, data, option, value):
    query_log(data / "gpu.csv", [query_row(0)])
    assert option in clusteran.run("telemetry", data, option, value, status=2).stderr


def test_msmonitor_lines_across_rotation(clusteran, data):
    launch = {"kind": "API", "name": "aclnnMatmul", "startNs": msmonitor.EPOCH + 1, "endNs": msmonitor.EPOCH + 4,
              "threadId": 9, "correlationId": 1}
    marker = {"kind": "Marker", "name": "step 3", "id": 3, "domain": "default"}
    records = [msmonitor.collective(900, 50), msmonitor.kernel("aclnnMatmul_Common_MatMulV2", 11, 101, correlationId=1),
               msmonitor.collective(500, 70), launch,
               {**marker, "sourceKind": "Device", "startNs": msmonitor.EPOCH + 10, "endNs": msmonitor.EPOCH + 990},
               {**marker, "sourceKind": "Host", "startNs": msmonitor.EPOCH + 1, "endNs": msmonitor.EPOCH + 21}]
    msmonitor.write(data, 3, records, lines_per_file=2)
    with open(msmonitor.part_path(data, 3, 2), "a") as file:
        file.write('{"kind":"Kernel","endNs":18')
    assert clusteran.query(data, "SELECT rank, op_type, end_ns - start_ns, start_ns - launch_ns FROM kernel") == [
        (3, "MatMulV2", 101, 10), (3, "hcom_allReduce_", 70, None), (3, "hcom_allReduce_", 50, None)]
    assert clusteran.query(data, "SELECT substr(name, -4), bytes FROM comm_op") == [("_0_1", 2048), ("_1_1", 2048)]
    assert clusteran.query(data, "SELECT end_ns - start_ns, device_end_ns - device_start_ns FROM marker") == [(20, 980)]
    assert (3, "cut_short", 1) in clusteran.run("all", data).issues()


def test_a_log_past_the_memory_limit_gives_the_same(clusteran, data):
    query_log(data / "gpu.csv", [query_row(second) for second in range(20_000)])
    whole = clusteran.run("telemetry", data).dump()
    sql = "SELECT count(*), max(elapsed_s), sum(power_w) FROM telemetry"
    assert clusteran.query(data, sql, "--memory_limit", "1M") == clusteran.query(data, sql)
    shutil.rmtree(clusteran.output)
    assert clusteran.run("telemetry", data, "--memory_limit", "1M").dump() == whole
