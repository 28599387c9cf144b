"""The occurrences of an iCalendar file's events.

`calendars.py` runs this as a program of its own, so it imports nothing of the project.
"""

import calendar
import json
import re
import sys
from datetime import UTC, date, datetime, time, timedelta
from math import prod
from typing import Any

import icalendar
import recurring_ical_events
from dateutil.rrule import rrulestr

MAX_OCCURRENCES = 20_000
_TIMES = ("DTSTART", "DTEND", "DURATION", "RECURRENCE-ID", "RRULE", "RDATE", "EXDATE")

Occurrence = tuple[str, str, str]  # its name, start and end. Floating times have no offset.


class Unreadable(Exception):
    pass


def _name(event: Any) -> str:
    return " ".join(str(next(iter(_all(event, "SUMMARY")), "")).split())[:200] or "Untitled event"


def _all(event: Any, name: str) -> list[Any]:
    found = event.get(name, [])
    return found if isinstance(found, list) else [found]


def _moment(value: date) -> datetime:
    return value if isinstance(value, datetime) else datetime.combine(value, time())


def _rule_problem(rule: Any, start: datetime) -> str:
    each_day = prod(len(rule.get(part, [0])) for part in ("BYHOUR", "BYMINUTE", "BYSECOND"))
    most = {"SECONDLY": 0, "MINUTELY": 0, "HOURLY": len(rule.get("BYHOUR", [0]))}
    if each_day > most.get(str(rule["FREQ"][0]), 24) or rule.get("INTERVAL", [1])[0] < 1:
        return "repeats more often than once an hour"
    # The search for a date that never comes, such as 30 February, ends only at the year 9999.
    # So it is tried from a year near that, which has the same calendar.
    february = calendar.monthrange(start.year, 2)
    year = next(y for y in range(9944, 9972) if calendar.monthrange(y, 2) == february)
    endless: Any = icalendar.vRecur({k: v for k, v in rule.items() if k not in ("COUNT", "UNTIL")})
    dates = rrulestr(endless.to_ical().decode(), dtstart=start.replace(year=year, tzinfo=None))
    return "" if next(iter(dates), None) else "repeats on a date that never comes"


def _event_problem(event: Any) -> str:
    if broken := [name for name, _ in event.errors if name in _TIMES]:
        return f"has a {broken[0]} that cannot be read"
    if len(_all(event, "DTSTART")) != 1:
        return "needs one start (DTSTART)"
    for value in (*_all(event, "DTSTART"), *_all(event, "DTEND")):
        zone = value.params.get("TZID")
        if zone and isinstance(value.dt, datetime) and not value.dt.tzinfo:
            return f"is in the time zone “{zone[:64]}”, which the file does not define"
    start = _moment(event["DTSTART"].dt)
    try:
        return next(filter(None, (_rule_problem(r, start) for r in _all(event, "RRULE") if r)), "")
    except (ValueError, KeyError, TypeError):
        return "has a RRULE that cannot be read"


def _span(event: Any) -> tuple[datetime, datetime]:
    first, last = event["DTSTART"].dt, event["DTEND"].dt
    start, end = _moment(first), _moment(last)
    if not isinstance(first, datetime):  # many publishers end a whole day on that day itself
        return start, max(end.replace(tzinfo=None), start + timedelta(days=1))
    if start.tzinfo:
        return start.astimezone(UTC), end.replace(tzinfo=end.tzinfo or start.tzinfo).astimezone(UTC)
    return start, end.replace(tzinfo=None)


def occurrences_read(body: bytes, start: datetime, end: datetime) -> list[Occurrence]:
    if b"BEGIN:VCALENDAR" not in body[:1000].upper():
        raise Unreadable("This is not an iCalendar (.ics) file.")
    if b"END:VCALENDAR" not in body[-1000:].upper():
        raise Unreadable("The calendar is cut short: it does not end with END:VCALENDAR.")
    found: set[Occurrence] = set()
    unfolded = re.sub(rb"\n[ \t]", b"", b"\n".join(body.splitlines()))
    tidy = b"\n".join(line.rstrip() for line in unfolded.splitlines())
    if not (parts := icalendar.Calendar.from_ical(tidy, multiple=True)):
        raise Unreadable("The calendar is cut short: a BEGIN has no END.")
    for part in parts:
        for event in part.walk("VEVENT"):
            if problem := _event_problem(event):
                raise Unreadable(f"The event “{_name(event)}” {problem}.")
        if str(part.get("METHOD")).upper() == "CANCEL":
            continue
        for event in recurring_ical_events.of(part).between(start, end):
            first, last = _span(event)
            if first < last and str(event.get("STATUS")).upper() != "CANCELLED":
                found.add((_name(event), first.isoformat(), last.isoformat()))
            if len(found) > MAX_OCCURRENCES:
                raise Unreadable(f"The calendar has more than {MAX_OCCURRENCES:,} events to come.")
    return sorted(found)


def main() -> None:
    """Writes a list of occurrences, or the words of a refusal, as JSON."""
    start, end = map(datetime.fromisoformat, sys.argv[1:])
    try:
        json.dump(occurrences_read(sys.stdin.buffer.read(), start, end), sys.stdout)
    except Unreadable as refusal:
        json.dump(str(refusal), sys.stdout)
    except ValueError as error:
        json.dump(f"The calendar could not be read: {error}", sys.stdout)


if __name__ == "__main__":
    main()
