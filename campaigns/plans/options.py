"""What a person says about a file, where the file does not say it itself."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from campaigns.plans.times import DateOrder

# Takes the items of a long step, the step's name, and about how many there are.
Track = Callable[[Iterable[Any], str, int], Iterable[Any]]


def untracked(items: Iterable[Any], step: str, total: int) -> Iterable[Any]:
    return items


@dataclass(frozen=True)
class Options:
    accounts: Sequence[str] = ()  # labels
    zone: str = ""
    sequence: str = ""
    date_order: DateOrder | None = None
    layout: str = ""  # of a file that has no header to tell it by
    sheet: str = ""
    file_name: str = ""
    folder: Path | None = None  # where media paths start. Without one, no path is ever opened
    track: Track = untracked
