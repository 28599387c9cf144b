"""An XLSX file: whether it is safe to open, and which of its sheets holds the plan."""

import warnings
from io import BytesIO
from itertools import islice
from typing import Any
from zipfile import ZipFile

from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse

from campaigns.plans import tables
from campaigns.plans.options import Options
from campaigns.plans.problems import PlanRefused, Problems
from campaigns.plans.tables import HEADER_WITHIN, MAX_ROWS, Table
from campaigns.plans.worksheets import Worksheet, rows_count

MAX_UNPACKED_BYTES = 400_000_000
_MAX_RATIO = 100  # real sheets unpack to 5 to 30 times their size
_ANY_RATIO_BYTES = 10_000_000


class _Reader(ExcelReader):
    def read_strings(self) -> None:
        """openpyxl's own half undoes the escapes, which would turn sea_x1080_.jpg into another."""
        self.shared_strings: list[str] = []
        package: Any = self.package
        if part := package.find(SHARED_STRINGS):
            with self.archive.open(part.PartName[1:]) as source:
                for _, node in iterparse(source):
                    if node.tag == f"{{{SHEET_MAIN_NS}}}si":
                        text: Any = Text.from_tree(node)
                        self.shared_strings.append(text.content)
                        node.clear()


def workbook_read(data: bytes, options: Options, problems: Problems) -> Table:
    # They are about charts, styles and such, which a plan has no use for.
    warnings.filterwarnings("ignore", module="openpyxl")
    try:
        with ZipFile(BytesIO(data)) as archive:
            _archive_check(archive, problems)
            (reader := _Reader(BytesIO(data), read_only=True, keep_links=False)).read()
            return _table(archive, reader.wb.worksheets, options, problems)
    except PlanRefused:
        raise
    except Exception:  # openpyxl, zipfile and the XML parser each raise many kinds
        problems.refuse("This is not a readable .xlsx file. Open it, and save it again as one.")


def _archive_check(archive: ZipFile, problems: Problems) -> None:
    members, names = archive.infolist(), archive.namelist()
    if any(name.endswith((".iwa", "Index.zip")) for name in names):
        problems.refuse("This is a Numbers file. In Numbers, choose File, Export To, Excel.")
    if "content.xml" in names:
        problems.refuse("This is an OpenDocument file (.ods). Save it as .xlsx or CSV.")
    # zipfile never reads a member past the size that it declares.
    unpacked = sum(member.file_size for member in members)
    swollen = sum(m.file_size for m in members if m.file_size > m.compress_size * _MAX_RATIO)
    if unpacked > MAX_UNPACKED_BYTES or swollen > _ANY_RATIO_BYTES:
        problems.refuse(
            f"This file unpacks to {unpacked // 10**6:,} MB. The limit is "
            f"{MAX_UNPACKED_BYTES // 10**6} MB, and {_MAX_RATIO} times its own size. "
            "Save the plan's sheet as CSV."
        )
    # Opening a long workbook is slow, and no use if whichever sheet is chosen would be too long.
    sheets = [name for name in names if name.startswith("xl/worksheets/") and name.endswith(".xml")]
    if sheets and all(rows_count(archive, name) > MAX_ROWS + HEADER_WITHIN for name in sheets):
        tables.refuse_long(problems)


def _table(archive: ZipFile, sheets: list[Any], options: Options, problems: Problems) -> Table:
    sheet = _chosen(archive, sheets, options, problems)
    if (count := rows_count(archive, sheet.path)) > MAX_ROWS + HEADER_WITHIN:
        tables.refuse_long(problems)
    table = sheet.table(options.track(sheet.rows(), "Reading", count))
    if len(sheets) > 1:
        table.notes.insert(0, f"Of its {len(sheets)} sheets, only “{sheet.name}” was read.")
    if not options.layout:
        likeness = [tables.header_likeness(cells) for _, cells in table.rows[:HEADER_WITHIN]]
        if not any(likeness):
            tables.refuse_headless(problems)
        start = likeness.index(max(likeness))
        for line, cells in table.rows[:start]:
            tables.above_header_check(line, cells, ", ".join(cells), problems)
        del table.rows[:start]
    if len(table.rows) > MAX_ROWS + 1:
        tables.refuse_long(problems)
    return table


def _chosen(archive: ZipFile, sheets: list[Any], options: Options, problems: Problems) -> Worksheet:
    shown = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    if options.sheet:
        for sheet in sheets:
            if sheet.title.strip().casefold() == options.sheet.strip().casefold():
                return Worksheet(archive, sheet, problems)
        plans, cause = sheets, f"No sheet is called {options.sheet!r}"
    else:
        plans = [s for s in shown if _has_plan(Worksheet(archive, s, problems), options)]
        if len(plans) < 2:
            return Worksheet(archive, (plans or shown or sheets)[0], problems)
        cause = "Several sheets hold a plan"
    names = problems.lacks["sheet"] = [sheet.title for sheet in plans]
    problems.refuse(f"{cause}. Choose one of: {', '.join(names)}.")


def _has_plan(sheet: Worksheet, options: Options) -> bool:
    """Under a header that has no rows there is no plan, as on a sheet left as a template."""
    rows = [cells for _, cells in islice(sheet.rows(), HEADER_WITHIN + 1)]
    return bool(rows) if options.layout else any(map(tables.header_likeness, rows[:-1]))
