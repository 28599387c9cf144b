from datetime import date, datetime
from zoneinfo import ZoneInfo

from django.utils import timezone

_NEAR = {-1: "Yesterday", 0: "Today", 1: "Tomorrow"}
_UNITS = [("day", 86_400), ("h", 3600), ("min", 60), ("s", 1)]


def _at(instant: datetime, zone: str) -> datetime:
    return instant.astimezone(ZoneInfo(zone))


def _day(day: date, today: date) -> str:
    return f"{day:%a} {day.day} {day:%b}" + f" {day.year}" * (day.year != today.year)


def city(zone: str) -> str:
    """Etc/GMT+5 keeps its whole name: it is five hours behind GMT."""
    return zone if zone.startswith("Etc/") else zone.rpartition("/")[2].replace("_", " ")


def day_in(instant: datetime, zone: str) -> str:
    """2 Mar 2027"""
    at = _at(instant, zone)
    return f"{at.day} {at:%b %Y}"


def day_words(instant: datetime, zone: str) -> str:
    """Tomorrow, or Tue 2 Mar"""
    day, today = (_at(each, zone).date() for each in (instant, timezone.now()))
    return _NEAR.get((day - today).days) or _day(day, today)


def time_of_day(instant: datetime, zone: str) -> str:
    return f"{_at(instant, zone):%H:%M}"


def clock(instant: datetime, zone: str) -> str:
    """Tue 2 Mar, 09:00, with the year if it is not this one."""
    return f"{_day(_at(instant, zone), _at(timezone.now(), zone))}, {time_of_day(instant, zone)}"


def read_in(instant: datetime, zone: str) -> str:
    """In full, as it is approved: with the year, and any seconds."""
    at = _at(instant, zone)
    return f"{at:%a} {day_in(at, zone)}, {time_of_day(at, zone)}" + f":{at:%S}" * bool(at.second)


def duration(seconds: float) -> str:
    """Its largest unit and what is left in the next, such as 1 h 30 min."""
    if seconds < 1:
        return f"{round(seconds * 1000)} ms"
    if seconds < 60:
        return f"{round(seconds, 1):g} s"
    (unit, size), (lesser, step) = [each for each in _UNITS if seconds >= each[1]][:2]
    count, rest = divmod(int(seconds), size)
    said = f"{count} {unit}" + "s" * (unit == "day" and count > 1)
    return f"{said} {rest // step} {lesser}" if rest >= step else said
