"""One sheet's cells as text, with what its links, merges and formulas mean for them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, datetime, time, timedelta
from typing import Any
from zipfile import ZipFile

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.packaging.relationship import get_dependents
from openpyxl.styles.numbers import is_datetime
from openpyxl.utils import range_boundaries
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, VALUE_TAG, WorkSheetParser

from campaigns.plans.problems import Problems, lines_named
from campaigns.plans.tables import Table

MAX_COLUMNS = 256
_HYPERLINK = re.compile(r'HYPERLINK\(\s*"([^"]+)"\s*[,;)]', re.IGNORECASE)
_WORK_OUT = re.compile(rb'fullCalcOnLoad="(1|true)"')
_UNWORKED = "This formula was saved without its result. Open the file in a spreadsheet and save it."


class _Parser(WorkSheetParser):
    """openpyxl's streaming mode drops links and merges, and its other mode holds every cell."""

    def parse_cell(self, element: Any) -> Any:
        cell: Any = super().parse_cell(element)
        if (formula := element.find(FORMULA_TAG)) is not None:
            cell["formula"] = formula.text or ""
            cell["unworked"] = cell["value"] is None and element.get("t") != "str"
            cell["is_zero"] = element.findtext(VALUE_TAG) == "0"
        return cell


def rows_count(archive: ZipFile, path: str) -> int:
    """About how many of a sheet's rows have a value, without parsing it."""
    count = 0
    with archive.open(path) as source:
        while chunk := source.read(2**22):
            count += sum(b"v>" in row or b"is>" in row for row in chunk.split(b"row>")[:-1])
    return count


class Worksheet:
    def __init__(self, archive: ZipFile, sheet: Any, problems: Problems) -> None:
        self.archive, self.sheet, self.problems = archive, sheet, problems
        self.name, self.path = sheet.title, sheet._worksheet_path
        self.links: dict[int, dict[int, str]] = defaultdict(dict)
        self.faults: dict[int, dict[int, str]] = defaultdict(dict)
        self.dates: dict[int, dict[int, str]] = defaultdict(dict)
        # Libraries that work out no formula save 0 as its result, and ask Excel to replace that.
        books = (name for name in archive.namelist() if name.endswith("workbook.xml"))
        self.is_unworked = any(_WORK_OUT.search(archive.read(name)) for name in books)

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        book = self.sheet.parent
        with self.archive.open(self.path) as source:
            self.parser: Any = _Parser(
                source,
                self.sheet._shared_strings,
                data_only=True,
                epoch=book.epoch,
                date_formats=book._date_formats,
                timedelta_formats=book._timedelta_formats,
            )
            for line, found in self.parser.parse():
                filled = {c["column"]: text for c in found if (text := self._text(line, c))}
                if any(map(str.strip, filled.values())):
                    if (width := max(filled)) > MAX_COLUMNS:
                        self.problems.refuse(f"Line {line} has over {MAX_COLUMNS} columns.")
                    yield line, [filled.get(column, "") for column in range(1, width + 1)]

    def table(self, rows: Iterable[tuple[int, list[str]]]) -> Table:
        """From all of `rows()`: a sheet lists its links and merges after its cells."""
        table = Table(list(rows), links=self.links, faults=self.faults, dates=self.dates)
        self._read_links()
        self._fill_merged(table)
        looks = self.parser.row_dimensions
        if hidden := [n for n, _ in table.rows if _is_hidden(looks.get(str(n), {}))]:
            table.notes.append(f"Rows that are hidden were read too: {lines_named(hidden)}.")
        if any(map(_is_hidden, self.parser.column_dimensions.values())):
            table.notes.append("Columns that are hidden were read too.")
        return table

    def _text(self, line: int, cell: dict[str, Any]) -> str:
        value, position = cell["value"], cell["column"] - 1
        if "formula" in cell:
            if cell["unworked"] or (self.is_unworked and cell["is_zero"]):
                self.faults[line][position] = _UNWORKED
                return f"={cell['formula']}"
            if link := _HYPERLINK.match(cell["formula"]):
                self.links[line][position] = link[1]
        if cell["data_type"] == "e":
            self.faults[line][position] = "The spreadsheet shows an error here."
        if value is None or isinstance(value, str):
            return _string(value or "")
        style = ReadOnlyCell(self.sheet, line, position + 1, value, "n", cell["style_id"])
        shown = _shown(value, style.number_format or "")
        if cell["data_type"] == "d":
            self.dates[position][line] = shown
        return shown

    def _read_links(self) -> None:
        if not (links := [link for link in self.parser.hyperlinks.hyperlink if link.id]):
            return
        folder, _, name = self.path.rpartition("/")
        listed = get_dependents(self.archive, f"{folder}/_rels/{name}.rels")
        targets = {relation.Id: relation.Target for relation in listed}
        for link in links:
            column, line, *_ = range_boundaries(link.ref)
            if column and line and (target := targets.get(link.id)):
                self.links[line][column - 1] = "#".join(filter(None, [target, link.location]))

    def _fill_merged(self, table: Table) -> None:
        """A cell that is merged downwards speaks for each row beside it."""
        starts = defaultdict(list)
        for merged in self.parser.merged_cells.mergeCell if self.parser.merged_cells else ():
            starts[merged.min_row].append((merged.min_col - 1, merged.max_row))
        running: dict[int, tuple[int, int, str]] = {}
        for line, cells in table.rows if starts else ():
            for position, (first, last, text) in running.items():
                if line <= last:
                    cells += [""] * (position + 1 - len(cells))
                    cells[position] = text
                    for marks in (self.links, self.faults):
                        if mark := marks.get(first, {}).get(position):
                            marks[line][position] = mark
            for position, last in starts.get(line, ()):
                if position < len(cells):
                    running[position] = line, last, cells[position]


def _is_hidden(looks: dict[str, str]) -> bool:
    return looks.get("hidden") in ("1", "true")


def _string(value: str) -> str:
    if "_x" in value:  # as in _x000D_, and an emoji may come as two of them
        value = unescape(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return value.replace("\r\n", "\n").replace("\r", "\n")


def _shown(value: Any, form: str) -> str:
    """Times are stored as fractions of a day, so 09:00 may come back as 08:59:59.999."""
    if isinstance(value, timedelta) and value < timedelta(days=1):
        value = (datetime.min + abs(value)).time()
    if isinstance(value, time):
        return _shown(datetime.combine(date(2000, 1, 1), value), "h")[11:]
    if isinstance(value, datetime):
        at = (value + timedelta(seconds=0.5)).replace(microsecond=0)
        if at.time() == time() and is_datetime(form.lower()) == "date":
            return at.date().isoformat()
        return at.isoformat(" ", "seconds" if at.second else "minutes")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return f"{value * 100:.15g}%" if form.endswith("%") else f"{value:.15g}"
    return str(value)
