"""Turns the Kineto traces of one host into the SQLite export that Nsight Systems would give."""
import json
import sqlite3
from contextlib import closing

SCHEMA = """
CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT);
CREATE TABLE NVTX_EVENTS (start INTEGER, end INTEGER, eventType INTEGER, text TEXT, globalTid INTEGER, textId INTEGER);
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (
    start INTEGER, end INTEGER, globalTid INTEGER, correlationId INTEGER, nameId INTEGER);
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (
    start INTEGER, end INTEGER, deviceId INTEGER, streamId INTEGER, correlationId INTEGER, globalPid INTEGER,
    demangledName INTEGER, shortName INTEGER);
"""
PUSH_POP_RANGE = 59


def add_trace(db, events, strings):
    pid = events[0]["pid"]
    for event in (event for event in events if event["ph"] == "X"):
        start, end = round(event["ts"] * 1000), round((event["ts"] + event["dur"]) * 1000)
        name, thread = event["name"], pid << 24 | event["tid"]
        name_id = strings.setdefault(name, len(strings))
        correlation = pid << 32 | event["args"].get("correlation", 0)
        if event["cat"] == "kernel":
            db.execute("INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                       (start, end, event["pid"], event["tid"], correlation, pid << 24, name_id, name_id))
        elif event["cat"] == "cuda_runtime":
            db.execute("INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (?, ?, ?, ?, ?)",
                       (start, end, thread, correlation, name_id))
        elif event["cat"] in ("cpu_op", "python_function"):
            text = name.removeprefix("nn.Module: ").removesuffix("_0")
            db.execute("INSERT INTO NVTX_EVENTS VALUES (?, ?, ?, ?, ?, NULL)",
                       (start, end, PUSH_POP_RANGE, text, thread))


def convert_traces(directory):
    """Replaces the directory's traces with report.sqlite."""
    strings = {}
    with closing(sqlite3.connect(directory / "report.sqlite")) as db, db:
        db.executescript(SCHEMA)
        for trace in sorted(directory.glob("*.json")):
            add_trace(db, json.loads(trace.read_text())["traceEvents"], strings)
            trace.unlink()
        db.executemany("INSERT INTO StringIds (value, id) VALUES (?, ?)", strings.items())
