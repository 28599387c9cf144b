"""From a file's bytes to cells under column names, however a spreadsheet saved them."""

import csv
import math
import re
from dataclasses import dataclass, field
from io import StringIO
from itertools import zip_longest

from charset_normalizer import from_bytes

from campaigns.plans.problems import Problems
from campaigns.suggestions import suggestion

MAX_BYTES = 100_000_000
MAX_ROWS = 250_000
REQUIRED = ("sequence", "release", "url", "account", "when", "text")
COLUMNS = (*REQUIRED, "zone", "occurrence", "content_warning")

_HEADER_WITHIN = 50  # lines that are not empty
_FILLED_LINE = re.compile(r"^[,;\t| ]*+[^\n].*", re.MULTILINE)
_NOT_TEXT = "This is not a text file. Save it from the spreadsheet as “CSV UTF-8”."
_QUOTING = "Put the whole cell in double quotes, and write each quote inside it twice."


@dataclass
class Sheet:
    rows: list[tuple[int, dict[str, str]]] = field(default_factory=list)  # each with its line
    notes: list[str] = field(default_factory=list)


def sheet_read(data: bytes, problems: Problems) -> Sheet:
    if len(data) > MAX_BYTES:
        problems.refuse(f"The file is over the limit of {MAX_BYTES // 10**6} MB. Split it.")
    sheet = Sheet()
    text = _decode(data, sheet, problems).replace("\r\n", "\n").replace("\r", "\n")
    start, header, delimiter = _find_header(text, problems)
    above = text[:start].split("\n")
    for line, content in enumerate(above, 1):
        # Sorting a sheet can carry its header down, and what is above it then is not a title.
        if "://" in content and sum(map(bool, content.split(delimiter))) >= len(REQUIRED):
            problems.add(line, "This row is above the header. Move it below.", value=content)

    # Where the header has a space after every comma, that space is part of the separator.
    spaced = header.count(delimiter) == header.count(f"{delimiter} ")
    reader = csv.reader(
        StringIO(text[start:]), delimiter=delimiter, skipinitialspace=spaced, strict=True
    )
    names: list[str] = []
    while True:
        line = len(above) + reader.line_num
        try:
            cells = next(reader)
        except StopIteration:
            break
        except csv.Error as error:
            if "expected after" not in str(error):
                cause = "A quote opens here and is not closed, or a cell is far too long."
                problems.add(line, f"{cause} {_QUOTING}")
                break
            problems.add(line, f"A quote is not closed, or has text after it. {_QUOTING}")
            if not names:
                break
            continue
        if not names:
            names = _column_names(line, cells, problems)
        elif any(map(str.strip, cells)) and (row := _row(line, names, cells, problems)):
            sheet.rows.append((line, row))
            if len(sheet.rows) > MAX_ROWS:
                problems.refuse(f"The file is over the limit of {MAX_ROWS:,} rows. Split it.")
    return sheet


def _decode(data: bytes, sheet: Sheet, problems: Problems) -> str:
    # No limit on oddness and no hints from the text, so that valid UTF-8 is always among these.
    readings = from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        threshold=math.inf,
        preemptive_behaviour=False,
    )
    reading = min(readings, key=lambda match: match.encoding == "cp1252", default=None)
    if reading is None:
        problems.refuse(_NOT_TEXT)
    if reading.encoding == "cp1252":
        sheet.notes.append("The file is not UTF-8. It was read as Windows-1252: check its accents.")
    return str(reading)


def _name(cell: str) -> str:
    return "_".join(cell.strip("\ufeff").lower().replace("-", " ").split())


def _find_header(text: str, problems: Problems) -> tuple[int, str, str]:
    """Where it starts, its line and its delimiter: whichever of them name the most columns."""
    most, best = 0, (0, "", ",")
    for _, line in zip(range(_HEADER_WITHIN), _FILLED_LINE.finditer(text), strict=False):
        for delimiter in ",;\t|":
            cells = line[0][:10_000].replace('"', "").split(delimiter)
            if (known := len({_name(cell) for cell in cells} & {*COLUMNS})) > most:
                most, best = known, (line.start(), line[0], delimiter)
    if most < 2:
        if "\0" in text:
            problems.refuse(_NOT_TEXT)
        problems.refuse(f"The file has no header row. It needs the columns {', '.join(REQUIRED)}.")
    return best


def _column_names(line: int, cells: list[str], problems: Problems) -> list[str]:
    names = [_name(cell) for cell in cells]
    seen = set()
    for number, (name, cell) in enumerate(zip(names, cells, strict=True), 1):
        if name and name not in COLUMNS:
            hint = suggestion(name, COLUMNS) or f" A plan has only: {', '.join(COLUMNS)}."
            problems.add(line, f"Unknown column.{hint}", str(number), cell)
        elif name and name in seen:
            problems.add(line, "This column is repeated.", str(number), cell)
        seen.add(name)
    if missing := [name for name in REQUIRED if name not in seen]:
        problems.add(line, f"The header lacks: {', '.join(missing)}.")
        problems.refuse()
    return names


def _row(line: int, names: list[str], cells: list[str], problems: Problems) -> dict[str, str]:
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
