"""How fast traces become rows of the schema, and in how much memory."""
from harness import Row, job

FOUR_RANKS = dict(tp=2, pp=1, dp=2, steps=6, microbatches=8, layers=18)
HUGE_RANK = dict(tp=2, pp=1, dp=1, rank_list=0, microbatches=16, layers=32)
# Operators are the most numerous events, and their table takes the most work.
QUERY = ["query", "-d", "{data}", "SELECT count(*), max(end_ns - start_ns), max(name) FROM framework_op"]
# This fills every table, and also writes them all.
LOAD = ["load", "-d", "{data}", "-o", "{out}"]


def reading(name, data, files, **target):
    return Row(f"read-{name}", {"data": data}, QUERY, needs=["query"], reads=files, **target)


def rows(recipes):
    for name, files, options in [("kineto", "*.json", dict(format="kineto")),
                                 ("kineto-gzip", "*.json.gz", dict(format="kineto", gzip=True)),
                                 ("trace-view", "trace_view.json", dict(format="text"))]:
        data = job(f"{name}-4", **options, **FOUR_RANKS)
        yield reading(name, data, files, least_mb_per_cpu_second=500)
        yield Row(f"load-{name}", {"data": data}, LOAD, needs=["load"], reads=files)

    lean = dict(most_share_of_input=0.25, heavy=True)
    yield reading("kineto-2gb", job("kineto-2gb", format="kineto", steps=73, **HUGE_RANK), "*.json", **lean)
    yield reading("trace-view-2gb", job("text-2gb", format="text", steps=40, **HUGE_RANK), "trace_view.json", **lean)
