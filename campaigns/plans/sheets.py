"""From a table to cells under our column names: one row for each placement."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import zip_longest

from campaigns.plans.layouts import HOOTSUITE, Cells, Layout, layout_of
from campaigns.plans.options import Options
from campaigns.plans.problems import Problems, lines_named
from campaigns.plans.tables import COLUMNS, COPY, Table, header_likeness, heading
from campaigns.plans.times import date_orders
from campaigns.suggestions import suggestion

_MIDNIGHT = re.compile(r"[ T](00?:00(:00)?|12:00(:00)? ?AM)$", re.IGNORECASE)
_ADDRESSES = re.compile(r"url|link|media(_\d+)?")
_MAY_BE_SWAPPED = (
    "has dates that the spreadsheet could not read, so it may have swapped day and month in those "
    "that it could"
)
UNUSED = "?"  # starts the name of another tool's column that is none of ours


@dataclass
class Sheet:
    layout: Layout | None  # None for our own
    headings: dict[str, str]  # as the file has them, by our names
    notes: list[str]
    rows: list[tuple[int, Cells]] = field(default_factory=list)  # each with its line
    remarks: dict[tuple[str, str], dict[int, None]] = field(
        default_factory=lambda: defaultdict(dict)
    )

    def remark(self, line: int, column: str, words: str) -> None:
        self.remarks[column, words][line] = None

    def remarked(self) -> Iterator[str]:
        """One note for each thing that was not carried over, however many rows have it."""
        for (column, words), lines in self.remarks.items():
            about = f"Column “{self.headings.get(column, column)}” " if column else ""
            yield f"{about}{words}: {lines_named(list(lines))}."


def sheet_make(table: Table, options: Options, problems: Problems) -> Sheet:
    rows, layout = table.rows, HOOTSUITE if options.layout else None
    if layout:
        line, header = 1, ["Date", "Message", "Link"]
        if rows and header_likeness(rows[0][1]):
            rows = rows[1:]
    else:
        (line, header), *rows = rows
        layout = layout_of([heading(cell) for cell in header])
    names = _column_names(line, header, layout, problems)
    titles = {
        name: cell.partition(" - ")[0].strip() for name, cell in zip(names, header, strict=True)
    }
    sheet = Sheet(layout, titles, table.notes)
    if layout:
        problems.headings = titles | {"url": titles.get("link", "url")}
    if dated := "date" in names:
        problems.headings["when"] = " and ".join(titles[n] for n in ("date", "time") if n in names)

    for line, cells in rows:
        if row := _row(line, names, cells, problems):
            if line in table.links:
                _follow_links(sheet, line, names, row, table.links[line])
            if line in table.faults and _has_faults(line, names, row, table.faults[line], problems):
                continue
            if dated:
                day, time = row["date"].strip(), row.get("time", "").strip()
                row["when"] = f"{_MIDNIGHT.sub('', day)} {time}".strip() if time else day
            sheet.rows.append((line, row))
    _dates_check(sheet, names, table.dates, problems)
    if not rows and not problems:
        sheet.notes.append("The file has no rows under its header.")
    return sheet


def _dates_check(
    sheet: Sheet, names: list[str], dates: dict[int, dict[int, str]], problems: Problems
) -> None:
    """A spreadsheet makes a date of whatever looks like one, in its own order of day and month."""
    first = sheet.rows[0][0] if sheet.rows else math.inf
    for position, name in enumerate(names):
        cells = {line: shown for line, shown in dates.get(position, {}).items() if line >= first}
        if name in ("release", "text", "alt_text", *COPY):
            for line, shown in cells.items():
                cause = "The spreadsheet made a date or time of this. Format the cell as text."
                problems.add(line, cause, name, shown)
        elif name in ("when", "date") and cells and all(s[8:10] <= "12" for s in cells.values()):
            is_mixed = date_orders(row["when"] for line, row in sheet.rows if line not in cells)
            for line, shown in cells.items() if is_mixed else ():
                if shown[5:7] != shown[8:10]:
                    sheet.remark(line, name, _MAY_BE_SWAPPED)


def _column_names(
    line: int, cells: list[str], layout: Layout | None, problems: Problems
) -> list[str]:
    names = [heading(cell) for cell in cells]
    if layout:
        names = [name and layout.columns.get(name, f"{UNUSED}{name}") for name in names]
    elif "time" in names and "date" not in names:
        names = ["date" if name == "when" else name for name in names]
        names = names if "date" in names else ["when" if n == "time" else n for n in names]
    seen = set()
    for number, (name, cell) in enumerate(zip(names, cells, strict=True), 1):
        if name and not layout and name not in COLUMNS:
            hint = suggestion(name, COLUMNS) or f" A plan has only: {', '.join(COLUMNS)}."
            problems.add(line, f"Unknown column.{hint}", str(number), cell)
        elif name in seen and name.startswith(UNUSED):
            names[number - 1] = f"{name} {number}"
        elif name and name in seen:
            problems.add(line, "This column is repeated.", str(number), cell)
        seen.add(name)
    if {"when", "date"} <= seen:
        problems.add(line, "Give the time in `when`, or in `date` and `time`, but not in both.")
    if "date" in seen:
        seen.add("when")
    needed = ("when", "text") if layout else ("release", "url", "when", "text")
    if missing := [name for name in needed if name not in seen]:
        theirs = {ours: name for name, ours in reversed(layout.columns.items())} if layout else {}
        problems.add(line, f"The header lacks: {', '.join(theirs.get(n, n) for n in missing)}.")
        problems.refuse()
    return names


def _row(line: int, names: list[str], cells: list[str], problems: Problems) -> Cells:
    """Empty if the cells cannot be trusted to be under the right names."""
    row = {}
    for number, (name, cell) in enumerate(zip_longest(names, cells, fillvalue=""), 1):
        if "\0" in cell:
            problems.add(line, "This has a NUL byte in it.", name or str(number), cell)
            return {}
        if name:
            row[name] = cell
        elif cell.strip():
            cause = "The row has too many cells: this one is under no column."
            problems.add(line, f"{cause} A cell with a separator needs quotes.", str(number), cell)
            return {}
    return row


def _has_faults(
    line: int, names: list[str], row: Cells, faults: dict[int, str], problems: Problems
) -> bool:
    named = ((name, faults[at]) for at, name in enumerate(names) if name and at in faults)
    used = [(name, cause) for name, cause in named if not name.startswith(UNUSED)]
    for name, cause in used:
        problems.add(line, cause, name, row[name])
    return bool(used)


def _follow_links(
    sheet: Sheet, line: int, names: list[str], row: Cells, links: dict[int, str]
) -> None:
    for position, link in links.items():
        name = names[position] if position < len(names) else ""
        if not row.get(name) or link.rstrip("/") in row[name]:
            continue
        if _ADDRESSES.fullmatch(name) and "://" not in row[name]:
            row[name] = link
        elif _ADDRESSES.fullmatch(name) or name in ("text", "first_comment"):
            sheet.remark(
                line, name, "has another address behind its text, and only the text is read"
            )
