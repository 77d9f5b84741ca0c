"""Running the advisor and reading its workbook."""
import shutil

import openpyxl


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
