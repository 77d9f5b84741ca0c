"""Data-parallel jobs so plain that their diagnosis can be worked out by hand. Times are microseconds."""
from kineto import KinetoRank

TRANSFER = 2000


def write_lockstep(parent, ranks=4, steps=4, compute=None, stall=None, rows=None, clock=None, transfer=None,
                   stall_name=None, written=None, decorate=None):
    """In each step a rank stalls, computes, and joins an all-reduce that ends `transfer` after the last has come.

    The callbacks take a rank and a step, except `transfer` (a step), `clock` (a rank and a time, for the time
    that the rank records) and `decorate` (a trace, and the start and end of its all-reduce).
    """
    compute, stall = compute or (lambda rank, step: 10000), stall or (lambda rank, step: 0)
    rows, clock = rows or (lambda rank, step: 64), clock or (lambda rank, time: time)
    traces = [KinetoRank(rank, ranks, host="node0") for rank in range(ranks)]
    start = 10_000_000
    for step in range(1, steps + 1):
        arrivals = [start + stall(rank, step) + compute(rank, step) for rank in range(ranks)]
        end = max(arrivals) + (transfer(step) if transfer else TRANSFER)
        for rank, trace in enumerate(traces):
            begun, working, arrived, ended = (round(clock(rank, time), 3) for time in
                                              (start, start + stall(rank, step), arrivals[rank], end))
            trace.step(step, begun, ended)
            if stall_name and working > begun:
                trace.op(stall_name, begun, working, category="user_annotation")
            trace.op("aten::mm", working, working + 5, args={"Input Dims": [[rows(rank, step), 64], [64, 64]]})
            trace.kernel("gemm", working, arrived, launch=working)
            trace.comm("allreduce", "0", range(ranks), arrived, ended, launch=working + 10, elements=1 << 20)
            if decorate:
                decorate(trace, arrived, ended)
        start = end
    parent.mkdir(exist_ok=True)
    for trace in traces:
        if written is None or trace.rank in written:
            trace.write(parent)
    return parent
