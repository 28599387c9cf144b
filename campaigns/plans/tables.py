"""A file's cells, whatever its format, and the headings by which its layout is known."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NoReturn

from campaigns.plans.problems import Problems

MAX_ROWS = 250_000
HEADER_WITHIN = 50  # rows that are not empty
REQUIRED = ("sequence", "release", "url", "account", "when", "text")
COPY = ("content_warning", "first_comment", "title")  # a rendering's fields, beside its text
COLUMNS = (*REQUIRED, "date", "time", "zone", "occurrence", *COPY, "media", "alt_text")
_TELLING = {*COLUMNS, "posting_time", "image_url", "tags", "link", "media_url", "message", "draft"}


@dataclass
class Table:
    """The rows that are not empty, each with its line. The first is the header, if there is one."""

    rows: list[tuple[int, list[str]]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    links: dict[int, dict[int, str]] = field(default_factory=dict)  # by line, then by position
    faults: dict[int, dict[int, str]] = field(default_factory=dict)  # why a cell has no value
    dates: dict[int, dict[int, str]] = field(default_factory=dict)  # by position, then by line


def heading(cell: str) -> str:
    """Publer explains its columns after a dash, as in “Link(s) - Separated by comma”."""
    words = cell.strip("\ufeff").lower().partition(" - ")[0].replace("(s)", "")
    return re.sub(r"[\s_-]+", "_", words.strip())


def header_likeness(cells: Iterable[str]) -> int:
    known = len({heading(cell[:200]) for cell in cells} & _TELLING)
    return known if known > 1 else 0


def above_header_check(line: int, cells: list[str], shown: str, problems: Problems) -> None:
    """Sorting a sheet can carry its header down, and what is above it then is not a title."""
    filled = sum(map(bool, cells))
    dated = any(re.match(r'\s*"?\d+[-/.]\d+[-/.]\d+[ T]\d+:', cell) for cell in cells)
    if ("://" in shown and filled >= len(REQUIRED)) or (dated and filled > 2):
        problems.add(line, "This row is above the header. Move it below.", value=shown)


def refuse_headless(problems: Problems) -> NoReturn:
    problems.lacks["layout"] = ()
    problems.refuse(
        f"The file has no header row. It needs the columns {', '.join(REQUIRED)}, or those of "
        "Buffer, Publer or Metricool."
    )


def refuse_long(problems: Problems) -> NoReturn:
    problems.refuse(f"The file is over the limit of {MAX_ROWS:,} rows. Split it.")
