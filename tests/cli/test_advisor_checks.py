"""Each of the advisor's checks, at its threshold and just under it. Times are microseconds."""
import json

import pytest

from advice import Advice
from ascend import MAIN_THREAD, AscendRank, group_hash, ns
from kineto import KinetoRank

STEP = 1_000_000
VECTOR = "AI_VECTOR_CORE"
VIEWS = (7, 21, 22, 24, 26)  # their thresholds choose the rows of a sheet, and diagnose decides the result


def npu(number=0, work=10, step=STEP):
    """A rank with one step, which opens with one kernel."""
    rank = AscendRank(number)
    rank.step(1, 0, step)
    rank.op("aten::zeros", 0, 1)
    rank.call("aclrtGetDevice", 0, 1, level="acl")
    rank.kernel("Opening", 2, 2 + work, launch=1)
    rank.files = {}
    return rank


def gpu(number=0):
    rank = KinetoRank(number)
    rank.step(1, 0, STEP)
    rank.op("aten::zeros", 0, 2)
    rank.kernel("opening", 2, 12, launch=1)
    return rank


def write(parent, *ranks):
    for rank in ranks:
        path = rank.write(parent)
        for name, text in getattr(rank, "files", {}).items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_text(text)
    return parent


def measured(rank, name, start, end, counters, outputs="8", blocks=20, **columns):
    rank.kernel(name, start, end, outputShapes=outputs, **{"shapes": "8", **columns})
    row = rank.tables["COMPUTE_TASK_INFO"][-1]
    row["blockDim"] = blocks
    rank.tables["TASK_PMU_INFO"] += [dict(globalTaskId=row["globalTaskId"], name=rank.string(counter), value=value)
                                     for counter, value in counters.items()]


def chip(rank):
    rank.files[f"PROF_000001_20240101100000000_A/device_{rank.device}/info.json.{rank.device}"] = json.dumps(
        {"DeviceInfo": [{"ai_core_num": 20, "aiv_num": 40, "aic_frequency": "1800"}]})


def traffic(rank, number, transport, mb, ms, start=100, elapsed_ms=None):
    labels = dict(hccl_op_name=f"hcom_allReduce__1_{number}_1", group_name=group_hash("dp"), step="step1",
                  type="collective")
    rank.summaries["CommAnalyzerTime"].append(dict(
        labels, start_timestamp=ns(start) / 1000, elapse_time=elapsed_ms or ms, transit_time=ms, wait_time=0,
        synchronization_time=0, idle_time=0))
    rank.summaries["CommAnalyzerBandwidth"] += [dict(  # the totals repeat for each packet size
        labels, transport_type=transport, transit_size=mb, transit_time=ms, bandwidth=mb / ms, large_packet_ratio=0,
        package_size=size, count=1, total_duration=ms / 2) for size in (mb / 4, 3 * mb / 4)]


def with_stack(rank, *frames):
    chain = rank.tables["PYTORCH_API"][-1]["callchainId"] = rank.new_id()
    rank.tables["PYTORCH_CALLCHAINS"] += [dict(id=chain, stack=rank.string(frame), stackDepth=depth)
                                          for depth, frame in enumerate(frames)]


def run_ops(rank, start, *names):
    for offset, name in enumerate(names):
        rank.op(f"aten::{name}", start + 10 * offset, start + 10 * offset + 10)


def graph(*nodes):
    tensor = '      dtype: DT_FLOAT16\n      shape {\n        dim: 4\n        dim: 8\n      }\n      layout: "ND"\n'
    text = 'graph {\n  name: "net"\n'
    for name, op_type, *inputs in nodes:
        text += f'  op {{\n    name: "{name}"\n    type: "{op_type}"\n'
        text += "".join(f'    input: "{source}"\n' for source in inputs)
        text += '    attr {\n      key: "x"\n      value {\n        name: "not the node\'s"\n      }\n    }\n'
        text += f"    input_desc {{\n{tensor}    }}\n" * len(inputs) + f"    output_desc {{\n{tensor}    }}\n  }}\n"
    return text + "}\n"


CASES = []


def case(number, sheet, *rows, gain_us=None):
    """The builder makes ranks that just trigger check `number`, or with `hit` false just do not."""
    def register(build):
        CASES.append(pytest.param(number, sheet, list(rows), gain_us, build, id=build.__name__))
    return register


@case(1, "Environment Variable Issues", ("ACLNN_CACHE_LIMIT", "9999"))
def environment(hit):
    rank = npu()
    rank.metadata["ENV_VARIABLES"] = {"ASCEND_GLOBAL_LOG_LEVEL": "3", "HCCL_ALGO": "", "HOST_CACHE_CAPACITY": "20",
                                      "ACLNN_CACHE_LIMIT": "9999" if hit else "10000", "ASCEND_LAUNCH_BLOCKING": "0",
                                      "PYTORCH_NPU_ALLOC_CONF": "expandable_segments:True"}
    return [rank]


@case(2, "Overall Summary", ("Computing Time", 0.499, "49.90%"))
def overall(hit):
    rank = npu(step=1002, work=499 if hit else 501)
    rank.comm("allReduce", "dp", 0, 501 if hit else 503, 1002, launch=2)
    return [rank]


@case(3, "slow rank", (1, 0, 1000, 0, 0), (1, 1, 1061, 0, 0))
def slow_rank(hit):
    return [npu(0, 1000, step=1200), npu(1, 1061 if hit else 1060, step=1200)]


@case(4, "slow link", (1, 0, 0, 0, 0, 20, 100, 5), (1, 1, 0, 0, 0, 20, 100, 5), (1, 2, 0, 0, 0, 13.8, 69, 5))
def slow_link(hit):
    ranks = [npu(number) for number in range(3)]
    for rank, mb in zip(ranks, (100, 100, 69 if hit else 71)):
        traffic(rank, 0, "SDMA", mb, 5)
    return ranks


@case(5, "Kernel compare R2 vs R0", (1, "Opening", "AI_CORE", 1051, 1051, 1051, 1051, 1, 1000))
def kernel_compare(hit):
    return [npu(0, 1000), npu(1, 1000), npu(2, 1051 if hit else 1050)]


@case(6, "Api compare R1 vs R0", (1, "aten::cat", 0.9, 0.9, 0.9, 1, 0.1))
def api_compare(hit):
    ranks = [npu(0, step=1000), npu(1, step=1000)]
    for rank, idle, call in zip(ranks, (1000, 1052 if hit else 1051), (100, 900)):
        rank.op("aten::cat", 10, 10 + call)
        rank.kernel("Last", 10 + idle, 20 + idle, launch=999)
    return ranks


@case(7, "Memory Operator Issues", ("aclrtFree", 2, 10000, 6000))
def allocator(hit):
    rank = npu()
    rank.call("aclrtFree", 100, 4100, level="acl")
    rank.call("aclrtFree", 5000, 11000 if hit else 10999, level="acl")
    return [rank]


@case(7, "Memory Operator Issues", ("cudaMalloc", 1, 10000))
def allocator_on_gpu(hit):
    rank = gpu()
    rank.event("cuda_runtime", "cudaMalloc", 100, 10100 if hit else 10099)
    return [rank]


@case(8, "Byte Alignment Analysis", (f"hcom_allReduce__{group_hash('dp')[-3:]}_0_1", 4609, 50, 10, 0.0922), gain_us=10)
def alignment(hit):
    rank = npu()
    op = rank.comm("allReduce", "dp", 0, 100, 200)
    rank.transfer(op, "Memcpy", 100, 140, 0, 1, size=4096)
    rank.transfer(op, "Reduce_Inline", 140, 150, 0, 1, size=513 if hit else 511)
    rank.transfer(op, "Memcpy", 150, 160, 0, 0, size=1000, link="ON_CHIP")
    return [rank]


@case(9, "Bandwidth Contention Analysis", ("hcom_allReduce__1_0_1", 10, 14.3), gain_us=10000 * (1 - 14.3 / 18))
def contention(hit):
    rank = npu()
    rank.kernel("aclnnMatmul", 5000, 6000)
    traffic(rank, 0, "SDMA", 143 if hit else 144, 10)
    traffic(rank, 1, "SDMA", 20, 10, start=50000)  # slow, but alone
    return [rank]


@case(10, "Retransmission Analysis", ("(0, 1)", "hcom_allReduce__1_0_1", "step1", 1, 8, 4001, 0.002))
def retransmission(hit):
    ranks = [npu(0), npu(1)]
    traffic(ranks[0], 0, "RDMA", 8, 1, elapsed_ms=4000)
    traffic(ranks[1], 0, "RDMA", 8, 4001 if hit else 4000)
    traffic(ranks[0], 1, "RDMA", 8, 1, elapsed_ms=3999)  # not every member is held
    traffic(ranks[1], 1, "RDMA", 8, 5000)
    return ranks


@case(11, "Packet Analysis", (4, 1, 0.25, 2), gain_us=2000)
def packets(hit):
    rank = npu()
    for number, mb in enumerate([15.9] + [16] * (3 if hit else 4)):
        traffic(rank, number, "SDMA", mb, 2)
    return [rank]


@case(11, "Packet Analysis", (4, 1, 0.25, 0.02), gain_us=20)
def packets_on_gpu(hit):
    rank = gpu()
    for number, elements in enumerate([249_999] + [250_000] * (3 if hit else 4)):
        rank.comm("allreduce", "0", [0, 1], 1000 * number + 100, 1000 * number + (120 if number else 900),
                  launch=50 + number, elements=elements)
    return [rank]


@case(12, "Cube Operator Perf Analysis",
      ("set of performance optimization operators", "its busiest unit runs at 75% of its limit", "mm",
       "5120,2560;2560,5120", None, 55), gain_us=250)
def cube(hit):
    rank = npu()  # 2 * (2 * 5120 * 2560 + 5120 * 5120) bytes are 100 MiB
    measured(rank, "mm", 100, 1100, {"aic_mac_ratio": 0.6, "aic_mte2_ratio": 0.4}, op_type="MatMulV2",
             shapes="5120,2560;2560,5120", outputs="5120,5120" if hit else "5119,5120")
    return [rank]


@case(13, "FA Operator Perf Analysis", ("set of unaffine operators", "sequence length 77 is no multiple of 128", "fa",
                                        "2,8,77,128", "FLOAT16"))
def attention(hit):
    rank = npu()
    measured(rank, "fa", 100, 200, {"aic_mte2_ratio": 0.9}, op_type="FlashAttentionScore" if hit else "Softmax",
             core="MIX_AIC", shapes="2,8,77,128", outputs="2,8,77,8", inputDataTypes="FLOAT16")
    return [rank]


@case(14, "Vector Operator Perf Analysis",
      ("set of performance optimization operators", "its busiest unit runs at 67% of its limit", "Add"),
      gain_us=10 * (1 - 0.6 / 0.9))
def vector(hit):
    rank = npu(work=990 if hit else 991)
    measured(rank, "Add", 2000, 2010, {"aiv_vec_ratio": 0.1, "aiv_mte2_ratio": 0.3, "aiv_mte3_ratio": 0.2}, core=VECTOR)
    return [rank]


@case(15, "AI Core Frequency Issues", ("Opening", 1, 1000, "5.00%", 1710, 1710, 1710), gain_us=50)
def frequency(hit):
    rank = npu(work=1000)
    chip(rank)
    rank.tables["AICORE_FREQ"] += [dict(deviceId=0, timestampNs=ns(time), freq=mhz)
                                   for time, mhz in ((0, 1800), (500, 1710 if hit else 1711), (2000, 800))]
    return [rank]


@case(16, "fusion issues",
      (1, "net", "norm", "RmsNorm,Add", "RMSnormAddFusionPass", "RmsNorm", "4,8", "ND", "DT_FLOAT16", "4,8"),
      (1, "net", "sum", "RmsNorm,Add", "RMSnormAddFusionPass", "Add", "4,8;4,8", "ND;ND"), gain_us=20)
def graph_fusion(hit):
    rank = npu()
    rank.kernel("norm", 100, 150, op_type="RmsNorm")
    rank.kernel("sum", 150, 170, op_type="Add")
    rank.files["dump/ge_proto_00071_Build.txt"] = graph(("x", "Data"), ("norm", "RmsNorm", "x:0"),
                                                        ("sum", "Add", "x:0", "norm:0" if hit else "norm:-1"))
    return [rank]


@case(17, "Block Dim Issues", ("Add", "Add", VECTOR, 300, 200, 20), gain_us=200)
def block_dim(hit):
    rank = npu()
    chip(rank)
    measured(rank, "Add", 100, 200, {}, core=VECTOR, blocks=20 if hit else 80)
    measured(rank, "Add", 200, 500, {}, core=VECTOR, blocks=20 if hit else 80)
    return [rank]


@case(18, "Operator No Bound Issues", ("Mul", "Mul", VECTOR, 21, 0.2, 0, 0, 0, 0.4, 0), gain_us=10.5)
def no_bound(hit):
    rank = npu()
    measured(rank, "Mul", 100, 121 if hit else 120, {"aiv_vec_ratio": 0.2, "aiv_mte2_ratio": 0.4}, core=VECTOR)
    measured(rank, "Copy", 200, 900, {"aic_mte2_ratio": 0, "aiv_vec_ratio": 0.1, "aiv_mte2_ratio": 0.81}, core=VECTOR)
    return [rank]


@case(19, "AICPU Issues", ("Index", "Index", 20), gain_us=20)
def aicpu(hit):
    rank = npu(work=500)
    rank.kernel("Index", 1000, 1020 if hit else 1019, core="AI_CPU")
    return [rank]


@case(20, None)
def dynamic_shape(hit):
    rank = npu()
    rank.kernel("A", 100, 110, opState="dynamic")
    rank.kernel("B", 200, 210, opState="dynamic" if hit else "static")
    return [rank]


def starved_runs(rank, repeats, separate):
    for repeat in range(repeats):
        start = 1000 * (repeat + 1)
        separate(repeat, start - 10, start)
        for offset, name in ((0, "a"), (45, "b"), (90, "c")):
            rank.kernel(name, start + offset, start + offset + 10)
    return [rank]


@case(21, "OPERATOR SEQUENCE ANALYSIS BASE", (2, 4, 600, 180, None, 6, "False", "True", "a > b > c"))
def host_bound(hit):
    rank = npu()
    return starved_runs(rank, 6 if hit else 5, lambda number, *span: rank.comm("allReduce", "dp", number, *span))


@case(21, "OPERATOR SEQUENCE ANALYSIS BASE", (2, 4, 600, 180))
def host_bound_on_gpu(hit):
    rank = gpu()
    return starved_runs(rank, 6 if hit else 5, lambda _, *span: rank.comm("allreduce", "0", [0, 1], *span))


@case(21, "OPERATOR SEQUENCE ANALYSIS BASE", (1, 3, 180, 180, 145.8, 6, "True", "False"))
def mte_bound(hit):
    rank = npu()
    for start in range(12, 12 + 6 * 40, 40):
        for offset, name in enumerate("abc"):
            measured(rank, name, start + 10 * offset, start + 10 * offset + 10, {
                "aic_total_time": 10000, "aic_mte2_time": 6000, "aic_fixpipe_time": 2100 if hit else 2000,
                "aic_mac_ratio": 0.9})
        rank.kernel("break", start + 30, start + 40, core="AI_CPU")
    return [rank]


@case(22, "GC Analysis", ("1700000000000500", 1000))
def gc(hit):
    rank = npu()
    rank.tables["GC_RECORD"].append(dict(startNs=ns(500), endNs=ns(1500 if hit else 1499), globalTid=MAIN_THREAD))
    return [rank]


@case(22, "GC Analysis", ("1700000000000500", 1000))
def gc_on_gpu(hit):
    rank = gpu()
    rank.op("Python GC", 500, 1500 if hit else 1499, category="python_function")
    return [rank]


@case(23, "ConjecturedGcAnalysis", ("1700000000000012", 200001))
def suspected_gc(hit):
    rank = npu()
    rank.kernel("Late", 200013 if hit else 200012, 200100)
    rank.kernel("Later", 500100, 500200)
    rank.call("aclrtMemcpy", 300000, 303000, level="acl")  # 1% of the second pause
    return [rank]


@case(24, "Slow Dataloader Issues", ("enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__", 1, 10000))
def data_loader(hit):
    rank = npu()
    rank.op("enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__", 100, 10100 if hit else 10099)
    return [rank]


@case(24, "Slow Dataloader Issues", ("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", 1, 10000))
def data_loader_on_gpu(hit):
    rank = gpu()
    rank.op("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", 100, 10100 if hit else 10099,
            category="user_annotation")
    return [rank]


@case(25, "Affinity API Issues", ("torch_npu.npu_rotary_mul", None, 1, 50), gain_us=50)
def affinity(hit):
    rank = npu()
    run_ops(rank, 100, "chunk", "neg", "cat", "mul" if hit else "div", "add")
    rank.op("aten::empty", 121, 122)  # inside cat
    return [rank]


@case(26, "Synchronize Stream Issues", ("aclrtSynchronizeStream", None, 3))
def synchronisation(hit):
    rank = npu()
    for start in range(100, 500 if hit else 600, 100):
        rank.kernel(f"K{start}", start + 2, start + 12, launch=start)
        if start <= 300:
            rank.call("aclrtSynchronizeStream", start + 2, start + 13, level="acl")
    return [rank]


@case(26, "Synchronize Stream Issues", ("cudaStreamSynchronize", "aten::item", 20))
def synchronisation_on_gpu(hit):
    rank = gpu()
    for number in range(1, 100):
        rank.kernel(f"k{number}", 100 * number + 2, 100 * number + 12, launch=100 * number)
        if number <= (20 if hit else 19):
            rank.op("aten::item", 100 * number + 2, 100 * number + 20)
            rank.event("cuda_runtime", "cudaStreamSynchronize", 100 * number + 3, 100 * number + 13)
    return [rank]


@case(27, "Operator Dispatch Issues", ("operator dispatch", "aclopCompileAndExecute", 20, 1000), gain_us=1000)
def compilation(hit):
    rank = npu()
    for number in range(1, 21 if hit else 20):
        rank.call("aclopCompileAndExecute", 100 * number, 100 * number + 50, level="acl")
    return [rank]


@case(28, "SyncBatchNorm Issues", ("SyncBatchNorm", 20, 1000), gain_us=1000)
def sync_batch_norm(hit):
    rank = npu()
    for number in range(1, 21 if hit else 20):
        rank.op("SyncBatchNorm", 100 * number, 100 * number + 50)
    return [rank]


def test_every_check_has_a_case():
    assert {param.values[0] for param in CASES} == set(range(1, 29))


@pytest.mark.parametrize("number, sheet, rows, gain_us, build", CASES)
def test_triggers_at_its_threshold(clusteran, data, number, sheet, rows, gain_us, build):
    advice = Advice(clusteran, write(data, *build(True)))
    assert number in VIEWS or "triggered" in advice.results(number)
    found = advice.rows(sheet) if sheet else []
    assert [row[:len(wanted)] for row, wanted in zip(found, rows)] == rows
    assert len(found) == len(rows) or number in (2, 6)
    problem = advice.problem(next(row[1] for row in advice.rows("Checks") if row[0] == number))
    assert (problem["suggestion"] or "").startswith("1. ") == ("triggered" in advice.results(number))
    assert not {"{", "?"} & set(problem["description"] + (problem["suggestion"] or ""))
    if gain_us is not None:
        assert problem["income(us)"] == pytest.approx(gain_us, abs=0.002)


@pytest.mark.parametrize("number, sheet, rows, gain_us, build", CASES)
def test_passes_just_under_it(clusteran, data, number, sheet, rows, gain_us, build):
    advice = Advice(clusteran, write(data, *build(False)))
    assert sheet not in advice.book if number in VIEWS else list(advice.results(number)) == ["passed"]


@pytest.mark.parametrize("number, sheet, rows, gain_us, build", CASES)
def test_speaks_chinese(clusteran, data, number, sheet, rows, gain_us, build):
    advice = Advice(clusteran, write(data, *build(True)), "-l", "cn")
    for _, description, suggestion in advice.rows("问题综述", 3):
        for text in filter(None, (description, suggestion)):
            assert any("一" <= letter <= "龥" or letter == "。" for letter in text), text
            assert not {"{", "?"} & set(text)


def test_checks_without_their_facts_are_skipped_and_say_what_to_collect(clusteran, data):
    advice = Advice(clusteran, write(data, npu()))
    skipped = {row[0] for row in advice.rows("Checks") if row[2] == "skipped"}
    assert skipped == {1, 3, 4, 5, 6, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 20, 22, 24}
    assert "aic_metrics" in advice.remark(18) and "gc_detect_threshold" in advice.remark(22)


def test_kernels_of_an_unstated_core_do_not_pass_the_ai_cpu_check(clusteran, data):
    rank = AscendRank(0)
    rank.kernel("Index", 10, 200, core="N/A")
    assert list(Advice(clusteran, write(data, rank)).results(19)) == ["skipped"]


def test_launches_and_user_ranges_alone_do_not_pass_the_hosts_checks(clusteran, data):
    rank = AscendRank(0)
    rank.kernel("Only", 10, 20, launch=5)
    rank.op("forward", 0, 30, kind="mstx")
    advice = Advice(clusteran, write(data, rank))
    assert [list(advice.results(number)) for number in (7, 23, 24, 25, 26, 27, 28)] == [["skipped"]] * 7


@pytest.mark.parametrize("op_type, shapes, counters, remark", [
    ("MatMul", "8192,4096;4096,8192", {"aic_mac_ratio": 0.9, "aic_mte2_ratio": 0.5}, "limited by matrix arithmetic"),
    ("MatMul", "8192,4096;4096,8192", {"aic_mac_ratio": 0.8, "aic_mte2_ratio": 0.95},
     "limited by matrix arithmetic and loading"),
    ("MatMul", "8192,4096;4096,8190", {"aic_mac_ratio": 0.9}, "inner axis 8190 is no multiple of 256"),
    ("FlashAttentionScore", "2,8,256,128", {"aic_mte2_ratio": 0.8}, "limited by loading"),
    ("FlashAttentionScore", "2,8,256,128", {"aic_mte2_ratio": 0.799, "aiv_vec_ratio": 0.74},
     "its busiest unit runs at 99% of its limit"),
    ("FlashAttentionScore", "256,2,768", {"aiv_vec_ratio": 0.9}, "head size 96 is no multiple of 128"),
    ("FlashAttentionScoreGrad", "2,8,256,128", {"aic_fixpipe_ratio": 0.75}, "limited by writing out results"),
])
def test_names_the_limit_of_a_kernel(clusteran, data, op_type, shapes, counters, remark):
    rank = npu()
    measured(rank, "k", 100, 200, counters, op_type=op_type, shapes=shapes, outputs="2,8,256,8")
    sheet = f"{'Cube' if op_type == 'MatMul' else 'FA'} Operator Perf Analysis"
    advice = Advice(clusteran, write(data, rank))
    assert [row[1] for row in advice.rows(sheet)] == [remark]
    assert (advice.problem(sheet)["suggestion"] or "").startswith("1. Pad") == ("no multiple" in remark)
    assert list(advice.results(12 if op_type == "MatMul" else 13)) == [
        "triggered" if "no multiple" in remark else "passed"]


@pytest.mark.parametrize("op_type, rated", [("MatMulV3", 1), ("MatmulAllReduce", 0)])
def test_a_matmul_on_both_kinds_of_core_is_rated_unless_it_communicates(clusteran, data, op_type, rated):
    rank = npu()
    measured(rank, "plain", 100, 200, {"aic_mac_ratio": 0.9}, op_type="MatMul", shapes="8192,4096;4096,8192",
             outputs="8192,8192")
    measured(rank, "mixed", 200, 1200, {"aic_mac_ratio": 0.2}, op_type=op_type, core="MIX_AIC",
             shapes="8192,4096;4096,8192", outputs="8192,8192")
    rows = Advice(clusteran, write(data, rank)).records("Cube Operator Perf Analysis")
    assert [row["could win(us)"] for row in rows if row["op_name"] == "mixed"] == [750] * rated


@pytest.mark.parametrize("mask, is_advised", [("4096,4096", True), ("1,1,4096,4096", True), ("2048,2048", False),
                                              ("", False)])
def test_sparse_mode_is_advised_only_for_a_full_mask(clusteran, data, mask, is_advised):
    rank = npu()
    measured(rank, "fa", 100, 400_100, {"aic_mte2_ratio": 0.4}, op_type="FlashAttentionScore", core="MIX_AIC",
             shapes=f"1,8,4096,128;1,8,4096,128;1,8,4096,128;;;;{mask}", outputs="1,8,4096,8",
             inputDataTypes="DT_BF16;DT_BF16;DT_BF16;DT_BF16;UINT8;DT_BF16;BOOL")
    advice = Advice(clusteran, write(data, rank))
    assert [row["Could win (ms a step)"] for row in advice.records("Findings")
            if "sparse_mode" in row["Action"]] == [200] * is_advised
    assert [row["could win(us)"] for row in advice.records("FA Operator Perf Analysis")] == [200_000 * is_advised]


def test_the_evidence_names_the_kernel_that_could_win_most(clusteran, data):
    rank = npu()
    measured(rank, "a", 100, 9100, {"aiv_vec_ratio": 0.9}, core=VECTOR, op_type="Full")
    measured(rank, "b", 10_000, 12_000, {"aiv_vec_ratio": 0.1}, core=VECTOR, op_type="Slack", shapes="4,8;8")
    problem = Advice(clusteran, write(data, rank)).problem("Vector Operator Perf Analysis")
    assert problem["description"].startswith("Slack (4x8, 8) takes 2.0 ms in 1 call: its busiest unit runs at 14%")


@pytest.mark.parametrize("collective, is_hidden, gain_us", [("allreduce", False, 80), ("allreduce", True, 0),
                                                            ("send", False, None)])
def test_small_messages_cost_only_if_they_are_exposed_collectives(clusteran, data, collective, is_hidden, gain_us):
    rank = gpu()
    rank.kernel("gemm", 50, 9000 if is_hidden else 60, launch=20)
    for number in range(4):
        rank.comm(collective, "0", [0, 1], 1000 * number + 100, 1000 * number + 120, launch=1000 * number + 95,
                  elements=8)
    advice = Advice(clusteran, write(data, rank))
    assert [row["income(us)"] for row in advice.records("problems")
            if row["category"] == "Packet Analysis"] == [gain_us] * (gain_us is not None)
    assert ("Many small messages" in [row["Finding"] for row in advice.records("Findings")]) == bool(gain_us)


def test_checks_of_another_platform_are_not_listed(clusteran, data):
    advice = Advice(clusteran, write(data, gpu(0), gpu(1)))
    assert {row[0] for row in advice.rows("Checks")} == {2, 3, 5, 6, 7, 11, 21, 22, 23, 24, 26, 28}
    assert not any("Ascend devices" in (row[4] or "") for row in advice.rows("Checks"))


def test_vector_kernels_are_ranked_by_what_they_could_win(clusteran, data):
    rank = npu()
    measured(rank, "Small", 100, 200, {"aiv_vec_ratio": 0.07}, core=VECTOR)
    measured(rank, "Large", 200, 900, dict(aiv_vec_ratio=0.21, aiv_mte2_ratio=0.3, aiv_mte3_ratio=0.3), core=VECTOR)
    rows = Advice(clusteran, write(data, rank)).records("Vector Operator Perf Analysis")
    assert [(row["op_name"], row["time x headroom(us)"], row["could win(us)"]) for row in rows] == [
        ("Small", 70, 90), ("Large", 343, 70)]


def test_ranks_whose_calls_are_alike_get_no_comparison(clusteran, data):
    ranks = [npu(0, step=1000), npu(1, step=1000)]
    for rank, idle in zip(ranks, (1000, 1200)):
        rank.op("aten::cat", 10, 110)
        rank.kernel("Last", 10 + idle, 20 + idle, launch=999)
    advice = Advice(clusteran, write(data, *ranks))
    assert advice.results(6) == {"passed": "ranks 0-1"} and "Api compare R1 vs R0" not in advice.book


def test_dynamic_shapes_are_a_finding(clusteran, data):
    rank = npu()
    rank.kernel("A", 100, 110, opState="dynamic")
    findings = Advice(clusteran, write(data, rank)).records("Findings")
    assert "All kernels have dynamic shapes" in [row["Finding"] for row in findings]


def test_equal_calls_are_counted_and_stacks_start_in_the_users_code(clusteran, data):
    rank = npu()
    for start in (100, 200, 300):
        connection = rank.kernel("Cast", start + 5, start + 35, launch=start, core="AI_CPU", inputDataTypes="DOUBLE")
        rank.op("aten::to", start - 1, start + 3, [connection])
        with_stack(rank, "/env/site-packages/torch/_tensor.py(9): to", "model.py(40): forward", "train.py(7): main")
    advice = Advice(clusteran, write(data, rank), "-cv", "7.0.rc1")
    (row,) = advice.records("AICPU Issues")
    assert (row["calls"], row["total(us)"], row["stack_info"]) == (3, 90, "model.py(40): forward\ntrain.py(7): main")
    assert "lacks DOUBLE" in row["hints"] and "float32" in row["hints"]
    problem = advice.problem("AICPU Issues")
    assert (problem["problem count"], problem["total_time(us)"], problem["time ratio"]) == (3, 100, 0.9)


def test_all_spellings_of_a_fused_api_are_found_with_their_own_stacks(clusteran, data):
    rank = npu()
    for start, place, rest in ((100, "a.py(1): f", ["silu", "mul"]), (200, "b.py(2): g", ["mul", "sigmoid", "mul"]),
                               (300, "b.py(2): g", ["mul", "silu"])):
        run_ops(rank, start, "chunk")
        with_stack(rank, place)
        run_ops(rank, start + 10, *rest)
    write(data, rank)
    sites = [("torch_npu.npu_swiglu", "b.py(2): g", 2), ("torch_npu.npu_swiglu", "a.py(1): f", 1)]
    assert Advice(clusteran, data, "-cv", "8.0.RC1").rows("Affinity API Issues", 3) == sites
    assert list(Advice(clusteran, data, "-cv", "7.0.RC1").results(25)) == ["passed"]
    assert list(Advice(clusteran, data, env={"DISABLE_AFFINITY_API": "true"}).results(25)) == ["skipped"]


def test_graph_chains_with_two_producers_or_a_shortcut(clusteran, data):
    rank = npu()
    rank.files["g_Build.txt"] = graph(
        ("s1", "StridedSliceD"), ("s2", "StridedSliceD"), ("both", "ConcatD", "s1:0", "s2:0"),
        ("one", "ConcatD", "s1:0", "s1:1"), ("c", "Conv"), ("g", "Sigmoid", "c:0"), ("m", "Mul", "g:0", "c:0"),
        ("q", "Quant", "m:0"), ("m2", "Mul", "g:0"), ("q2", "Quant", "m2:0"))
    matched = {}
    for row in Advice(clusteran, write(data, rank)).records("fusion issues"):
        matched.setdefault(row["fusion_pattern"], []).append(row["op_name"])
    assert matched == {"StridedSliceConcatFusionPass": ["s1", "s2", "both"], "ConvToFullyConnectionFusionPass": ["c"],
                       "TbeConvSigmoidMulQuantFusionPass": ["c", "g", "m", "q"]}


def test_a_cut_off_graph_is_reported_and_its_check_skipped(clusteran, data):
    rank = npu()
    rank.files["g_Build.txt"] = graph(("c", "Conv"), ("d", "Relu", "c:0"))[:-40]
    advice = Advice(clusteran, write(data, rank))
    assert "g_Build.txt" in advice.stderr and list(advice.results(16)) == ["skipped"]


def test_the_tuning_file_lists_the_longest_kernels_first(clusteran, data):
    rank = npu()
    for number in range(12):
        measured(rank, f"k{number}", 1000 * (number + 1), 1000 * (number + 1) + 30 + number, {"aic_mac_ratio": 0.1})
    advice = Advice(clusteran, write(data, rank), "-pt", "mslite")
    (path,) = advice.directory.glob("operator_tuning_file_*.cfg")
    assert json.loads(path.read_text()) == {"tune_ops_name": [f"k{number}" for number in range(11, 1, -1)]}
    assert "converter_lite" in advice.problem("Operator No Bound Issues")["suggestion"]


def test_a_comparison_that_cannot_be_made_names_both_ranks(clusteran, data):
    ranks = [AscendRank(0), AscendRank(1)]
    for rank, start in zip(ranks, (100, 500)):
        rank.step(1, 0, 1000)
        rank.kernel("Only", start, 1000)
    assert Advice(clusteran, write(data, *ranks)).results(6) == {"skipped": "ranks 0-1"}


def test_a_run_of_kernels_with_long_names_fits_its_cell(clusteran, data):
    rank = gpu()
    for start in range(1000, 7000, 1000):
        rank.comm("allreduce", "0", [0, 1], start - 10, start)
        for offset, name in ((0, "a" * 24), (45, "b" * 80), (90, "c")):
            rank.kernel(name, start + offset, start + offset + 10)
    (row,) = Advice(clusteran, write(data, rank)).records("OPERATOR SEQUENCE ANALYSIS BASE")
    assert row["kernels"] == f"{'a' * 24} > {'b' * 21}... > c"
