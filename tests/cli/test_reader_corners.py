"""Sound input of a rarer shape, which a reader could get wrong without a word."""
from ascend import AscendRank


def test_graph_nodes_belong_to_their_rank(clusteran, data):
    for number in range(2):
        rank = AscendRank(number)
        rank.kernel("gemm", 100, 110)
        (rank.write(data) / "ge_proto_1_Build.txt").write_text(
            f'graph {{\n name: "g"\n op {{\n  name: "node{number}"\n  type: "Add"\n }}\n}}\n')
    stored = clusteran("load", "-d", data, "-o", clusteran.output).directory / "cluster_trace.db"
    for source in (data, stored):
        assert clusteran.query(source, "SELECT rank, name FROM graph_node") == [(0, "node0"), (1, "node1")]
