"""`make bench`: runs the rows of every rows_*.py and prints a Markdown table. mk/bench.mk lists the settings."""
import importlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path

from measure import SCRATCH, Failed, measure, read_input
from program import BINARY

SMALL, FULL = (os.environ.get(name, "") not in ("", "0") for name in ("SMALL", "FULL"))
REPEAT = int(os.environ.get("REPEAT") or 3)
TOO_LONG_TO_REPEAT = 10  # seconds
PROGRAMS = {"clusteran": [str(BINARY)], **{tool: shlex.split(os.environ.get(tool, "")) for tool in ("PEER", "HTA")}}
TOOL_NAMES = {"clusteran": "clusteran", "PEER": "msprof-analyze", "HTA": "HTA"}
COLUMNS = ["Row", "Input MB", "Read s", "Wall s", "CPU s", "Peak MiB", "MB per CPU s",
           "Against", "Its wall s", "Its peak MiB", "Times faster", "Target"]


def listed(*arguments):
    """The names in one of the program's lists."""
    text = subprocess.run([BINARY, *arguments], capture_output=True, text=True, check=True).stdout
    return re.findall(r"^  ([a-z][\w-]*)", text, re.MULTILINE)


def chosen_rows():
    recipes = listed("recipes")
    known = {*recipes, *listed("--help")}
    patterns = (os.environ.get("ONLY") or "*").split(",")
    for file in sorted(Path(__file__).parent.glob("rows_*.py")):
        for row in importlib.import_module(file.stem).rows(recipes):
            if not any(fnmatch(row.name, pattern) for pattern in patterns):
                continue
            missing = [need for need in row.needs if need not in known]
            if missing or (row.heavy and not FULL):
                print(f"Skipped {row.name}: it needs {', '.join(missing) or 'FULL=1'}", file=sys.stderr)
            else:
                yield row


def prepare(inputs):
    return {key: source.prepare(SMALL) for key, source in inputs.items()}


def fastest(name, tool, commands, paths, changes_input):
    ours = tool == "clusteran"
    costs = []
    while not costs or (ours and len(costs) < REPEAT and costs[0].wall < TOO_LONG_TO_REPEAT):
        costs.append(measure(name, PROGRAMS[tool], commands, paths, on_copies=changes_input or not ours))
    return min(costs, key=lambda cost: cost.wall)


def measure_rival(row):
    """Its cost, if it ran, and its name for the table."""
    rival = row.rival
    if not rival or not PROGRAMS[rival.tool]:
        return None, ""
    try:
        paths = prepare(rival.inputs or row.inputs)
        return fastest(f"{row.name}.rival", rival.tool, rival.commands, paths, False), TOOL_NAMES[rival.tool]
    except Failed as failure:
        print(f"{row.name}: {TOOL_NAMES[rival.tool]} failed: {failure}", file=sys.stderr)
        return None, f"{TOOL_NAMES[rival.tool]} failed"


def judge(row, size, ours, theirs):
    """Each of the row's targets, and whether it is met."""
    targets = [
        (row.times_faster, "{:g} times faster", theirs and (lambda n: theirs.wall >= n * ours.wall)),
        (row.most_times_slower, "at most {:g} times the time", theirs and (lambda n: ours.wall <= n * theirs.wall)),
        (row.most_mib, "{:g} MiB", lambda n: ours.peak_mib <= n),
        (row.most_share_of_input, "memory {:.0%} of the input", lambda n: ours.peak_mib * 2**20 <= n * size * 1e6),
        (row.least_mb_per_cpu_second, "{:g} MB per CPU s", lambda n: size >= n * ours.cpu),
    ]
    return "; ".join(f"{text.format(value)}: {'not measured' if not met else 'met' if met(value) else 'MISSED'}"
                     for value, text, met in targets if value)


def run_row(row):
    paths = prepare(row.inputs)
    size, reading = read_input(paths.values(), row.reads)
    ours = fastest(row.name, "clusteran", [row.command], paths, row.changes_input)
    theirs, rival = measure_rival(row)
    compared = [f"{theirs.wall:.2f}", f"{theirs.peak_mib:.0f}", f"{theirs.wall / ours.wall:.2f}"] if theirs else []
    return [row.name, f"{size:.0f}", f"{reading:.3f}", f"{ours.wall:.3f}", f"{ours.cpu:.3f}", f"{ours.peak_mib:.0f}",
            f"{size / ours.cpu:.0f}", rival, *(compared or [""] * 3), "" if SMALL else judge(row, size, ours, theirs)]


def print_cells(cells):
    print("| " + " | ".join(cells + [""] * (len(COLUMNS) - len(cells))) + " |", flush=True)


def main():
    rows = list(chosen_rows())
    if not rows:
        return "No row to run; see ONLY and FULL in mk/bench.mk"
    print(f"{len(os.sched_getaffinity(0))} cores, warm file cache. clusteran: the fastest of up to {REPEAT} runs; "
          "other tools: one run.\nPeak memory is that of the largest process. Read is one thread reading the input.\n")
    print_cells(COLUMNS)
    print_cells(["---" if column in ("Row", "Against", "Target") else "--:" for column in COLUMNS])
    failures = []
    for row in rows:
        try:
            print_cells(run_row(row))
        except Failed as failure:
            print_cells([row.name, "failed"])
            failures.append(f"{row.name}: {failure}")
    shutil.rmtree(SCRATCH, ignore_errors=True)
    return "\n".join(failures) or None


if __name__ == "__main__":
    sys.exit(main())
