"""Running `clusteran compare` and reading its workbook and database."""
import sqlite3
from contextlib import closing

import openpyxl


class Comparison:
    def __init__(self, clusteran, base, other, *arguments, status=0, env=None):
        before = set(clusteran.output.glob("*.xlsx"))
        result = clusteran("compare", "-d", other, "-bp", base, "-o", clusteran.output, *arguments, status=status,
                           env=env)
        self.stdout, self.stderr = result.stdout, result.stderr
        (self.path,) = set(clusteran.output.glob("performance_comparison_result_*.xlsx")) - before

    def book(self):
        return openpyxl.load_workbook(self.path)

    def rows(self, table):
        with closing(sqlite3.connect(self.path.with_suffix(".db"))) as db:
            db.row_factory = sqlite3.Row
            exists = db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [table]).fetchone()
            return [dict(row) for row in db.execute(f'SELECT * FROM "{table}"')] if exists else []

    def by(self, table, key="name"):
        return {row[key]: row for row in self.rows(table)}

    def notes(self):
        return {row["subject"]: row["note"] for row in self.rows("CompareNotes")}

    def terminal(self):
        """The cells of the boxed table, row by row."""
        lines = [line.strip() for line in self.stdout.splitlines()]
        return [[cell.strip() for cell in line[1:-1].split("|")] for line in lines if line.startswith("|")]


def sheet_rows(sheet):
    """Dictionaries whose keys are the headers, with base: or cmp: before those under a run's path."""
    headers = [cell.value for cell in sheet[3]]
    for merged in sheet.merged_cells.ranges:
        if merged.max_row == 1:
            side = "base:" if sheet.cell(1, merged.min_col).value.startswith("Base Profiling: ") else "cmp:"
            for column in range(merged.min_col - 1, merged.max_col):
                headers[column] = side + headers[column]
    return [dict(zip(headers, row)) for row in sheet.iter_rows(min_row=4, values_only=True)]
