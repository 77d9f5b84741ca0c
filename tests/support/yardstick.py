"""Seven figures that tell whether a capture was read right."""
import json

FIGURES = """WITH u AS (SELECT rank, count(*) AS kernels, sum(end_ns - start_ns) AS total,
    interval_union(start_ns, end_ns) FILTER (WHERE kind = 'compute') AS compute,
    interval_union(start_ns, end_ns) FILTER (WHERE kind = 'communication') AS comm,
    interval_union(start_ns, end_ns) AS busy, max(end_ns) - min(start_ns) AS span
    FROM kernel WHERE kind != 'memory' GROUP BY rank)
    SELECT rank, kernels, total / 1e3, compute / 1e3, comm / 1e3, (compute + comm - busy) / 1e3, span / 1e3,
           (span - busy) / 1e3 FROM u"""


def measure(clusteran, path):
    """For each rank: kernels, their total, compute, communication, overlap, span and idle time in us. And stderr."""
    result = clusteran("query", "-d", path, "--format", "json", FIGURES)
    rows = [list(row.values()) for row in json.loads(result.stdout)]
    return {row[0]: tuple(row[1:]) for row in rows}, result.stderr
