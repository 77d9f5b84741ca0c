"""Past each limit of docs/inputs.md the answer names it, within a cap on memory and processor time."""
import gzip
import resource

import pytest

from kineto import KinetoRank
from program import BINARY, select

# A sanitizer reserves terabytes of address space, so there only the time is capped.
IS_SANITIZED = any(mark in BINARY.read_bytes() for mark in (b"__asan_init", b"__tsan_init"))


def capped():
    resource.setrlimit(resource.RLIMIT_CPU, (200, 200) if IS_SANITIZED else (20, 20))
    if not IS_SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


@pytest.fixture
def analyse(clusteran, data):
    return lambda mode="all", status=0: clusteran.run(mode, data, "--jobs", 2, status=status, preexec_fn=capped)


def small_rank(number=0, **options):
    rank = KinetoRank(number, **options)
    rank.step(1, 0, 100)
    rank.kernel("gemm", 10, 50, launch=5)
    return rank


def test_gzip_expansion(analyse, data):
    blanks = gzip.compress(b" " * 2**24)
    (data / "bomb.pt.trace.json.gz").write_bytes(gzip.compress(b'{"traceEvents": [') + blanks * 1000)  # 16 GiB
    assert "expands more than the limit of 500 times" in analyse(status=1).stderr


def test_the_length_of_one_string(analyse, data):
    with open(data / "long.pt.trace.json", "w") as file:
        file.write(small_rank().text()[:-2] + ', {"name": "')
        file.writelines(["a" * 2**20] * 600)
    result = analyse()
    (data / "long.pt.trace.json").unlink()
    assert "longer than the limit of 256 MiB" in result.stderr
    assert result.select("SELECT computing FROM ClusterStepTraceTime") == [(40,)]


def test_the_nesting_of_json(analyse, data):
    rank, deep = small_rank(), "[" * 10**6 + "]" * 10**6
    rank.header["deviceProperties"] = rank.events[-1]["args"]["other"] = "DEEP"
    (data / "deep.pt.trace.json").write_text(rank.text().replace('"DEEP"', deep))
    result = analyse()
    assert "deviceProperties is left out: it nests deeper than the limit of 1000 levels" in result.stderr
    assert result.select("SELECT computing FROM ClusterStepTraceTime") == [(40,)]


def test_the_nesting_of_calls(analyse, data):
    rank, depth = KinetoRank(0), 50_000
    for level in range(depth):
        rank.op(f"aten::f{level % 7}", level, 3 * depth - level)
    for number in range(2000):
        rank.kernel("gemm", depth + 2 * number + 1, depth + 2 * number + 2, launch=depth + 2 * number)
    rank.write(data)
    assert f"{depth - 1000} calls nested deeper than the limit of 1000 levels" in analyse("full").stderr


def test_the_nesting_of_directories(analyse, data):
    small_rank().write(data)
    data.joinpath(*"d" * 50).mkdir(parents=True)
    assert "deeper than the limit of 40 directories" in analyse().stderr


def test_rank_numbers(analyse, data):
    small_rank(9_999_999).write(data)
    small_rank(10_000_000).write(data)
    result = analyse("full")
    assert "its rank is above the limit of 9999999" in result.stderr
    assert result.select('SELECT "index" FROM ClusterStepTraceTime') == [("9999999",)]


def test_the_members_of_groups(analyse, data):
    rank = small_rank(world_size=3_000_000)
    rank.header["distributedInfo"]["pg_config"] = [dict(pg_name=str(n), pg_size=3_000_000) for n in range(5000)]
    rank.write(data)
    assert "more than the limit of 4000000 members" in analyse("full").stderr


def test_many_groups_are_compared_without_trying_every_pair(clusteran, data):
    count = 20_000
    for side in ("base", "new"):
        rank = KinetoRank(0, 2)
        rank.step(1, 0, 100 * count + 100)
        for number in range(count):
            at = 100 * number
            rank.kernel("gemm", at + 50, at + 60, launch=at)
            rank.comm("allreduce", f"{side}{number}", [0, 1], at + 10, at + 120, launch=at + 2, stream=20 + number % 2,
                      role="dp")
        (data / side).mkdir()
        rank.write(data / side)
    result = clusteran("compare", "-d", data / "new", "-bp", data / "base", "-o", clusteran.output, "--export_type",
                       "db", "--jobs", 2, preexec_fn=capped)
    names = [name for (name,) in select(next(clusteran.output.rglob("*.db")), "SELECT name FROM OverallMetrics")]
    assert result.status == 0 and sum(name.startswith("dp: Group") for name in names) == count
