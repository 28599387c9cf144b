"""From a file's bytes to its cells, however a spreadsheet saved them."""

import csv
import math
import re
from io import StringIO
from itertools import islice

from charset_normalizer import from_bytes

from campaigns.plans import tables
from campaigns.plans.options import Options
from campaigns.plans.problems import Problems
from campaigns.plans.tables import HEADER_WITHIN, MAX_ROWS, Table

MAX_BYTES = 100_000_000
TOO_LARGE = f"The file is over the limit of {MAX_BYTES // 10**6} MB. Split it."

_FILLED_LINE = re.compile(r"^[,;\t| ]*+[^\n].*", re.MULTILINE)
_DATED_LINE = re.compile(r'^ *"?\d+[-/.]\d+[-/.]\d+,? [^,;\t|\n]*([,;\t|])', re.MULTILINE)
_NOT_TEXT = "This is not a text file. Save it from the spreadsheet as .xlsx or “CSV UTF-8”."
_QUOTING = "Put the whole cell in double quotes, and write each quote inside it twice."


def table_read(data: bytes, options: Options, problems: Problems) -> Table:
    if len(data) > MAX_BYTES:
        problems.refuse(TOO_LARGE)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        problems.refuse(
            "This is an old Excel file (.xls), or one with a password. "
            "Save it as .xlsx, with no password."
        )
    if data.startswith(b"PK\x03\x04"):
        from campaigns.plans.workbooks import workbook_read  # openpyxl is slow to load

        return workbook_read(data, options, problems)
    return _text_read(data, options, problems)


def _text_read(data: bytes, options: Options, problems: Problems) -> Table:
    table = Table()
    text = _decode(data, table, problems).replace("\r\n", "\n").replace("\r", "\n")
    if options.layout:
        dated = _DATED_LINE.search(text)
        start, delimiter, spaced = 0, dated[1] if dated else ",", True
    else:
        start, header, delimiter = _find_header(text, problems)
        # Where the header has a space after every comma, that space is part of the separator.
        spaced = header.count(delimiter) == header.count(f"{delimiter} ")
    above = text[:start].split("\n")
    for line, content in enumerate(above, 1):
        tables.above_header_check(line, content.split(delimiter), content, problems)

    reader = csv.reader(
        StringIO(text[start:]), delimiter=delimiter, skipinitialspace=spaced, strict=True
    )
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
            if not table.rows:
                break
            continue
        if any(map(str.strip, cells)):
            table.rows.append((line, cells))
            if len(table.rows) > MAX_ROWS + 1:
                tables.refuse_long(problems)
    if problems and not table.rows:
        problems.refuse()
    return table


def _decode(data: bytes, table: Table, problems: Problems) -> str:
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
        table.notes.append("The file is not UTF-8. It was read as Windows-1252: check its accents.")
    return str(reading)


def _find_header(text: str, problems: Problems) -> tuple[int, str, str]:
    """Where it starts, its line and its delimiter: whichever of them name the most columns."""
    most, best = 0, (0, "", ",")
    for line in islice(_FILLED_LINE.finditer(text), HEADER_WITHIN):
        for delimiter in ",;\t|":
            cells = line[0][:10_000].replace('"', "").split(delimiter)
            if (known := tables.header_likeness(cells)) > most:
                most, best = known, (line.start(), line[0], delimiter)
    if not most:
        if "\0" in text:
            problems.refuse(_NOT_TEXT)
        tables.refuse_headless(problems)
    return best
