"""memory_sum: what is live at the peak, what lies outside the allocator, growth, and the room that is left."""
import pytest

from ascend import AscendRank, ns
from kineto import KinetoRank

MIB = 1 << 20
AT_PEAK = "SELECT name, pass, origin, count, size FROM MemoryAtPeak"
OUTSIDE = "SELECT module, size FROM MemoryOutside"


class Allocator:
    """PyTorch's allocator on a GPU of 1,000 MiB, which has reserved 600 and holds 100 when the capture begins."""

    def __init__(self, has_totals=True):
        self.rank, self.total, self.has_totals = KinetoRank(0), 100, has_totals
        self.rank.header["deviceProperties"] = [{"id": 0, "totalGlobalMem": 1000 * MIB}]

    def change(self, time, address, size, tid=500):
        self.total += size
        totals = {"Total Allocated": self.total * MIB, "Total Reserved": 600 * MIB} if self.has_totals else {}
        self.rank.events.append({
            "ph": "i", "cat": "cpu_instant_event", "name": "[memory]", "pid": 500, "tid": tid, "ts": time,
            "args": {"Bytes": size * MIB, "Addr": address, "Device Type": 1, "Device Id": 0, **totals}})

    def allocate(self, operator, time, address, size, tid=500):
        self.rank.op(operator, time - 4, time + 9, tid=tid)
        self.rank.op("aten::empty", time - 1, time + 1, tid=tid)
        self.rank.kernel("gemm", time + 10, time + 20, launch=time + 2, tid=tid)
        self.change(time, address, size, tid)


def write_training(data, steps=3, leak=lambda step: 0, has_totals=True):
    memory = Allocator(has_totals)
    for step in range(steps):
        time = 1000 * step + 1000
        memory.rank.step(step, time, time + 1000)
        memory.allocate("aten::addmm", time + 100, 1, 50)
        memory.allocate("aten::addmm", time + 150, 2, 30)
        memory.allocate("aten::softmax", time + 200, 3, 20)
        memory.change(time + 250, 3, -20)
        if leak(step):
            memory.allocate("aten::clone", time + 300, 100 + step, leak(step))
        memory.rank.op("autograd::engine::evaluate_function: MmBackward0", time + 400, time + 600, tid=501)
        memory.rank.op("aten::copy_", time + 497, time + 520)
        memory.allocate("aten::mm", time + 500, 4, 200, tid=501)
        for address, size in (1, 50), (2, 30), (4, 200):
            memory.change(time + 700 + address, address, -size)
    memory.rank.write(data)


def said_by(result):
    return " ".join(result.stdout.split())


def test_what_is_live_at_the_peak_adds_up_by_operator_and_pass(clusteran, data):
    write_training(data)
    result = clusteran.run("memory_sum", data)
    assert result.select(AT_PEAK) == [("aten::mm", "backward", "this_step", 1, 200),
                                      (None, None, "before_capture", None, 100),
                                      ("aten::addmm", "forward", "this_step", 2, 80)]
    assert result.select("SELECT peak_allocated, peak_pass, outside, room, growth, rising_steps FROM MemoryByRank") == [
        (380, "backward", None, 400, 0, 0)]
    assert "at most 400.0 MiB" in said_by(result) and "grows" not in result.stdout


def test_without_totals_the_allocations_show_the_peak(clusteran, data):
    write_training(data, has_totals=False)
    result = clusteran.run("memory_sum", data)
    assert result.select("SELECT name, size FROM MemoryAtPeak") == [("aten::mm", 200), ("aten::addmm", 80)]
    assert result.select("SELECT peak_allocated, room FROM MemoryByRank") == [(None, None)]
    assert "That peaks at 280" in " ".join(result.stdout.split())


def test_without_addresses_a_release_goes_with_a_block_of_its_size(clusteran, data):
    memory = Allocator(has_totals=False)
    for step in range(3):
        time = 1000 * step + 1000
        memory.rank.step(step, time, time + 1000)
        for at, size in enumerate([50, 50, 30]):
            memory.allocate("aten::addmm", time + 100 + 50 * at, None, size)
        for at, size in enumerate([50, 30, 50]):
            memory.change(time + 700 + at, None, -size)
    memory.rank.write(data)
    result = clusteran.run("memory_sum", data)
    assert result.select("SELECT sum(count), sum(size) FROM MemoryAtPeak") == [(3, 130)]
    assert clusteran.query(data, "SELECT count(*), count(start_ns + end_ns) FROM allocation") == [(9, 9)]


def test_a_leak_is_named_with_the_steps_that_are_left(clusteran, data):
    write_training(data, steps=4, leak=lambda step: 10)
    result = clusteran.run("memory_sum", data)
    assert result.select("SELECT growth, rising_steps FROM MemoryByRank") == [(10, 3)]
    assert result.select("SELECT name, pass, count, steps, size FROM MemoryUnreleased") == [
        ("aten::clone", "forward", 3, 3, 30)]
    assert ("aten::clone", "forward", "earlier_step", 3, 30) in result.select(AT_PEAK)
    assert "within 58 steps" in said_by(result) and "what aten::clone allocated" in said_by(result)


def test_one_rise_is_no_leak(clusteran, data):
    write_training(data, steps=4, leak=lambda step: 90 * (step == 1))
    result = clusteran.run("memory_sum", data)
    assert result.select("SELECT rising_steps FROM MemoryByRank") == [(0,)] and "grows" not in result.stdout


def test_one_step_still_sees_what_the_earlier_ones_hold(clusteran, data):
    write_training(data, leak=lambda step: 10)
    assert clusteran.run("memory_sum", data, "--step_id", 1).select(
        "SELECT origin, sum(size) FROM MemoryAtPeak GROUP BY 1") == [
            ("before_capture", 100), ("earlier_step", 10), ("this_step", 290)]


MODULES = {"SLOG": 0, "HCCL": 1200, "RUNTIME": 70, "APP": 4000, "GE": 80}


def write_modules_db(data):
    rank = AscendRank(0)
    rank.tables["MEMORY_RECORD"].append(dict(component=rank.string("PTA+GE"), timestamp=ns(10), deviceId=0,
                                             totalAllocated=3000 * MIB, totalReserved=4080 * MIB, totalActive=0))
    rank.tables["NPU_MEM"] = [dict(type=rank.string(kind), hbm=size * MIB, timestampNs=ns(10), deviceId=0)
                              for kind, size in (("app", 5400), ("device", 9000))]
    for number, (module, size) in enumerate(MODULES.items()):
        rank.tables["ENUM_MODULE"].append(dict(id=number, name=module))
        rank.tables["NPU_MODULE_MEM"] += [
            dict(moduleId=number, timestampNs=ns(time), totalReserved=size * MIB * time // 20, deviceId=0)
            for time in (10, 20)]
    rank.write(data)


def write_modules_text(data, unit="MB", column="Total Reserved"):
    output = data / "rank0_ascend_pt" / "ASCEND_PROFILER_OUTPUT"
    output.mkdir(parents=True)
    (output.parent / "profiler_info_0.json").write_text('{"rank_id": 0}')
    (output / "memory_record.csv").write_text(
        "Component,Timestamp(us),Total Allocated(MB),Total Reserved(MB),Total Active(MB),Stream Ptr,Device Type\n"
        "PTA+GE,1700000000000010.0\t,3000,4080,3000,2,NPU:0\nAPP,1700000000000011.0\t,,5400,,,NPU:0\n")
    (output / "npu_module_mem.csv").write_text(
        f"Device_id,Component,Timestamp(us),{column}({unit}),Device\n" + "".join(
            f"0,{module},17000000000000{time}.0\t,{size * time / 20 * (1024 if unit == 'KB' else 1)},NPU:0\n"
            for module, size in MODULES.items() for time in (10, 20)))


@pytest.mark.parametrize("write", [write_modules_db, write_modules_text, lambda data: write_modules_text(data, "KB")])
def test_what_lies_outside_the_allocator_takes_room(write, clusteran, data, tmp_path):
    write(data)
    result = clusteran.run("memory_sum", data, "--device_memory", 8)
    assert result.select(OUTSIDE) == [("HCCL", 1200), ("RUNTIME", 70), (None, 50)]
    assert result.select("SELECT outside, capacity, room FROM MemoryByRank") == [(1320, 8192, 2792)]
    clusteran("load", "-d", data, "-o", tmp_path / "stored")
    stored = clusteran.run("memory_sum", next((tmp_path / "stored").rglob("cluster_trace.db")))
    assert stored.select(OUTSIDE) == [("HCCL", 1200), ("RUNTIME", 70), (None, 50)]
    assert stored.select("SELECT room FROM MemoryByRank") == [(None,)] and "--device_memory" in stored.stdout


def test_a_module_table_without_sizes_is_named(clusteran, data):
    write_modules_text(data, column="Something")
    result = clusteran.run("memory_sum", data)
    assert "npu_module_mem.csv" in result.stderr and result.select(OUTSIDE) == [(None, 1320)]


def test_the_devices_memory_is_checked(clusteran, data):
    write_modules_db(data)
    assert "above 0" in clusteran.run("memory_sum", data, "--device_memory", 0, status=2).stderr
    assert "must be wrong" in said_by(clusteran.run("memory_sum", data, "--device_memory", 2))
