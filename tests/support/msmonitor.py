"""Writes msMonitor's JSON lines."""
import json

EPOCH = 1_800_000_000 * 10**9


def kernel(name, start, duration, device=0, **more):
    return {"kind": "Kernel", "name": name, "startNs": EPOCH + start, "endNs": EPOCH + start + duration,
            "deviceId": device, "streamId": 2, "type": "KERNEL_AICORE", **more}


def collective(start, duration, device=0, **more):
    return {"kind": "Communication", "name": "hcom_allReduce_", "startNs": EPOCH + start,
            "endNs": EPOCH + start + duration, "deviceId": device, "streamId": 5, "commName": "group_name_0",
            "dataType": "FP16", "count": 1024, "algType": "RING", **more}


def text(records):
    return "".join(json.dumps(record, sort_keys=True, separators=(",", ":")) + "\n" for record in records)


def part_path(directory, rank, part=0, pid=None):
    return directory / f"msmonitor_{pid or 500 + rank}_{20270115080000000 + part}_{rank}.jsonl"


def write(directory, rank, records, lines_per_file=10_000, pid=None):
    """One process's records, rotated as msMonitor rotates them."""
    for part, first in enumerate(range(0, len(records), lines_per_file)):
        part_path(directory, rank, part, pid).write_text(text(records[first:first + lines_per_file]))
