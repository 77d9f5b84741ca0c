"""Running the advisor and reading its workbook."""
import json
import re
import shutil

import openpyxl
import pytest

STEP_WORDS = r"[\d.]+ ms: compute [\d.]+(?:, \w+ \d+\.\d+)+"


class Advice:
    def __init__(self, program, path, *arguments, scope="all", **options):
        shutil.rmtree(program.output, ignore_errors=True)
        result = program("advisor", scope, "-d", path, "-o", program.output, *arguments, **options)
        self.stdout, self.stderr, self.directory = result.stdout, result.stderr, program.output
        (self.path,) = self.directory.glob("log/mstt_advisor_*.xlsx")
        (self.page,) = self.directory.glob("mstt_advisor_*.html")
        self.book = openpyxl.load_workbook(self.path)

    def rows(self, sheet, columns=None):
        """The rows below the headers, as tuples of the first `columns` cells."""
        return list(self.book[sheet].iter_rows(min_row=2, max_col=columns, values_only=True))

    def records(self, sheet):
        headers = [cell.value for cell in self.book[sheet][1]]
        return [dict(zip(headers, row)) for row in self.rows(sheet)]

    def results(self, number):
        """What became of a check, as {result: ranks}."""
        return {result: ranks for check, _, result, ranks in self.rows("Checks", 4) if check == number}

    def remark(self, number):
        return next(row[4] for row in self.rows("Checks") if row[0] == number)

    def problem(self, category):
        (row,) = [row for row in self.records("problems") if row["category"] == category]
        return row

    def summary(self):
        """The texts of the first sheet, in reading order."""
        return [str(cell) for row in self.book.worksheets[0].values for cell in row if cell is not None]

    def step_words(self):
        """The mean step of each phase, as "16.2 ms: compute 11.2, ..."."""
        return re.findall(STEP_WORDS, " ".join(self.stdout.split()))


def assert_follows_diagnose(program, path):
    """The findings hold each row of Diagnosis and Bottleneck once, and are in order of gain. Returns the advice."""
    shutil.rmtree(program.output, ignore_errors=True)
    rows = program.run("diagnose", path).select(
        "SELECT cause, CASE WHEN gain_last_us > 2 * gain_us THEN gain_last_us ELSE gain_us END, source FROM Diagnosis "
        "UNION ALL SELECT cause, gain_us, source FROM Bottleneck ORDER BY 2 DESC")
    advice = Advice(program, path)
    findings = advice.records("Findings")
    assert [(row["Cause"], row["Could win (ms a step)"], row["Source"]) for row in findings if row["Cause"]] == [
        (cause, pytest.approx(us / 1e3, abs=0.001), source) for cause, us, source in rows]
    shown = [row for row in findings if any(row["Finding"] in text and "table Findings" not in text
                                            for text in advice.summary())]
    assert all(row in shown for row in findings if row["Cause"])
    gains = [row["Could win (ms a step)"] or 0 for row in shown]
    assert gains == sorted(gains, reverse=True)
    return advice


def assert_follows_step_budget(program, path):
    """The terminal, the workbook and --agent all give the figures of `-m step_budget`."""
    shutil.rmtree(program.output, ignore_errors=True)
    budget = program.run("step_budget", path)
    steps = re.findall(STEP_WORDS, budget.stdout)
    means = budget.select("SELECT avg(compute_us), avg(transfer_us), avg(wait_us), avg(idle_us) FROM StepBudget "
                          "WHERE in_means GROUP BY rank ORDER BY rank")
    advice = Advice(program, path)
    assert steps and advice.step_words() == steps
    bars = [(row["Compute"], row["Transfer"], row["Wait"], row["Idle"]) for row in advice.records("Step time")]
    assert bars == [pytest.approx(tuple(us and us / 1e3 for us in mean), abs=0.001) for mean in means]
    reply = program("advisor", "all", "-d", path, "-o", program.output, "--agent",
                    env={"MSPROF_ANALYZE_LOG_FILE": str(program.output / "agent.log")}).stdout
    assert re.findall(STEP_WORDS, str(json.loads(reply)["message"]["Summary"])) == steps
    lines = Advice(program, path, "-l", "cn", env={"COLUMNS": "200"}).stdout.splitlines()
    chinese = [line for line in lines if line.strip().startswith(("平均每个", "注意"))]
    assert [re.findall(r"[\d.]+", text) for text in chinese[:len(steps)]] == [re.findall(r"[\d.]+", s) for s in steps]
    assert not re.search("compute|transfer|wait|communication|copy|idle|unknown|[a-z]+ [a-z]+ [a-z]+", "".join(chinese))
