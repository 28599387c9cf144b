"""Geometry for the templates' SVG: in per cent, so that charts stretch and text does not."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import count, pairwise
from typing import Any

from channels.models import Account
from publishing.models.results import RESPONSES
from publishing.results.reports import PeriodReport, Row

_POINTS = 40
_AGES = [timedelta(seconds=s) for s in (10, 60, 900, 3600, 21600)] + [
    timedelta(days=days) for days in (1, 3, 7, 14, 30, 90, 180, 365)
]


def _percent(part: float, whole: float = 1) -> str:
    return f"{100 * part / whole:.2f}%"


def _scale(highest: int) -> tuple[int, list[tuple[str, str]]]:
    """A round top for the axis, and its lines."""
    tops = (step * 10**power for power in count() for step in (2, 4, 6, 8, 10))
    top = next(top for top in tops if top >= highest)
    return top, [(_percent(top - value, top), f"{value:,}") for value in (top, top // 2, 0)]


def bars(rows: Sequence[Row]) -> list[tuple[Row, list[dict[str, str]]]]:
    """Each row with the segments of its bar."""
    longest = max((row.tally.responses for row in rows), default=0)
    drawn = []
    for row in rows:
        segments, at = [], 0
        for figure in row.tally.figures:
            if figure.name in RESPONSES and figure.value:
                x, width = _percent(at, longest), _percent(figure.value, longest)
                segments.append({"name": figure.name, "x": x, "width": width})
                at += figure.value
        drawn.append((row, segments))
    return drawn


@dataclass
class Column:
    first: date
    last: date
    posts: int = 0
    responses: int | None = None

    def __str__(self) -> str:
        last = f"{self.last.day} {self.last:%b}"
        return last if self.first == self.last else f"{self.first.day} {self.first:%b} to {last}"


def columns(report: PeriodReport) -> dict[str, Any] | None:
    length = (report.last - report.first).days + 1
    step = 1 if length < 40 else 7
    # Counted back from today, so that it is the oldest week that is short.
    ends = [report.last - timedelta(days=back) for back in range(0, length, step)]
    spans = [Column(max(report.first, end - timedelta(days=step - 1)), end) for end in ends]
    for day, posts, responses in report.days:
        span = spans[(report.last - day).days // step]
        span.posts += posts
        if responses is not None:
            span.responses = (span.responses or 0) + responses
    if not (highest := max(span.responses or 0 for span in spans)):
        return None
    top, grid = _scale(highest)
    drawn = [
        {
            "span": span,
            "x": _percent(index + 0.14, len(spans)),
            "y": _percent(top - (span.responses or 0), top),
            "height": _percent(span.responses or 0, top),
        }
        for index, span in enumerate(reversed(spans))
    ]
    ticks = [(_percent(1 - (back + 0.5) / len(ends)), end) for back, end in enumerate(ends)]
    return {
        "columns": drawn,
        "width": _percent(0.72, len(spans)),
        "grid": grid,
        "ticks": ticks[:: len(ticks) // 5 + 1],
        "unit": "day" if step == 1 else "week",
    }


def lines(curves: dict[Account, list[tuple[datetime, int]]]) -> dict[str, Any] | None:
    if not curves:
        return None
    start = min(curve[0][0] for curve in curves.values())
    length = max(max(curve[-1][0] for curve in curves.values()) - start, timedelta(seconds=1))
    top, grid = _scale(max(value for curve in curves.values() for _, value in curve))

    def across(age: timedelta) -> float:
        """The first hours get more room: most readings, and most responses, fall in them."""
        return max(0, age / length) ** 0.5

    series = []
    for account, curve in curves.items():
        shown = [curve[0], *reversed(curve[:0:-1][:: len(curve) // _POINTS + 1])]
        points = [
            {"at": at, "value": n, "x": _percent(across(at - start)), "y": _percent(top - n, top)}
            for at, n in shown
        ]
        series.append({"account": account, "points": points[1:], "legs": list(pairwise(points))})
    ticks, taken = [], 0.0
    for age in _AGES:
        if taken + 0.14 <= across(age) <= 1:
            ticks.append((_percent(taken := across(age)), age // timedelta(milliseconds=1)))
    return {"series": series, "grid": grid, "ticks": ticks, "start": start}
