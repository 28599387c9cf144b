"""A rule's periods, and the local times in each.

dateutil searches to the year 9999 for a date that never comes, so it is asked one year at a time.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any

from dateutil import rrule
from dateutil.relativedelta import relativedelta

from campaigns.recurrence.rules import UNITS, Rule

SEARCH_YEARS = 30  # without a date, after which there is taken to be none
LAST_DAY = date(2199, 12, 31)
_FILTERS = ("BYMONTH", "BYMONTHDAY", "BYYEARDAY", "BYWEEKNO")
_LABELS = {"DAILY": "%Y-%m-%d", "WEEKLY": "%G-W%V", "MONTHLY": "%Y-%m", "YEARLY": "%Y"}


@dataclass(frozen=True)
class Period:
    """A day, week, month or year, or as many of them as the rule's interval."""

    label: str
    first: date
    after: date
    times: list[datetime]


class Schedule:
    def __init__(self, rule: Rule, starts: date, at: time) -> None:
        self.rule, self.starts, self._years = rule, starts, dict[int, set[date]]()
        minute = rule.by.get("BYMINUTE", (at.minute,))[0]
        self.times = [time(hour, minute) for hour in rule.by.get("BYHOUR", (at.hour,))]
        self._origin = {
            "DAILY": starts,
            "WEEKLY": starts - timedelta((starts.weekday() - rule.week_start) % 7),
            "MONTHLY": starts.replace(day=1),
            "YEARLY": starts.replace(month=1, day=1),
        }[rule.freq]

    def periods(self, since: date) -> Iterator[Period]:
        """Those that have a time, from the one that holds this day."""
        rule, found = self.rule, max(since, self.starts)
        # A day's grace, as an UNTIL in UTC is cut exactly only once the zone is known.
        last = min(rule.until.date() + timedelta(1), LAST_DAY) if rule.until else LAST_DAY
        index = self._index(found) // rule.interval * rule.interval
        while (first := self._unit(index)) <= last and first.year <= found.year + SEARCH_YEARS:
            if times := self._times(first, self._unit(index + 1)):
                label = (first + timedelta(3) if rule.freq == "WEEKLY" else first).strftime(
                    _LABELS[rule.freq]
                )
                yield Period(label, first, self._unit(index + rule.interval), times)
                found = first
            index += rule.interval

    def _unit(self, index: int) -> date:
        span: dict[str, Any] = {f"{UNITS[self.rule.freq]}s": index}
        by_days = self.rule.freq in ("DAILY", "WEEKLY")
        return self._origin + (timedelta(**span) if by_days else relativedelta(**span))

    def _index(self, day: date) -> int:
        days, years = (day - self._origin).days, day.year - self._origin.year
        months = years * 12 + day.month - self._origin.month
        return {"DAILY": days, "WEEKLY": days // 7, "MONTHLY": months, "YEARLY": years}[
            self.rule.freq
        ]

    def _times(self, first: date, after: date) -> list[datetime]:
        days = (first + timedelta(n) for n in range((after - first).days))
        times = [
            datetime.combine(d, t) for d in days if d in self._year(d.year) for t in self.times
        ]
        if times and (places := self.rule.by.get("BYSETPOS")):
            times = sorted({times[n - (n > 0)] for n in places if abs(n) <= len(times)})
        return [at for at in times if at.date() >= self.starts]

    def _year(self, year: int) -> set[date]:
        if year not in self._years:
            self._years[year] = {
                at.date()
                for filters in self._filters()
                for at in rrule.rrule(
                    rrule.YEARLY, datetime(year, 1, 1), 10_000, self.rule.week_start, **filters
                )
            }
        return self._years[year]

    def _filters(self) -> list[dict[str, Any]]:
        """The rule's days, said as a yearly rule. What it leaves open comes from its first day."""
        rule, starts, days = self.rule, self.starts, self.rule.days
        given: dict[str, Any] = {
            name.lower(): rule.by[name] for name in _FILTERS if name in rule.by
        }
        if not days and given.keys() <= {"bymonth"}:
            if rule.freq in ("MONTHLY", "YEARLY"):
                given["bymonthday"] = starts.day
            else:
                days = tuple(
                    (0, d) for d in range(7) if rule.freq == "DAILY" or d == starts.weekday()
                )
            if rule.freq == "YEARLY":
                given.setdefault("bymonth", starts.month)
        if rule.freq == "MONTHLY":
            given.setdefault("bymonth", range(1, 13))
        # Apart, since dateutil would take MO,1FR to mean both at once.
        plain = [rrule.weekday(day) for place, day in days if not place]
        placed = [rrule.weekday(day, place) for place, day in days if place]
        return [given | {"byweekday": kind} for kind in (plain, placed) if kind] or [given]
