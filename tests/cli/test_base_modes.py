"""The modes all, communication_time and communication_matrix."""
from ascend import AscendRank


def test_step_times_are_derived_from_kernels(clusteran, data):
    rank = AscendRank(0)
    rank.step(1, 0, 300)
    rank.kernel("gemm", 100, 140, launch=10)
    rank.comm("allReduce", "group_name_0", 0, 120, 170, launch=20)
    rank.kernel("relu", 200, 210, launch=30)
    rank.write(data)
    assert clusteran.run("all", data).select("SELECT * FROM ClusterStepTraceTime") == [
        ("1", "rank", "0", 50, 30, 20, 50, 30, 110, 0, 30, 100, 0, 0, 0)]
