"""One rank's step and communication summaries, written as Ascend's text files or as analysis.db."""
import json

from ascend import AscendRank, group_hash, write_tables

STEP_COLUMNS = {
    "Computing": "computing", "Communication(Not Overlapped)": "communication_not_overlapped",
    "Overlapped": "overlapped", "Communication": "communication", "Free": "free", "Stage": "stage", "Bubble": "bubble",
    "Communication(Not Overlapped and Exclude Receive)": "communication_not_overlapped_and_exclude_receive",
    "Preparing": "preparing"}
UNUSED = {"Transit Size(MB)": 0, "Transit Time(ms)": 0, "Bandwidth(GB/s)": 0, "Large Packet Ratio": 0,
          "Size Distribution": {}}


def share(part, other):
    return round(part / (part + other), 4) if part + other else 0


class SummaryRank(AscendRank):
    def __init__(self, rank, **options):
        super().__init__(rank, **options)
        self.steps, self.operators, self.links = {}, [], []

    def step_time(self, step, computing, exposed=20.0, free=5.0):
        figures = [computing, exposed, 1.0, exposed + 1, free, computing + exposed + free, 0.0, exposed, 2.0]
        self.steps[step] = dict(zip(STEP_COLUMNS, figures))
        return self

    def operator(self, name, communicator, elapsed, transit=1.0, wait=2.0, packets=None, large=0.0, step=1):
        """`packets` maps a size in MB to (count, ms), on HCCS."""
        self.operators.append((step, name, group_hash(communicator), elapsed, transit, wait, packets or {}, large))
        return self

    def link(self, communicator, src, dst, size, time, name="allreduce-total", step=1):
        self.links.append((step, name, group_hash(communicator), src, dst, "LOCAL" if src == dst else "HCCS", size,
                           time))
        return self

    def write_as(self, form, parent):
        """`form` is text or db; neither has a timeline or a profiler database."""
        directory = parent / f"{self.host}_{1000 + self.rank}_20240101100000000_ascend_pt"
        output = directory / "ASCEND_PROFILER_OUTPUT"
        output.mkdir(parents=True)
        (directory / f"profiler_info_{self.rank}.json").write_text("{}")
        (directory / "profiler_metadata.json").write_text(json.dumps(self.metadata))
        (self.write_text if form == "text" else self.write_analysis)(output)
        return output

    def write_text(self, output):
        rows = [["Step", *STEP_COLUMNS]] + [[step, *figures.values()] for step, figures in self.steps.items()]
        (output / "step_trace_time.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
        times, matrix = {}, {}
        for step, name, group, elapsed, transit, wait, packets, large in self.operators:
            section(times, step, name)[f"{name}@{group}"] = {
                "Communication Time Info": {
                    "Start Timestamp(us)": 1700000000000000.5, "Elapse Time(ms)": elapsed, "Transit Time(ms)": transit,
                    "Wait Time(ms)": wait, "Synchronization Time(ms)": wait / 2,
                    "Idle Time(ms)": elapsed - transit - wait,
                    "Wait Time Ratio": share(wait, transit), "Synchronization Time Ratio": share(wait / 2, transit)},
                "Communication Bandwidth Info": {"RDMA": UNUSED, "HCCS": traffic(packets, large)}}
        for step, name, group, src, dst, transport, size, time in self.links:
            section(matrix, step, name).setdefault(f"{name}@{group}", {})[f"{src}-{dst}"] = {
                "Transport Type": transport, "Transit Size(MB)": size, "Transit Time(ms)": time}
        (output / "communication.json").write_text(json.dumps(times))
        (output / "communication_matrix.json").write_text(json.dumps(matrix))

    def write_analysis(self, output):
        tables = {"CommAnalyzerTime": [], "CommAnalyzerBandwidth": []}
        for step, name, group, elapsed, transit, wait, packets, large in self.operators:
            key = dict(hccl_op_name=name, group_name=group, step=f"step{step}", type=kind_of(name))
            tables["CommAnalyzerTime"].append(dict(
                key, start_timestamp=1700000000000000.5, elapse_time=elapsed, transit_time=transit, wait_time=wait,
                synchronization_time=wait / 2, idle_time=elapsed - transit - wait))
            size, time, rate, *_ = traffic(packets, large).values()
            tables["CommAnalyzerBandwidth"] += [
                dict(key, transport_type="HCCS", transit_size=size, transit_time=time, bandwidth=rate,
                     large_packet_ratio=large, package_size=packet, count=count, total_duration=ms)
                for packet, (count, ms) in packets.items()]
        tables["StepTraceTime"] = [dict(step=str(step), **{STEP_COLUMNS[name]: value for name, value in row.items()})
                                   for step, row in self.steps.items()]
        tables["CommAnalyzerMatrix"] = [
            dict(hccl_op_name=name, group_name=group, src_rank=str(src), dst_rank=str(dst), transport_type=transport,
                 transit_size=size, transit_time=time, step=f"step{step}", type=kind_of(name), op_name="")
            for step, name, group, src, dst, transport, size, time in self.links]
        write_tables(output / "analysis.db", tables)


def kind_of(name):
    return "p2p" if "send" in name or "receive" in name else "collective"


def section(document, step, name):
    return document.setdefault(f"step{step}", {"p2p": {}, "collective": {}})[kind_of(name)]


def traffic(packets, large):
    size, time = sum(mb * count for mb, (count, _) in packets.items()), sum(ms for _, ms in packets.values())
    return dict(zip(UNUSED, [size, time, round(size / time, 4) if time else 0, large,
                             {str(mb): list(pair) for mb, pair in packets.items()}]))
