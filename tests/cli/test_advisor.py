"""The advisor's command line, rule files and reports."""
import json
import re
import subprocess
import sys
import unicodedata

import pytest

from advice import Advice
from ascend import AscendRank
from lockstep import write_lockstep
from page import Page
from program import ROOT
from simulator import FORMATS, simulate

LOADER = "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"


def one_rank(data, number=0, loader_us=0, variables=None, call=None):
    """A step of 100 ms whose device idles while the loader runs."""
    rank = AscendRank(number)
    rank.step(1, 0, 100_000)
    rank.kernel("First", 10, 20, launch=5)
    rank.kernel("Last", 60_000, 100_000, launch=59_990)
    rank.op(LOADER, 100, 100 + loader_us)
    rank.op(call or "aten::zeros", 50_000, 52_000)
    if variables:
        rank.metadata["ENV_VARIABLES"] = variables
    return rank.write(data)


def rules(tmp_path, content):
    path = tmp_path / "mine.json"
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path


def width(line):
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in line)


def slow_job(format="db"):
    return simulate(format, tp=2, dp=4, faults=["slow_compute:5:1.4"])


@pytest.mark.parametrize("format", FORMATS)
def test_the_terminal_the_first_sheet_and_the_page_lead_with_the_culprit(clusteran, format):
    advice = Advice(clusteran, slow_job(format))
    page = Page(advice, advice.page.name)
    for text in (advice.stdout, "\n".join(advice.summary()), page.text.partition("<main>")[2]):
        assert re.search(r"\branks? \d+", text)[0] == "rank 5"
    first = advice.records("Findings")[0]
    assert (first["Priority"], first["Cause"], first["Ranks"]) == ("high", "slow_compute", "rank 5")
    assert first["Details"].startswith("Kernel compare R5 vs R")
    assert list(page.tables)[:3] == ["Findings", "Checks", "problems"] and len(page.plots) == 1


def test_the_summary_has_a_chart_and_links_to_sheets_that_exist(clusteran):
    book = Advice(clusteran, slow_job()).book
    assert book.sheetnames[:4] == ["Summary", "Findings", "Checks", "problems"]
    assert len(book["Summary"]._charts) == 1
    links = [cell.hyperlink.location for sheet in book for row in sheet for cell in row if cell.hyperlink]
    assert len(links) > 5 and {link.split("'")[1] for link in links} <= set(book.sheetnames)


def test_a_finding_on_the_page_opens_its_table(clusteran):
    advice = Advice(clusteran, slow_job())
    opened = Page(advice, advice.page.name).evaluate("""document.querySelector(".finding a").click();
        return [...document.querySelectorAll("details[open] b")].map((name) => name.textContent);""")
    assert opened == [advice.records("Findings")[0]["Details"]]


@pytest.mark.parametrize("language", ["en", "cn"])
def test_the_summary_fits_100_columns(clusteran, data, language):
    one_rank(data, loader_us=30_000, variables={"ASCEND_LAUNCH_BLOCKING": "1", "HCCL_ALGO": "x" * 300})
    for path in (data, slow_job()):
        lines = Advice(clusteran, path, "-l", language, env={"COLUMNS": "100"}).stdout.splitlines()[:-3]
        assert 90 < max(map(width, lines)) <= 100


@pytest.mark.parametrize("format", ["text", "db"])
def test_an_optimizer_is_found_as_a_marked_range(clusteran, format):
    apis = {row[0] for row in Advice(clusteran, slow_job(format)).rows("Affinity API Issues")}
    assert apis == {"torch_npu.optim.NpuFusedAdamW"}


def test_results_do_not_depend_on_the_threads(clusteran):
    books = [Advice(clusteran, slow_job(), "--jobs", jobs).book for jobs in (1, 3)]
    assert [list(sheet.values) for sheet in books[0]] == [list(sheet.values) for sheet in books[1]]


def test_equal_findings_merge_and_each_rank_is_accounted_for(clusteran, data):
    for number in range(8):
        one_rank(data, number, variables=None if number == 7 else {"HCCL_ALGO": "" if number == 4 else "ring"})
    advice = Advice(clusteran, data)
    assert advice.results(1) == {"triggered": "ranks 0-3, 5-6", "passed": "rank 4", "skipped": "rank 7"}
    assert [(row["Value"], row["ranks"]) for row in advice.records("Environment Variable Issues")] == [
        ("ring", "0-3, 5-6")]


def test_a_detail_sheet_keeps_the_worst_ranks_and_says_so(clusteran, data):
    for number in range(6):
        one_rank(data, number, loader_us=10_000 + number)
    advice = Advice(clusteran, data)
    assert [row["ranks"] for row in advice.records("Slow Dataloader Issues")] == ["2", "3", "4", "5"]
    assert "2 more ranks" in advice.book["Slow Dataloader Issues"][1][-1].value


def test_a_detail_sheet_keeps_the_rank_at_fault(clusteran):
    advice = Advice(clusteran, slow_job())
    for sheet in ("Overall Summary", "Cube Operator Perf Analysis"):
        assert "5" in {row["ranks"] for row in advice.records(sheet)}
        assert "over all" in advice.book[sheet][1][-1].value


def test_the_step_of_every_rank_is_listed(clusteran, data):
    assert len(Advice(clusteran, write_lockstep(data, ranks=130, steps=1)).rows("Step time")) == 130


@pytest.mark.parametrize("language, sheet", [("en", "Checks"), ("cn", "检查项")])
def test_every_row_of_the_checks_has_its_ranks_and_a_reason(clusteran, language, sheet):
    advice = Advice(clusteran, slow_job(), "-l", language)
    for _, name, _, ranks, seen, details in advice.rows(sheet, 6):
        assert ranks and seen and details != name
        assert language == "en" or re.search("[一-龥]", name) and re.search("[一-龥]", seen)
    assert not [text for text in advice.summary() if re.search("not add up|不能相加|A mean|平均每个|[{}]", text)]


def test_ranks_without_kernels_and_calls_are_named_once(clusteran, data):
    one_rank(data, 0)
    bare = AscendRank(1)
    bare.step(1, 0, 100_000)
    bare.write(data)
    advice = Advice(clusteran, data)
    assert sum(text.startswith("Most checks leave out rank 1,") for text in advice.summary()) == 1
    assert advice.results(19) == {"passed": "rank 0"} and advice.results(16) == {"skipped": "rank 0"}


def test_findings_are_ranked_by_gain_and_the_negligible_are_folded(clusteran, data, tmp_path):
    rank = AscendRank(0)
    rank.step(1, 0, 100_000)
    rank.kernel("First", 10, 100_000)
    for name, start, end in (("tiny", 100, 500), ("large", 1000, 6000), ("middle", 7000, 10_000)):
        rank.op(name, start, end)
    mine = rules(tmp_path, {"checks": {name: {"title": name, "events": "framework_op", "name": name, "advice": "Go."}
                                       for name in ("tiny", "middle", "large")}})
    advice = Advice(clusteran, rank.write(data), "--rules", mine)
    assert [row[1:7] for row in advice.rows("Findings")] == [
        ("high", "large", "rank 0", 5, 5, "an upper bound"), ("medium", "middle", "rank 0", 3, 3, "an upper bound"),
        ("low", "tiny", "rank 0", 0.4, 0.4, "an upper bound")]
    assert "at most 5.00 ms a step (5.0%)" in advice.summary() and "3. tiny (rank 0)" not in advice.summary()
    assert "1 smaller finding, in the table Findings: tiny." in advice.summary()


def test_says_which_absent_rank_is_waited_for(clusteran, data):
    for number in (0, 1):
        rank = AscendRank(number)
        rank.group("world", "default_group", range(4))
        rank.step(1, 0, 100_000)
        rank.kernel("First", 0, 10_000, launch=0)
        rank.comm("allReduce", "world", 0, 10_000, 10_100, launch=10, count=1 << 20)
        late = rank.comm("allReduce", "world", 1, 10_100, 90_200, launch=20, count=1 << 20)
        rank.transfer(late, "Notify_Wait", 10_100, 90_100 - number, number, 3)
        rank.kernel("Last", 90_200, 100_000, launch=30)
        rank.write(data)
    advice = Advice(clusteran, data)
    sentence = "About 80.0 ms of rank 0's 100.0 ms step goes to waiting for rank 3, which was not captured."
    assert sentence in " ".join(advice.summary()) and "2 of 4 ranks (0-1)" in advice.summary()[4]
    assert advice.records("Findings")[0]["Gain is"] == "an upper bound"


def test_each_stage_is_compared_within_itself(clusteran):
    job = simulate(tp=1, pp=2, dp=2, faults=["slow_compute:0:1.3", "slow_compute:3:1.5"])
    book = Advice(clusteran, job).book
    sheets = {name: list(book[name].values)[1:] for name in book.sheetnames if name.startswith("Kernel compare")}
    totals = {name: sum(row[3] for row in rows) / sum(row[8] for row in rows) for name, rows in sheets.items()}
    assert totals == pytest.approx({"Kernel compare R0 vs R1": 1.3, "Kernel compare R3 vs R2": 1.5}, rel=0.05)


def test_culprits_that_mask_each_other_are_both_shown(clusteran):
    job = simulate(tp=1, pp=1, dp=8, faults=["slow_compute:1:1.4", "dataloader:6:1.4"])
    advice = Advice(clusteran, job)
    assert {(row["Priority"], row["Cause"], row["Ranks"]) for row in advice.records("Findings")
            if row["Ranks"] and row["Cause"]} == {("high", "slow_compute", "rank 1"), ("high", "dataloader", "rank 6")}
    assert "mask it" in advice.stdout


def test_a_selected_step_leaves_out_the_others(clusteran):
    job = simulate(tp=1, pp=1, dp=2, faults=["dataloader:1:2:3"])
    assert "triggered" in Advice(clusteran, job, "--step_id", 3).results(24)
    assert list(Advice(clusteran, job, "--step_id", 2).results(24)) == ["passed"]


def test_a_host_that_only_waits_longer_is_not_blamed_against_a_benchmark(clusteran):
    advice = Advice(clusteran, slow_job(), "-bp", simulate(tp=2, dp=4))
    assert advice.problem("Api compare of Target and Benchmark")["income ratio"] < 0.002
    assert advice.records("Findings")[0]["Ranks"] == "rank 5"


def test_a_benchmark_names_the_rank_and_kernel_that_lost_most(clusteran, data):
    for run, slow in (("base", 0), ("now", 700)):
        for number in (0, 1):
            rank = AscendRank(number)
            rank.step(1, 0, 10_000)
            rank.kernel("Faster", 0, 100 - slow // 10)
            rank.kernel("Slower", 100, 1100 + slow * number)
            rank.write(data / run)
    advice = Advice(clusteran, data / "now", "-bp", data / "base")
    assert [(row["Kernel Type"], row["Diff Total Ratio"], row["Extra per step(us)"], row["ranks"])
            for row in advice.records("Kernel compare")] == [("Slower", 0.5882, 700, "1"), ("Faster", 3.3333, -70, "1")]
    assert advice.problem("Kernel compare of Target and Benchmark")["income(us)"] == 630
    off = Advice(clusteran, data / "now", "-bp", data / "base", env={"DISABLE_PROFILING_COMPARISON": "true"})
    assert "DISABLE_PROFILING_COMPARISON" in off.remark(5)


@pytest.mark.parametrize("scope, left_out", [("computation", [*range(6, 12), *range(21, 29)]),
                                             ("schedule", [5, *range(7, 21)])])
def test_a_scope_lists_the_other_checks_as_skipped(clusteran, data, scope, left_out):
    checks = Advice(clusteran, one_rank(data), scope=scope).rows("Checks")
    assert [row[0] for row in checks if "advisor all" in (row[4] or "")] == left_out


@pytest.mark.parametrize("locale, arguments, first", [("zh_CN.UTF-8", [], "概览"), ("de_DE.UTF-8", [], "Summary"),
                                                      ("zh_CN.UTF-8", ["-l", "en"], "Summary")])
def test_the_language_follows_the_locale(clusteran, data, locale, arguments, first):
    assert Advice(clusteran, one_rank(data), *arguments, env={"LC_ALL": locale}).book.sheetnames[0] == first


def test_writes_only_below_the_output(clusteran, data, tmp_path):
    one_rank(data, 0), one_rank(data, 1)
    (here := tmp_path / "here").mkdir()
    before = sorted(data.rglob("*"))
    Advice(clusteran, data, cwd=here)
    assert sorted(data.rglob("*")) == before and not list(here.iterdir())
    clusteran("advisor", "all", "-d", data, cwd=here)
    assert sorted(data.rglob("*")) == before and len(list(here.glob("log/mstt_advisor_??????????????.xlsx"))) == 1


def test_agent_gets_json_and_no_files(clusteran, data, tmp_path):
    one_rank(data, loader_us=20_000)
    options = dict(env={"MSPROF_ANALYZE_LOG_FILE": str(tmp_path / "log")})
    reply = json.loads(clusteran("advisor", "all", "-d", data, "-o", clusteran.output, "--agent", **options).stdout)
    assert (reply["status"], reply["code"], reply["log_path"]) == ("success", 0, str(tmp_path / "log"))
    problems = reply["message"]["problems"]
    row = dict(zip(problems["headers"], problems["data"][-1]))
    assert (row["category"], row["income(us)"], row["priority"], row["problem count"]) == (
        "Slow Dataloader Issues", 20000, "high", "")
    (first,) = [found for found in reply["findings"] if found["cause"] == "dataloader"]
    assert (first["priority"], first["ranks"]) == ("high", [0]) and first["gain_us"] >= 20000
    assert "Overall Summary" in reply["message"] and not list(clusteran.output.rglob("*"))
    failure = json.loads(clusteran("advisor", "all", "-d", tmp_path / "none", "--agent", status=1, **options).stdout)
    assert failure["status"] == "error" and "none" in failure["message"]["err"]


def test_input_text_stays_text(clusteran, data):
    value = "=1+1</script><b>{count}"
    advice = Advice(clusteran, one_rank(data, variables={"HCCL_ALGO": value, "ASCEND_LAUNCH_BLOCKING": "1"}))
    cell = advice.book["Environment Variable Issues"]["B2"]
    assert (cell.value, cell.data_type) == (value, "s")
    assert value in advice.stdout and "<b>{count}" not in advice.page.read_text()


@pytest.mark.parametrize("arguments, status, message", [
    (["everything"], 2, "all, computation or schedule"), (["all", "-cv", "9"], 2, "8.0.0"),
    (["all", "-l", "fr"], 2, "en|cn"), (["all", "-bp", "nowhere"], 1, "nowhere"),
    (["all", "--rules", "nothing.json"], 2, "nothing.json")])
def test_bad_arguments(clusteran, data, arguments, status, message):
    result = clusteran("advisor", *arguments, "-d", one_rank(data), "-o", clusteran.output, status=status)
    assert message in result.stderr and not list(clusteran.output.rglob("*"))


def test_a_capture_with_nothing_to_check_fails(clusteran, data):
    (data / "requests.csv").write_text("time_s,latency_ms,batch,dropped\n1,5,1,0\n2,5,1,0\n")
    clusteran("advisor", "all", "-d", data, "-o", clusteran.output, status=1)
    assert not list(clusteran.output.rglob("*"))


def test_rules_change_limits_and_words_and_switch_checks_off(clusteran, data, tmp_path):
    mine = rules(tmp_path, {"checks": {
        "data_loader": {"limits": {"least_each_us": 2000}, "advice": {"en": ["Ask storage.", "Over {least_each_us}."]}},
        "sequences": {"enabled": False}}})
    path = one_rank(data, loader_us=9000)
    advice = Advice(clusteran, path, "--rules", mine)
    assert advice.problem("Slow Dataloader Issues")["suggestion"] == "1. Ask storage.\n2. Over 2000."
    assert len(advice.rows("Slow Dataloader Issues")) == 1 and list(advice.results(21)) == ["skipped"]
    mine = rules(tmp_path, {"checks": {"overall": {"advice": {"en": "Look."}}}})
    assert "其余的时间" in Advice(clusteran, path, "--rules", mine, "-l", "cn").rows("问题综述")[0][2]


def test_the_manuals_example_rules_work(clusteran, data, tmp_path):
    example = re.search(r"```json(.*?)```", (ROOT / "docs" / "advisor.md").read_text(encoding="utf-8"), re.DOTALL)[1]
    rank = AscendRank(0)
    rank.step(1, 0, 100_000)
    rank.op("Save_Checkpoint", 0, 50_000)
    rank.metadata["ENV_VARIABLES"] = {"HCCL_BUFFSIZE": "64"}
    advice = Advice(clusteran, rank.write(data), "--rules", rules(tmp_path, example))
    assert advice.problem("Checkpoints in the step")["suggestion"].endswith("1 call took 50.0 ms.")
    assert advice.problem("Environment Variable Issues")["suggestion"] == "1. Use 200 or more."


@pytest.mark.parametrize("content, words", [
    ('{\n"checks": {\n"gc": }}', ["line 3", "JSON"]),
    ("[]", ["JSON object"]),
    ({"check": {}}, ['no section "check"']),
    ({"checks": {"gcc": {"enabled": False}}}, ['rule "gcc"', "no built-in rule"]),
    ({"checks": {"gc": {"limit": {}}}}, ['rule "gc"', 'no setting "limit"']),
    ({"checks": {"gc": {"limits": {"least": 1}}}}, ['rule "gc"', '"least"', "least_each_us"]),
    ({"checks": {"gc": {"limits": {"least_each_us": "1"}}}}, ['rule "gc"', "least_each_us", "number"]),
    ({"checks": {"gc": {"limits": {"advice": 1}}}}, ['rule "gc"', '"advice"']),
    ({"checks": {"gc": {"severity": "grave"}}}, ['rule "gc"', "low|medium|high"]),
    ({"checks": {"gc": {"evidence": "{cuont} pauses"}}}, ['rule "gc"', "{cuont}"]),
    ({"checks": {"gc": {"advice": {"de": "x"}}}}, ['rule "gc"', '"de"']),
    ({"checks": {"gc": {"name": "x"}}}, ['rule "gc"', "does not use"]),
    ({"checks": {"data_loader": {"name": "(open"}}}, ['rule "data_loader"', "parenthesis"]),
    ({"apis": {"mine": {"sequence": "add mul"}}}, ['rule "mine"', "<add><mul>"]),
    ({"fusions": {"mine": {"chain": "A > > B"}}}, ['rule "mine"', "missing"]),
])
def test_an_error_in_a_rule_file_names_the_file_the_rule_and_the_cause(clusteran, data, tmp_path, content, words):
    result = clusteran("advisor", "all", "-d", one_rank(data), "-o", clusteran.output, "--rules",
                       rules(tmp_path, content), status=2)
    assert all(word in result.stderr for word in ["mine.json", *words]), result.stderr


def test_built_in_words_use_the_same_blanks_in_both_languages():
    def check(words):
        if set(words) == {"en", "cn"}:
            english, chinese = (set(re.findall(r"\{(\w+)(?!:s)[:}]", str(words[key]))) for key in ("en", "cn"))
            assert english == chinese, words
        return words

    paths = list((ROOT / "recipes" / "advisor" / "rules").glob("*.json"))
    assert paths
    for path in paths:
        json.loads(path.read_text(encoding="utf-8"), object_hook=check)


def test_the_manual_is_current():
    subprocess.run([sys.executable, ROOT / "scripts" / "advisor-docs.py", "--check"], check=True)


@pytest.mark.parametrize("language", ["en", "cn"])
def test_each_sheet_explains_its_columns(clusteran, language):
    book = Advice(clusteran, slow_job(), "-l", language).book
    notes = {sheet.title: sheet[1][-1].value for sheet in book.worksheets[1:-1]}
    assert len(notes) > 10
    assert {name: note for name, note in notes.items() if note[-1] not in ".。" or re.search("[{}?]", note)} == {}


def test_the_summary_gives_the_same_advice_once(clusteran):
    advice = Advice(clusteran, simulate("kineto", dp=8, faults=["slow_compute:1:1.4", "slow_compute:6:1.8"]))
    first, second = [row["Action"] for row in advice.records("Findings")[:2]]
    assert first == second and advice.summary().count(first) == advice.summary().count("As above.") == 1


def test_chinese_lists_have_full_width_marks(clusteran, data):
    one_rank(data, variables={"ACLNN_CACHE_LIMIT": "", "HOST_CACHE_CAPACITY": ""})
    seen = Advice(clusteran, data, "-l", "cn").rows("检查项")[0][4]
    assert seen == "ACLNN_CACHE_LIMIT 未设置，HOST_CACHE_CAPACITY 未设置。"
