"""Communication as frameworks do it: batches, NCCL's payloads, and the kernels of other libraries."""
import json
import struct

import pytest
from pytest import approx

from ascend import AscendRank
from kineto import KinetoRank
from nvtx import NsysExport

SEND_RECV = "ncclDevKernel_SendRecv(ncclDevKernelArgsStorage<4096ul>)"
ALL_GATHER = "ncclDevKernel_AllGather_RING_LL(ncclDevKernelArgsStorage<4096ul>)"
ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<4096ul>)"
OPERATORS = "SELECT collective, communicator, group_size, peer, bytes FROM comm_op"


def stated(collective, ranks, group="7", elements=1000, **more):
    return {"Collective name": collective, "In msg nelems": elements, "Out msg nelems": elements, "dtype": "Float",
            "Group size": len(ranks), "Process Group Name": group, "Process Group Ranks": str(list(ranks)),
            **{key.replace("_", " "): value for key, value in more.items()}}


def state_groups(trace, **groups):
    trace.header["distributedInfo"]["pg_config"] = [
        {"pg_name": role, "pg_desc": role, "pg_size": len(ranks), "ranks": list(ranks)}
        for role, ranks in groups.items()]


def launch_batch(trace, time, calls, kernel, start, end):
    """As PyTorch records it: the calls only queue their work, and nccl:coalesced launches it."""
    for index, call in enumerate(calls):
        trace.op("record_param_comms", time + 10 * index, time + 10 * index + 5, args=call)
    time += 10 * len(calls)
    trace.op("nccl:coalesced", time, time + 8, "user_annotation")
    if kernel:
        trace.kernel(kernel, start, end, launch=time + 2, stream=20)


def write_straggler_job(data, Rank, exchange):
    """Rank 2 computes for 12 ms and the others for 8. All leave `exchange` 1 ms after it arrives."""
    for number in range(4):
        rank = Rank(number, 4) if Rank is KinetoRank else Rank(number)
        for step in range(4):
            begin = 1000 + 13_200 * step
            arrival = begin + (12_100 if number == 2 else 8100)
            rank.step(step, begin, begin + 13_200)
            rank.kernel("gemm", begin + 100, arrival, launch=begin + 5)
            exchange(rank, begin + 50, arrival, begin + 13_100)
        rank.write(data)


def assert_straggler_is_found(clusteran, data):
    result = clusteran.run("diagnose,step_budget", data)
    assert "1. On rank 2" in result.stdout and "[slow_compute" in result.stdout
    assert "4.00 ms a step" in result.stdout
    assert result.select("SELECT rank, max(wait_us) FROM StepBudget GROUP BY rank") == [
        (0, approx(4000)), (1, approx(4000)), (2, 0), (3, approx(4000))]


# ---- Kernels by name ----

@pytest.mark.parametrize("name, collective", [
    ("void deep_ep::intranode::dispatch<8, 768, 8192>(int4*)", "dispatch"),
    ("void deep_ep::legacy::internode_ll::combine<false, 7168>(void*)", "combine"),
    ("void some_fork::ep::internode::notify_dispatch<false, 2>(int const*)", "dispatch"),
    ("void dpsk::ep::internode::dispatch_ll<true>(void*)", "dispatch"),
    ("void dpsk::ep::internode::cached_notify<false>(int)", "barrier"),
    ("void primus_turbo::deep_ep::intranode::cached_notify_combine<8>(void**)", "combine"),
    ("_ZN7deep_ep9intranode7combineI12hip_bfloat16Li8EEEvPT_", "combine"),
    ("void deep_ep::elastic::hybrid_dispatch_impl<true>(void*)", "dispatch"),
    ("void deep_ep::elastic::pp_recv_impl<4>(void*)", "receive"),
    ("void hybrid_ep::combine_kernel<128>(int)", "combine"),
    ("void mori::moe::EpDispatchIntraNodeKernel<float>(int)", "dispatch"),
    ("void (anonymous namespace)::combineKernel<float, 32u>(float*)", "combine"),
    ("void tensorrt_llm::kernels::moe_comm::moeA2ADispatchKernel<8>(int const*)", "dispatch"),
    ("c10d::symmetric_memory::barrier_kernel(unsigned int**, int)", "barrier"),
    ("void (anonymous namespace)::two_shot_all_reduce_kernel_inplace<float, 16, 8>(float**)", "all_reduce"),
    ("c10d::nvshmem_extension::allToAllV(void*, void*)", "all_to_all"),
    ("void flashinfer::trtllm_mnnvl_allreduce::twoshotAllreduceKernel<8>(int)", "all_reduce"),
    ("void aiter::reduce_scatter_cross_device_store<float, 8>(aiter::RankData*)", "reduce_scatter"),
    ("void deep_ep::layout::get_dispatch_layout<256, 4, 8>(long const*)", None),
    ("void dpsk::ep::internode::get_dispatch_layout<256>(long const*)", None),
    ("void deep_ep::elastic::combine_reduce_epilogue_impl<true>(void*)", None),
    ("void tensorrt_llm::kernels::moe_comm::moeA2APrepareDispatchKernel(int*)", None),
    ("void flash::flash_fwd_splitkv_combine_kernel<128>(Params)", None),
    ("triton_poi_fused_one_shot_all_reduce_add_3", None)])
def test_kernels_are_known_by_name(name, collective, clusteran, data):
    rank = KinetoRank(0)
    rank.kernel(name, 10, 20)
    rank.write(data)
    assert clusteran.query(data, "SELECT collective FROM comm_op") == ([(collective,)] if collective else [])


def test_a_straggler_shows_through_deepep(clusteran, data):
    write_straggler_job(data, KinetoRank, lambda rank, launch, start, end: rank.kernel(
        "void fork::intranode::notify_dispatch<4>(int*)", start, end, launch, stream=20))
    assert_straggler_is_found(clusteran, data)


def test_experts_have_a_group_of_their_own_on_a_shared_stream(clusteran, data):
    rank = KinetoRank(0, 4)
    state_groups(rank, tp=[0, 1], ep=range(4))
    for index, name in enumerate(["vllm::cross_device_reduce_1stage", "deep_ep::internode::cached_notify",
                                  "deep_ep::internode::dispatch"]):
        rank.kernel(name, 10 * index + 10, 10 * index + 15)
    rank.write(data)
    assert clusteran.query(data, "SELECT communicator FROM comm_op") == [("unnamed_0",), ("ep",), ("ep",)]


def test_a_copy_between_devices_is_exposed_communication(clusteran, data):
    rank = KinetoRank(0)
    rank.step(1, 0, 1000)
    rank.kernel("gemm", 100, 500, launch=5)
    rank.kernel("Memcpy PtoP (Device -> Device)", 400, 800, launch=10, stream=9, category="gpu_memcpy")
    rank.kernel("Memcpy DtoD (Device -> Device)", 800, 900, launch=15, category="gpu_memcpy")
    rank.write(data)
    assert clusteran.query(data, "SELECT compute_us, communication_us, transfer_us, copy_us FROM step_budget") == [
        (400, 300, 300, 100)]


@pytest.mark.parametrize("helper", ["void c10d::checkForNaN<float>(float*, unsigned long)", "scale_before_sending",
                                    "void at::native::vectorized_elementwise_kernel<4>(int)"])
def test_only_the_collectives_own_kernel_is_the_collective(helper, clusteran, data):
    rank = KinetoRank(0, 2)
    for name, start in (helper, 100), (ALL_REDUCE, 200), (helper, 300):
        rank.kernel(name, start, start + 50, launch=start / 10, stream=20, args=stated("allreduce", [0, 1]))
    rank.kernel("next_years_library", 400, 450, launch=40, stream=20, args=stated("broadcast", [0, 1]))
    rank.write(data)
    assert clusteran.query(data, "SELECT kind FROM kernel") == [("compute",), ("communication",)] * 2
    assert clusteran.query(data, "SELECT collective FROM comm_op") == [("all_reduce",), ("broadcast",)]


# ---- Kernels that both compute and communicate ----

@pytest.mark.parametrize("name, op_type, collective", [
    ("MoeDistributeDispatchV2", None, "dispatch"), ("MoeDistributeCombineAddRmsNorm", None, "combine"),
    ("aclnnMoeDistributeCombine_MoeDistributeCombine_MoeDistributeCombine", "N/A", "combine"),
    ("DispatchFFNCombine", None, "dispatch"), ("MatmulAllReduce", None, "all_reduce"),
    ("AllGatherMatmul", None, "all_gather"), ("MatmulReduceScatterV2", None, "reduce_scatter"),
    ("GroupedMatMulAlltoAllv", None, "all_to_all")])
def test_ranks_wait_inside_fused_kernels(name, op_type, collective, clusteran, data):
    write_straggler_job(data, AscendRank, lambda rank, launch, start, end: rank.kernel(
        name, start, end, launch, op_type=op_type))
    assert_straggler_is_found(clusteran, data)
    assert clusteran.query(data, "SELECT DISTINCT collective, members FROM collective_member") == [(collective, 4)]


def test_msprofs_tables_keep_a_fused_kernel_as_computing(clusteran, data):
    write_straggler_job(data, AscendRank, lambda rank, launch, start, end: rank.kernel(
        "MoeDistributeDispatchV2", start, end, launch))
    assert clusteran.query(data, "SELECT DISTINCT computing_us, communication_us, (SELECT count(*) FROM comm_op), "
                           "(SELECT count(*) FROM comm_call) FROM step_time") == [(13_000, 0, 0, 16)]


def test_the_helpers_of_a_fused_operator_only_compute(clusteran, data):
    rank = AscendRank(0)
    for index, name in enumerate(["aclnnMatmulAllReduce_CastAiCore_Cast", "MatmulAllReduceMc2AicpuKernel",
                                  "aclnnMoeDistributeDispatchV2_CastAiCore_Cast", "GroupedMatmul"]):
        rank.kernel(name, 100 * index + 100, 100 * index + 150, op_type="N/A")
    rank.write(data)
    assert clusteran.query(data, "SELECT compute_us, communication_us FROM step_budget") == [(200, 0)]


def test_fused_kernels_are_matched_within_their_stated_groups(clusteran, data):
    for number in range(4):
        rank, pair = AscendRank(number), [number & 2, number | 1]
        rank.group(f"experts_{pair[0]}", "ep", pair)
        rank.step(1, 0, 5000)
        rank.kernel("gemm", 100, 500, launch=5)
        rank.comm("allReduce", f"experts_{pair[0]}", 0, 500, 600, launch=10)
        rank.kernel("MoeDistributeDispatch", 1000 * (number + 1), 1000 * pair[1] + 1100, launch=15)
        rank.write(data)
    assert clusteran.query(data, "SELECT members, wait_ns FROM collective_member WHERE collective = 'dispatch'") == [
        (2, 1_000_000), (2, 0)] * 2


def test_a_host_that_stalls_is_found_without_steps_or_operators(clusteran, data):
    for number in range(4):
        rank = AscendRank(number)
        for step in range(12):
            time = 1000 + 6000 * step
            late = 2500 if number == 1 else 0
            rank.kernel("GatherV2", time + late, time + late + 50)
            rank.kernel("MatMulV2", time + late + 50, time + late + 1000)
            rank.kernel("MoeDistributeDispatchV2", time + late + 1000, time + 3600)
            rank.kernel("GroupedMatmul", time + 3600, time + 5500)
            rank.kernel("MoeDistributeCombineV2", time + 5500, time + 5600)
            rank.kernel("ArgMaxV2", time + 5600, time + 5900)
        rank.write(data)
    assert clusteran.run("diagnose", data).select("SELECT cause, ranks FROM Diagnosis")[0] == ("slow_host", "1")


# ---- Batches ----

PIPELINE = [0, 2, 4, 6]


@pytest.mark.parametrize("calls, kernel, wanted", [
    ([stated("send", PIPELINE, Dst_Rank=4)], SEND_RECV, ("send", "7", 4, 2, 4000)),
    ([stated("recv", PIPELINE, Src_Rank=0)] * 2, SEND_RECV, ("receive", "7", 4, 0, 8000)),
    ([stated("send", PIPELINE, Dst_Rank=4), stated("recv", PIPELINE, elements=3000, Src_Rank=4)], SEND_RECV,
     ("send_receive", "7", 4, 2, 12_000)),
    ([stated("send", PIPELINE, Dst_Rank=4), stated("send", PIPELINE, Dst_Rank=0)], SEND_RECV,
     ("send_receive", "7", 4, None, 8000)),
    ([stated("allgather_into_tensor_coalesced", [2, 3])], ALL_GATHER, ("all_gather", "7", 2, None, 4000)),
    ([stated("allreduce", [2, 3]), stated("wait", [2, 3]), stated("allreduce", [2, 3], dtype="Half")],
     "ncclDevKernel_Generic", ("all_reduce", "7", 2, None, 6000)),
    ([stated("allreduce", [2], "1"), stated("allreduce", [2, 3])], ALL_REDUCE, ("all_reduce", "7", 2, None, 4000))])
def test_a_batch_is_described_by_the_calls_before_its_launch(calls, kernel, wanted, clusteran, data):
    rank = KinetoRank(2, 8)
    state_groups(rank, default_pg=range(8))
    launch_batch(rank, 10, calls, kernel, 500, 600)
    rank.write(data)
    assert clusteran.query(data, OPERATORS) == [wanted]


def test_a_batch_takes_no_call_that_was_launched_already(clusteran, data):
    rank = KinetoRank(2, 8)
    state_groups(rank, default_pg=range(8))
    rank.op("record_param_comms", 10, 20, args=stated("send", PIPELINE, Dst_Rank=6))
    rank.kernel(SEND_RECV, 1000, 1100, launch=15, stream=20)
    launch_batch(rank, 100, [stated("send", PIPELINE, Dst_Rank=4)], None, 0, 0)
    rank.op("record_param_comms", 150, 160, tid=501, args=stated("send", PIPELINE, Dst_Rank=4))
    launch_batch(rank, 200, [stated("recv", PIPELINE, Src_Rank=0)], SEND_RECV, 1200, 1300)
    rank.write(data)
    assert clusteran.query(data, "SELECT collective, peer FROM comm_op") == [("send", 3), ("receive", 0)]


def test_a_straggler_shows_through_coalesced_collectives(clusteran, data):
    def exchange(rank, launch, start, end):
        state_groups(rank, default_pg=range(4), tp=[rank.rank & 2, rank.rank | 1])
        launch_batch(rank, launch, [stated("_allgather_base", range(4), "dp")] * 3, ALL_GATHER, start, end)

    write_straggler_job(data, KinetoRank, exchange)
    assert_straggler_is_found(clusteran, data)


@pytest.mark.parametrize("stream, group", [(20, "dp"), (7, "unnamed_0")])
def test_an_operator_without_a_group_has_that_of_its_streams_others(stream, group, clusteran, data):
    rank = KinetoRank(0, 4)
    state_groups(rank, default_pg=range(4), dp=[0, 2])
    rank.kernel("gemm", 50, 100)
    rank.comm("allreduce", "dp", [0, 2], 100, 200, stream=stream)
    rank.kernel(ALL_GATHER, 300, 400, stream=stream)
    rank.write(data)
    assert clusteran.query(data, "SELECT communicator FROM comm_op") == [("dp",), (group,)]


@pytest.mark.parametrize("members, peer, position", [
    (PIPELINE, 2, 1), (PIPELINE, 0, 0), ([1, 2, 3, 6], 2, 1), ([2, 3, 4, 6], 1, 1), (PIPELINE, 7, None)])
def test_a_peer_is_a_rank_of_the_job_if_it_can_be(members, peer, position, clusteran, data):
    rank = KinetoRank(6, 8)
    rank.comm("send", "7", members, 100, 200, args={"Dst Rank": peer})
    rank.write(data)
    assert clusteran.query(data, "SELECT peer FROM comm_op") == [(position,)]


# ---- NCCL's ranges in Nsight Systems ----

HASH = 0xfedcba9876543211
SCHEMAS = {1: [("NCCL communicator ID", "Q"), ("No. of ranks", "i"), ("Rank", "i")],
           2: [("NCCL communicator ID", "Q"), ("Message size [bytes]", "Q")],
           3: [("NCCL communicator ID", "Q"), ("Message size [bytes]", "Q"), ("Peer rank", "i")]}


class NcclExport(NsysExport):
    """`form` is how the payloads were exported: blob, hex, json, or not at all."""

    def __init__(self, form):
        super().__init__()
        self.form = form
        self.tables["NVTX_PAYLOAD_SCHEMA_ENTRIES"] = [
            dict(domainId=1, schemaId=schema, name=name,
                 offset=struct.calcsize("<" + "".join(code for _, code in fields[:index])) or None)
            for schema, fields in SCHEMAS.items() for index, (name, _) in enumerate(fields)]

    def call(self, name, start, end, schema, *values):
        payload = struct.pack("<" + "".join(code for _, code in SCHEMAS[schema]), *values)
        blob = struct.pack("<4Q", 1, schema, len(payload), 32) + payload
        text = json.dumps({name: value for (name, _), value in zip(SCHEMAS[schema], values)})
        self.range(name, start, end, **{"blob": dict(binaryData=blob), "hex": dict(binaryData=blob.hex()),
                                        "json": dict(jsonText=text), None: {}}[self.form])

    def batch(self, time, calls):
        self.range("ncclGroupStart", time, time + 1)
        for index, (name, peer) in enumerate(calls):
            self.call(name, time + 2 * index + 2, time + 2 * index + 3, 3, HASH, 500, peer)
        self.range("ncclGroupEnd", time + 80, time + 90)
        self.kernel(SEND_RECV, time + 85, time + 100, time + 150, stream=20)


@pytest.mark.parametrize("form", ["blob", "hex", "json"])
def test_nccls_payloads_give_groups_sizes_and_peers(form, clusteran, data):
    export = NcclExport(form)
    export.call("ncclAllReduce", 10, 20, 2, HASH, 4096)
    export.kernel(ALL_REDUCE, 15, 50, 60, stream=20)
    export.call("ncclAllReduce", 70, 80, 2, HASH + 1, 64)
    export.kernel(ALL_REDUCE, 75, 90, 95, stream=20)
    export.batch(100, [("ncclRecv", 3)])
    export.batch(300, [(name, peer) for peer in range(8) for name in ("ncclSend", "ncclRecv")])
    export.call("ncclCommDestroy", 900, 910, 1, HASH, 8, 0)
    export.write(data)
    assert clusteran.query(data, OPERATORS) == [
        ("all_reduce", hex(HASH), 8, None, 4096), ("all_reduce", hex(HASH + 1), None, None, 64),
        ("receive", hex(HASH), 8, 3, 500), ("all_to_all", hex(HASH), 8, None, 4000)]


def test_without_payloads_nccls_ranges_still_tell_the_kind(clusteran, data):
    export = NcclExport(None)
    export.batch(100, [("ncclSend", 1)])
    export.range("nccl:all_to_all, op_id = 7", 295, 395)
    export.batch(300, [(name, peer) for peer in range(8) for name in ("ncclSend", "ncclRecv")])
    export.write(data)
    assert clusteran.query(data, "SELECT collective, bytes FROM comm_op") == [("send", None), ("all_to_all", None)]


@pytest.mark.parametrize("blob", [b"", b"\1", "zz" * 40, struct.pack("<4Q", 1, 2, 16, 2**64 - 1),
                                  struct.pack("<4Q", 1, 2, 2**64 - 1, 32) + b"\1\2\3"])
def test_a_damaged_payload_tells_nothing(blob, clusteran, data):
    export = NcclExport("blob")
    export.range("ncclAllReduce", 10, 20, binaryData=blob)
    export.kernel(ALL_REDUCE, 15, 50, 60)
    export.write(data)
    assert clusteran.query(data, OPERATORS) == [("all_reduce", "unnamed_0", None, None, None)]


@pytest.mark.parametrize("states_size", [True, False])
def test_an_all_gathers_payload_is_one_members_part(states_size, clusteran, data):
    for number in range(4):
        export = NcclExport("blob")
        if states_size:
            export.call("ncclCommInitRankConfig", 1, 2, 1, HASH + number // 2, 2, number % 2)
        export.kernel("gemm", 5, 10, 100)
        export.call("ncclAllGather", 10, 20, 2, HASH + number // 2, 1_000_000)
        export.kernel(ALL_GATHER, 15, 100, 200, stream=20)
        export.write(data, f"rank{number}.sqlite")
    assert clusteran.run("collective_sum", data).select(
        "SELECT group_size, size, bus_bandwidth FROM CollectiveSum") == [(2, 8, approx(10))]


# ---- Ascend's newer transports ----

@pytest.mark.parametrize("transport, link, task, listed", [
    ("UB", "UB", "Ub_Write_Or_Read", "UB"), ("UB", "UBoE", "Write_With_Notify", "UB"),
    ("ROCE", "ROCE", "Dpu_Write_With_Notify", "RDMA")])
def test_newer_transports_move_data(transport, link, task, listed, clusteran, data):
    rank = AscendRank(0)
    rank.group("group_name_1", "dp", [0, 1])
    rank.step(1, 0, 2000)
    op = rank.comm("allReduce", "group_name_1", 0, 100, 1100, launch=5, count=500_000)
    rank.transfer(op, "Ub_Inline_Write", 100, 110, src=0, dst=1, size=8, transport=transport, link=link)
    rank.transfer(op, "Notify_Wait", 110, 900, src=0, dst=1, transport="LOCAL")
    rank.transfer(op, task, 900, 1100, src=0, dst=1, size=1_000_000, transport=transport, link=link)
    rank.write(data)
    assert clusteran.query(data, "SELECT transport, transit_mb, bandwidth FROM comm_bandwidth") == [(listed, 1, 5)]
    assert clusteran.query(data, "SELECT DISTINCT transport, src, dst FROM comm_link") == [(listed, 0, 1)]
    assert clusteran.query(data, "SELECT wait_us, transfer_us FROM step_budget") == [(800, 200)]


def test_a_summary_in_which_nothing_moved_measured_nothing(clusteran, data):
    rank = AscendRank(0)
    rank.group("group_name_1", "dp", [0, 1])
    rank.step(1, 0, 2000)
    rank.transfer(rank.comm("allReduce", "group_name_1", 0, 100, 1100, launch=5), "Ccu", 100, 1100, src=0,
                  transport="LOCAL")
    rank.write(data)
    assert clusteran.query(data, "SELECT communication_us, wait_us FROM step_budget") == [(1000, None)]
