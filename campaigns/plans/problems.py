"""What is wrong with a plan, each thing with its place in the file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

from channels.errors import Refused

MAX_PROBLEMS = 10_000


@dataclass(frozen=True)
class Problem:
    line: int  # on which the row starts
    cause: str
    column: str = ""
    value: str = ""

    def __str__(self) -> str:
        place = f"Line {self.line}, column {self.column}" if self.column else f"Line {self.line}"
        value = self.value if len(self.value) <= 80 else f"{self.value[:79]}…"
        return f"{place}, {value!r}: {self.cause}" if value else f"{place}: {self.cause}"


class PlanRefused(Refused):
    """Carries the problems one by one, so that a page or an API can point at each cell."""

    def __init__(self, problems: "Problems", *remarks: str) -> None:
        self.found = sorted(dict.fromkeys(problems), key=lambda problem: problem.line)
        self.lacks, self.remarks = problems.lacks, remarks
        super().__init__(*map(str, self.found), *remarks, "Nothing was imported.")


class Problems(list[Problem]):
    def __init__(self) -> None:
        self.headings: dict[str, str] = {}  # what this file calls our columns
        self.lacks: dict[str, Sequence[str]] = {}  # options to ask for, with any choices

    def add(self, line: int, cause: str, column: str = "", value: str = "") -> None:
        if len(self) == MAX_PROBLEMS:
            self.refuse(f"Stopped looking after {MAX_PROBLEMS:,} errors.")
        self.append(Problem(line, cause, self.headings.get(column, column), value))

    def refuse(self, *remarks: str) -> NoReturn:
        raise PlanRefused(self, *remarks)


def lines_named(lines: Sequence[int]) -> str:
    more = f" and {len(lines) - 5:,} more" if len(lines) > 5 else ""
    return f"line{'s' if len(lines) > 1 else ''} {', '.join(map(str, lines[:5]))}{more}"
