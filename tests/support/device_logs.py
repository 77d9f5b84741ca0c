"""Text as device tools print it, with invented values."""
from datetime import datetime, timedelta, timezone

START = 1_700_000_000  # 2023-11-14 22:13:20 UTC
QUERY_HEADER = ("timestamp, index, utilization.gpu [%], memory.used [MiB], memory.total [MiB], temperature.gpu, "
                "power.draw [W], clocks.current.sm [MHz], clocks.max.sm [MHz], clocks_event_reasons.active\n")


def stamp(seconds, zone_hours=0):
    """nvidia-smi's local time, `seconds` after START."""
    time = datetime.fromtimestamp(START, timezone.utc) + timedelta(hours=zone_hours, seconds=seconds)
    return time.strftime("%Y/%m/%d %H:%M:%S.%f")[:-3]


def query_row(seconds, gpu=0, busy=95, used=40000, total=80000, heat=60, power=400.5, clock=1980, reasons=0,
              zone_hours=0):
    return (f"{stamp(seconds, zone_hours)}, {gpu}, {busy} %, {used} MiB, {total} MiB, {heat}, {power} W, "
            f"{clock} MHz, 1980 MHz, 0x{reasons:016x}\n")


def query_log(path, rows):
    path.write_text(QUERY_HEADER + "".join(rows))
    return path


def npu_info(*chips):
    """Each chip is (NPU id, health, power, AI Core usage, HBM in use)."""
    rule = "+" + "=" * 70 + "+\n"
    text = (rule + "| npu-smi 24.1.0        Version: 24.1.0 |\n" + rule
            + "| NPU   Name   | Health | Power(W)    Temp(C)     Hugepages-Usage(page)|\n"
            + "| Chip         | Bus-Id | AICore(%)   Memory-Usage(MB)  HBM-Usage(MB)  |\n" + rule)
    for npu, health, power, core, used in chips:
        text += (f"| {npu}     910B2  | {health} | {power}   51     0    / 0   |\n"
                 f"| 0            | 0000:C{npu}:00.0 | {core}   0    / 0    {used}/ 65536 |\n" + rule)
    return text + ("| NPU     Chip | Process id | Process name | Process memory(MB) |\n" + rule
                   + f"| {chips[0][0]}       0    | 4242       | python       | 123 |\n" + rule)


def npu_numbering(*npus):
    text = "\tNPU ID     Chip ID     Chip Logic ID     Chip Name\n"
    for number, npu in enumerate(npus):
        text += f"\t{npu}     0     {number}     Ascend 910B2\n\t{npu}     1     -     Mcu\n"
    return text
