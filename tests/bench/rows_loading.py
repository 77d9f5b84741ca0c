"""How fast traces become rows of the schema, and in how much memory."""
from harness import Row, job

FOUR_RANKS = dict(tp=2, pp=1, dp=2, steps=6, microbatches=8, layers=18)
HUGE_RANK = dict(tp=2, pp=1, dp=1, rank_list=0, microbatches=16, layers=32)
# Operators are the most numerous events, and their table takes the most work.
QUERY = ["query", "-d", "{data}", "SELECT count(*), max(end_ns - start_ns), max(name) FROM framework_op"]


def loading(name, reads, target, **options):
    return Row(name, {"data": job(name, **options)}, QUERY, needs=["query"], reads=reads, **target)


def rows(recipes):
    fast, lean = dict(least_mb_per_cpu_second=500), dict(most_share_of_input=0.25, heavy=True)
    yield loading("read-kineto", "*.json", fast, format="kineto", **FOUR_RANKS)
    yield loading("read-kineto-gzip", "*.json.gz", fast, format="kineto", gzip=True, **FOUR_RANKS)
    yield loading("read-trace-view", "trace_view.json", fast, format="text", **FOUR_RANKS)
    yield loading("read-kineto-2gb", "*.json", lean, format="kineto", steps=73, **HUGE_RANK)
    yield loading("read-trace-view-2gb", "trace_view.json", lean, format="text", steps=40, **HUGE_RANK)
