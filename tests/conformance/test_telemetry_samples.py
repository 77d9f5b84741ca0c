"""The samples of device tools in the corpus give the values that are stated with them."""
import json
from datetime import datetime, timezone

import pytest

from reference import capture

FIELDS = ("timestamp,index,utilization.gpu,memory.used,memory.total,temperature.gpu,power.draw,clocks.sm,"
          "clocks_throttle_reasons.active")
MEMORY = "memory_used_mib, memory_total_mib"


def sample(name):
    return capture("telemetry") / name


def utc(text):
    time = datetime.fromisoformat(text).replace(tzinfo=timezone.utc)
    return int(time.timestamp()) * 10**9 + time.microsecond * 1000


def of(columns, condition="1"):
    return f"SELECT {columns} FROM telemetry WHERE {condition}"


def devices(columns):
    return f"SELECT {columns} FROM telemetry_device"


CASES = [
    ("npu-smi/info_910b3.txt", of(f"device, power_w, temperature_c, ai_core_pct, {MEMORY}"),
     [("NPU 5", 121.7, 43, 6, 41486, 65536), ("NPU 6", 116.1, 40, 7, 37316, 65536)]),
    ("npu-smi/info_910b3.txt", devices("count(*), sum(processes)"), [(2, 6)]),
    ("npu-smi/info_910a.txt", of(f"device, power_w, temperature_c, {MEMORY}"),
     [("NPU 1", 64.3, 56, 0, 32768), ("NPU 4", 65.6, 58, 0, 32768)]),
    ("npu-smi/info_310.txt", of(f"device, power_w, temperature_c, {MEMORY}"), [("NPU 0", 12.8, 58, 5324, 8192)]),
    ("npu-smi/info_310.txt", devices("name, bus_id"), [("310", None)]),
    ("npu-smi/info_310p3_duo.txt", of(f"device, power_w, temperature_c, {MEMORY}"),
     [("NPU 2", None, 45, 1529, 44280), ("NPU 2 chip 1", None, 43, 1412, 43693)]),
    ("npu-smi/info_310p3_duo.txt", devices("number"), [(0,), (1,)]),
    ("npu-smi/info_a3.txt", of(f"device, power_w, temperature_c, {MEMORY}"),
     [("NPU 0", 162.6, 34, 3419, 65536), ("NPU 0 chip 1", None, 34, 2874, 65536)]),
    ("npu-smi/info_a3.txt", devices("physical_id"), [(0,), (1,)]),
    ("npu-smi/info_950dt.txt", of(f"power_w, temperature_c, utilization_pct, {MEMORY}", "device = 'NPU 1'"),
     [(380.3, 51, 5, 6711, 86016)]),
    ("npu-smi/usages_910b.txt", of(f"device, {MEMORY}"), [("NPU 0", 2621.44, 65536)]),
    ("npu-smi/usages_910.txt", of(f"{MEMORY}, control_cpu_pct"), [(0, 32768, 9)]),
    ("npu-smi/usages_310p.txt", of(f"device, {MEMORY}, memory_bandwidth_pct"), [("NPU 1", 861.36, 21534, 51)]),
    ("npu-smi/usages_a3.txt", of("device, memory_used_mib, ai_core_pct, utilization_pct"),
     [("NPU 0", 2621.44, 0, 0), ("NPU 0 chip 1", 51118.08, 56, 81)]),
    ("npu-smi/usages_no_chip_id.txt", of(f"device, {MEMORY}"), [("NPU 0", 3932.16, 131072)]),
    ("npu-smi/common_910b3.txt", of("device, clock_mhz, max_clock_mhz, power_w, temperature_c"),
     [("NPU 3", 800, 1800, 88, 36)]),
    ("npu-smi/map_a3.txt", devices("number, device"), [(0, "NPU 0"), (1, "NPU 0 chip 1"), (2, "NPU 1")]),
    ("npu-smi/watch_910b3.txt",
     of("round, power_w, ai_core_pct, memory_used_pct, memory_bandwidth_pct", "device = 'NPU 5'"),
     [(0, 118.9, 6, 63, 4), (1, 120.6, 6, 63, 4)]),
    ("npu-smi/npu_memory_data.txt", of("count(*)", "1 GROUP BY device"), [(41,)] * 3 + [(40,)] * 5),
    ("npu-smi/npu_memory_data.txt", of("device, round", "memory_used_mib IS NULL"), [("NPU 3", 20)]),
    ("nvidia-smi/query_h100.csv",
     of(f"time_ns, utilization_pct, memory_busy_pct, {MEMORY}, power_w, clock_mhz", "round = 1"),
     [(utc("2026-07-14 08:12:53.353"), 100, 11, 19818, 81559, 631.95, 1980)]),
    ("nvidia-smi/query_h100.csv", of("throttle_reasons, fan_pct"), [(1, None), (0, None)]),
    ("nvidia-smi/query_h100_mig.csv", of("utilization_pct, memory_used_mib, power_w"),
     [(None, 59, 71.15), (None, 11125, 433.78)]),
    ("nvidia-smi/query_l40s.csv", of("count(memory_temperature_c), max(power_capped_us) - min(power_capped_us)"),
     [(0, 3902601)]),
    ("nvidia-smi/query_no_index.csv", of("device, memory_used_mib"),
     [("GPU 0", 21), ("GPU 1", 7), ("GPU 2", 7), ("GPU 3", 7), ("GPU 0", 21)]),
    ("nvidia-smi/query_no_index.csv", of("elapsed_s", "round = 1"), [(0.118,)]),
    ("nvidia-smi/query_noheader_nounits.csv", of("throttle_reasons, power_w", "device = 'GPU 1'"),
     [(0x4, 699.8), (0x20, 540.25), (0x48, None)]),
    ("nvidia-smi/query_noheader_nounits.csv", of("count(*)"), [(6,)]),
    ("nvidia-smi/dmon_h100.txt", of("count(*), avg(power_w), avg(utilization_pct)"), [(5, 633.6, 100)]),
    ("nvidia-smi/dmon_h100_mig.txt", of("utilization_pct, power_w", "round = 0"), [(None, 438)]),
    ("nvidia-smi/dmon_dt_2021.txt", of("time_ns, power_w, temperature_c, memory_temperature_c, clock_mhz", "round = 0"),
     [(utc("2021-01-02 19:12:31"), 37, 19, None, 582)]),
    ("nvidia-smi/dmon_dt_mutc.txt", of("time_ns, memory_used_mib, pcie_rx_bytes_s, pcie_tx_bytes_s", "round = 1"),
     [(utc("2024-01-04 13:54:36"), 74, 217e6, 677e6)]),
    ("nvidia-smi/dmon_dt_mutc.txt", of("count(*)"), [(4,)]),
    ("nvidia-smi/dmon_gpm.txt", of("sm_activity_pct, utilization_pct"), [(None, 0), (None, 0), (1, 2), (8, 1)]),
    ("nvidia-smi/dmon_t_repeated.txt",
     of("count(*), max(elapsed_s), avg(power_capped_pct), sum(round * (throttle_reasons >= 32))", "device = 'GPU 1'"),
     [(4, 3, 75, 3)]),
    ("dcgm/dmon_v2.txt", of("engine_activity_pct, tensor_activity_pct", "round >= 4"), [(96.9, 92.8), (97.3, 93.1)]),
    ("dcgm/dmon_v3_mig.txt", of("count(*), max(round)"), [(7, 0)]),
    ("dcgm/dmon_v3_mig.txt", of("sm_activity_pct, sm_occupancy_pct, tensor_activity_pct", "device = 'GPU-I 28'"),
     [(98.7, 12.3, 94)]),
    ("dcgm/dmon_v4_na.txt", of("round, device, engine_activity_pct, sm_activity_pct",
                               "coalesce(engine_activity_pct, sm_activity_pct) IS NOT NULL"),
     [(1, "GPU 0", 88.8, None), (1, "GPU 1", None, 77.7)]),
    ("dcgm/dmon_v45_all_fields.txt", of("sm_occupancy_pct, tensor_activity_pct, pcie_rx_bytes_s", "round = 5"),
     [(None, 8, 864034668)]),
    ("dcgm/dmon_v45_all_fields.txt",
     of("count(*), count(sm_activity_pct), avg(sm_activity_pct), avg(memory_bandwidth_pct)"), [(17, 16, 30, 15)]),
    ("dcgm/exporter_2026.prom", of("host, device, memory_free_mib"),
     [("node-a", "GPU 1", 11275), ("node-a", "GPU 2 instance 3", 2207)]),
    ("dcgm/exporter_2022.prom", of("device, engine_activity_pct, tensor_activity_pct"),
     [("GPU 0 instance 1", 38.1124, 2.2137)]),
    ("dcgm/exporter_blank.prom", of("clock_mhz, memory_temperature_c"), [(139, None)]),
    ("msmonitor/slowdown", "SELECT count(*) FROM kernel GROUP BY rank", [(150,), (150,)]),
    ("msmonitor/slowdown", "SELECT end_ns - start_ns FROM kernel WHERE rank = 1 AND id = 0", [(40241495,)]),
    ("msmonitor/kinds", "SELECT message, end_ns - start_ns, device_end_ns - device_start_ns FROM marker",
     [("step 7", 900000, 1200000)]),
    ("msmonitor/kinds", "SELECT end_ns - start_ns FROM runtime_call", [(8050,)] * 4),
    ("msmonitor/kinds", "SELECT end_ns - start_ns FROM kernel", [(2501,)]),
    ("msmonitor/kinds", "SELECT role, ranks FROM comm_group", [("dp", "0,1")]),
    ("msmonitor/db-stopped", "SELECT count(*), sum(end_ns - start_ns), count(DISTINCT name), count(DISTINCT op_type) "
     "FROM comm_op", [(50, 1016003133, 50, 1)]),
]


@pytest.mark.parametrize("name, sql, expected", CASES, ids=[case[0] for case in CASES])
def test_rows(clusteran, name, sql, expected):
    fields = ["--log_fields", FIELDS] if "noheader" in name else []
    assert clusteran.query(sample(name), sql, "--log_zone", "UTC", *fields) == expected


def near(rows, within=0.006):
    return [pytest.approx(row, abs=within) for row in rows]


def test_memory_growth(clusteran):
    result = clusteran.run("telemetry", sample("npu-smi/npu_memory_data.txt"))
    assert result.select("SELECT Leak, GrowthMiBPerRound FROM TelemetryMemory") == near(
        [(0, 0), (1, 216.22), (0, 248.72)] + [(0, 0)] * 5)
    assert result.select("SELECT PeakMiB, CapacityMiB, FullInRounds FROM TelemetryMemory WHERE Leak") == near(
        [(47185.92, 65536, 84.9)], 0.05)


def test_throttling(clusteran):
    result = clusteran.run("telemetry", sample("nvidia-smi/query_noheader_nounits.csv"), "--log_fields", FIELDS)
    assert result.select("SELECT PowerCapPct, ThermalPct, HardwarePct, ClockMHz FROM TelemetryThrottling") == near(
        [(0, 0, 0, 1980), (100 / 3, 200 / 3, 100 / 3, 1165)])


def test_sharing(clusteran):
    result = clusteran.run("telemetry", sample("dcgm/dmon_v45_all_fields.txt"), "--strict")
    assert result.select("SELECT Copies, BySmActivity, ByBandwidth, ByMemory FROM TelemetrySharing") == near(
        [(3, 3.33, 5.33, 4.30)])


def test_requests(clusteran):
    result = clusteran.run("telemetry", sample("requests/requests.csv"), "--strict")
    assert result.select("SELECT Batches, MeanMs, P50Ms, P90Ms, P95Ms, P99Ms, Done, Dropped, DurationS, Throughput, "
                         "DropPct FROM RequestStats") == near(
        [(9, 32.333, 21, 58.4, 79.2, 95.84, 38, 4, 1, 38, 9.524)], 0.0006)


def test_out_of_memory(clusteran):
    """Against the table in the samples' README."""
    table = [[cell.strip() for cell in line.split("|")[2:-1]] for line in sample("README.md").read_text().splitlines()
             if line.startswith("| ") and line.split("|")[1].strip().isdigit()]
    assert len(table) == 11
    result = clusteran.run("telemetry", sample("oom/messages.log"), "--strict")
    assert result.select("SELECT Device, RequestMiB, TotalMiB, FreeMiB, AllocatedMiB, UnusedCacheMiB, OutsideMiB, "
                         "Verdict FROM OutOfMemory WHERE Line <= 11") == near(
        [(row[0], *map(float, row[1:7]), row[7].split()[0]) for row in table])
    assert result.select("SELECT Rank, RequestMiB, TotalMiB, Verdict FROM OutOfMemory WHERE Line > 11") == [
        (None, None, None, "corrupt_size"), (2, 20, None, "unknown")]


def watch(clusteran, name):
    result = clusteran("watch", "-d", sample(f"msmonitor/{name}"), "--once", "--window", 1, "--format", "json")
    return [{**event, "window": event["window_start_ns"] // 10**9 - 1772359200}
            for event in map(json.loads, result.stdout.splitlines())]


def test_slowdown(clusteran):
    events = watch(clusteran, "slowdown")
    assert [(event["window"], event["rank"], event["name"][:9], event["verdict"], round(event["ratio"], 3))
            for event in events if event.get("verdict", "steady") != "steady"] == [
        (6, 0, "aclnnRelu", "flagged", 1.44),
        (7, 0, "hcom_allR", "flagged", 1.968), (7, 1, "aclnnMatm", "flagged", 1.497),
        (8, 0, "hcom_allR", "alert", 2.0), (8, 1, "aclnnMatm", "alert", 1.507),
        (9, 0, "hcom_allR", "still_slow", 1.963), (9, 1, "aclnnMatm", "still_slow", 1.489)]
    assert [(event["window"], event["ranks"]) for event in events if event["event"] == "slowdown"] == [(8, [1])]


@pytest.mark.parametrize("name, operators", [("db-stopped", ["aclnnMatmul", "aclnnRelu", "hcom_allReduce_ ("]),
                                             ("db-running", ["#0", "#3", "#8"])])
def test_databases(clusteran, name, operators):
    events = watch(clusteran, name)
    for operator, total in zip(operators, [2302091846, 100257399, 1016003133]):
        rows = [event for event in events if event["event"] == "operator" and event["name"].startswith(operator)]
        assert (sum(row["calls"] for row in rows), sum(row["sum_ns"] for row in rows)) == (50, total)
    assert [event["window"] for event in events if event["event"] == "slowdown"] == [8]
