"""`compare` and `advisor`, on one rank's Ascend text export."""
from harness import Rival, Row, job, peer

COMPARE = ["compare", "-d", "{data}", "-bp", "{base}", "-o", "{out}"]
ADVISOR = ["advisor", "all", "-d", "{data}", "-o", "{out}"]


def lift_rank(directory):
    """Makes the directory itself that of its only rank."""
    (rank,) = directory.iterdir()
    for entry in rank.iterdir():
        entry.rename(directory / entry.name)
    rank.rmdir()


def two_captures(name, steps):
    """The newer one is slower and has more kernels, so that the operators need aligning."""
    size = dict(format="text", tp=2, pp=1, dp=2, rank_list=0, steps=steps, microbatches=8, layers=18)
    return {"data": job(name, lift_rank, seed=2, extra_kernels=1, faults=["slow_compute:0:1.1"], **size),
            "base": job(f"{name}-base", lift_rank, **size)}


def rows(recipes):
    usual, tenfold = two_captures("text-50mb", 3), two_captures("text-500mb", 30)
    yield Row("compare", usual, COMPARE, rival=peer(COMPARE), needs=["compare"], times_faster=50, most_mib=200)
    yield Row("compare-tenfold", tenfold, COMPARE, rival=Rival("clusteran", [COMPARE], usual), needs=["compare"],
              most_times_slower=12)
    yield Row("advisor", {"data": usual["data"]}, ADVISOR, rival=peer(ADVISOR), needs=["advisor"], times_faster=100)
