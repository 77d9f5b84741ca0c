"""Ascend text captures that hold only step times and links, so that thousands of ranks are cheap."""
import json

HEADER = ("Step,Computing,Communication(Not Overlapped),Overlapped,Communication,Free,Stage,Bubble,"
          "Communication(Not Overlapped and Exclude Receive),Preparing\n")
STEP_US = 100_000


def write_job(parent, ranks, steps=2, slow_rank=None, slow_link=None):
    """Ranks compute for 50 ms a step, the slow one for 80. Each sends to the next at 20 GB/s, or at 2."""
    for rank in range(ranks):
        directory = parent / f"host_{rank}_20240101100000000_ascend_pt"
        output = directory / "ASCEND_PROFILER_OUTPUT"
        output.mkdir(parents=True)
        (directory / f"profiler_info_{rank}.json").write_text("{}")
        computing = 80_000 if rank == slow_rank else 50_000
        waiting = STEP_US - 1000 - computing
        (output / "step_trace_time.csv").write_text(HEADER + "".join(
            f"{step},{computing},{waiting},0,{waiting},1000,{STEP_US},0,{waiting},0\n" for step in range(1, steps + 1)))
        links = {f"{rank}-{rank}": link("LOCAL", 100, 0.1),
                 f"{rank}-{(rank + 1) % ranks}": link("HCCS", 100, 50 if rank == slow_link else 5),
                 f"{rank}-{(rank + 2) % ranks}": link("HCCS", 0.000004, 0.004)}
        (output / "communication_matrix.json").write_text(
            json.dumps({"step1": {"p2p": {}, "collective": {"allreduce-total@123": links}}}))


def link(transport, megabytes, milliseconds):
    return {"Transport Type": transport, "Transit Size(MB)": megabytes, "Transit Time(ms)": milliseconds,
            "Bandwidth(GB/s)": megabytes / milliseconds, "Op Name": ""}
