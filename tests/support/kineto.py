"""Small PyTorch Kineto traces. Times are microseconds after EPOCH_US."""
import gzip
import json

EPOCH_US = 1_700_000_000_000_000
MAIN_THREAD = 500


class KinetoRank:
    """Collects one rank's events; `events` and `header` take any others. write() makes the file."""

    def __init__(self, rank, world_size=1, host=None):
        self.rank, self.events, self.correlation = rank, [], 0
        self.header = {"schemaVersion": 1, "baseTimeNanoseconds": EPOCH_US * 1000,
                       "distributedInfo": {"backend": "nccl", "rank": rank, "world_size": world_size}}
        if host:
            self.header["host_name"] = host

    def event(self, category, name, start, end, pid=500, tid=MAIN_THREAD, args=None):
        self.events.append({"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid, "ts": start,
                            "dur": round(end - start, 3), "args": args or {}})

    def step(self, number, start, end):
        self.event("user_annotation", f"ProfilerStep#{number}", start, end)

    def op(self, name, start, end, category="cpu_op", tid=MAIN_THREAD, args=None):
        self.event(category, name, start, end, tid=tid, args=args)

    def kernel(self, name, start, end, launch=None, stream=7, category="kernel", tid=MAIN_THREAD, args=None):
        """`launch` is when a call of 1 us on the thread `tid` launched it."""
        self.correlation += 1
        if launch is not None:
            self.event("cuda_runtime", "cudaLaunchKernel", launch, launch + 1, tid=tid,
                       args={"correlation": self.correlation})
        self.event(category, name, start, end, pid=0, tid=stream,
                   args={"device": 0, "stream": stream, "correlation": self.correlation, **(args or {})})

    def comm(self, collective, group, ranks, start, end, launch=None, elements=1024, role="undefined", stream=20,
             args=None):
        """An NCCL kernel; `collective` is as PyTorch spells it: allreduce, _allgather_base, send."""
        self.kernel("ncclDevKernel_Generic(ncclDevKernelArgsStorage<4096ul>)", start, end, launch, stream, args={
            "Collective name": collective, "In msg nelems": elements, "Out msg nelems": elements, "dtype": "Float",
            "Group size": len(ranks), "Process Group Name": group, "Process Group Description": role,
            "Process Group Ranks": str(list(ranks)), **(args or {})})

    def text(self):
        return json.dumps({**self.header, "traceEvents": self.events})

    def write(self, parent, name=None):
        path = parent / (name or f"rank{self.rank}.pt.trace.json")
        content = self.text().encode()
        path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
        return path
