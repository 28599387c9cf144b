"""Reading an RRULE (RFC 5545), and saying it in words."""

import re
from calendar import day_name
from dataclasses import dataclass, field
from datetime import datetime, time

from django.contrib.humanize.templatetags.humanize import ordinal
from django.utils.text import get_text_list

from channels.errors import FieldRefused

UNITS = {"DAILY": "day", "WEEKLY": "week", "MONTHLY": "month", "YEARLY": "year"}
WEEKDAYS = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
PLACES = {1: "first", 2: "second", 3: "third", 4: "fourth", -1: "last"}
MAX_LENGTH = 500
MAX_COUNT = 1000
_RANGES = {
    "INTERVAL": (1, 1000),
    "COUNT": (1, MAX_COUNT),
    "BYMONTH": (1, 12),
    "BYMONTHDAY": (-31, 31),
    "BYYEARDAY": (-366, 366),
    "BYWEEKNO": (-53, 53),
    "BYSETPOS": (-366, 366),
    "BYHOUR": (0, 23),
    "BYMINUTE": (0, 59),
    "BYSECOND": (0, 0),
}
_SINGLE = ("INTERVAL", "COUNT", "BYMINUTE")
_TOO_OFTEN = "That is too often. For several posts a day, use FREQ=DAILY;BYHOUR=9,13,17."


@dataclass(frozen=True)
class Rule:
    text: str
    freq: str
    interval: int = 1
    count: int | None = None
    until: datetime | None = None  # a local time, unless it is aware
    week_start: int = 0
    days: tuple[tuple[int, int], ...] = ()  # (place or 0, weekday)
    by: dict[str, tuple[int, ...]] = field(default_factory=dict)

    @property
    def is_plain(self) -> bool:
        """Whether words, and the form's own fields, can say all of it."""
        if self.week_start or (self.until and (self.until.tzinfo or self.until.time() != time.max)):
            return False
        if self.freq != "MONTHLY":
            return not self.by and (self.freq == "WEEKLY" or not self.days)
        if self.days:
            return not self.by and len(self.days) == 1 and self.days[0][0] in PLACES
        numbers = self.by.get("BYMONTHDAY", ())
        return len(self.by) == len(numbers) == 1 and numbers[0] >= -1

    def __str__(self) -> str:
        if not self.is_plain:
            return f"By the rule {self.text}"
        unit = UNITS[self.freq]
        words = f"Every {unit}" if self.interval == 1 else f"Every {self.interval} {unit}s"
        if self.freq == "WEEKLY" and self.days:
            words += f" on {get_text_list([day_name[day] for _, day in self.days], 'and')}"
        elif self.days:
            words += f" on the {PLACES[self.days[0][0]]} {day_name[self.days[0][1]]}"
        elif self.by:
            (number,) = self.by["BYMONTHDAY"]
            words += " on the last day" if number == -1 else f" on the {ordinal(number)}"
        return words


def _refusal(problem: str) -> FieldRefused:
    return FieldRefused("rrule", problem)


def rule_parse(typed: str) -> Rule:
    if len(typed) > MAX_LENGTH:
        raise _refusal(f"A rule may have {MAX_LENGTH} characters at most.")
    text = "".join(typed.upper().split()).removeprefix("RRULE:").strip(";")
    if "DTSTART" in text:
        raise _refusal("Leave out DTSTART: give the first day, the time and the zone apart.")
    parts: dict[str, str] = {}
    for name, _, value in (part.partition("=") for part in text.split(";") if part):
        if name not in (*_RANGES, "FREQ", "UNTIL", "BYDAY", "WKST"):
            raise _refusal(f"{name[:30]} is not part of a rule such as FREQ=WEEKLY;BYDAY=TU,TH.")
        if name in parts:
            raise _refusal(f"{name} is given twice.")
        parts[name] = value
    freq = parts.get("FREQ", "")
    if freq in ("SECONDLY", "MINUTELY", "HOURLY"):
        raise _refusal(_TOO_OFTEN)
    if freq not in UNITS:
        raise _refusal("A rule needs FREQ=DAILY, WEEKLY, MONTHLY or YEARLY.")
    if (week_start := parts.get("WKST", "MO")) not in WEEKDAYS:
        raise _refusal("WKST takes a weekday, such as SU.")
    by = {name: _numbers(name, value) for name, value in parts.items() if name in _RANGES}
    by.pop("BYSECOND", None)
    most = {"MONTHLY": 5, "YEARLY": 5 if "BYMONTH" in by else 53}.get(freq, 0)
    return Rule(
        text,
        freq,
        interval=by.pop("INTERVAL", (1,))[0],
        count=by.pop("COUNT", (None,))[0],
        until=_until(parts["UNTIL"]) if "UNTIL" in parts else None,
        week_start=WEEKDAYS.index(week_start),
        days=_days(parts["BYDAY"], most) if "BYDAY" in parts else (),
        by=by,
    )


def _numbers(name: str, value: str) -> tuple[int, ...]:
    (low, high), pieces = _RANGES[name], value.split(",")
    if name in ("BYMINUTE", "BYSECOND") and len(pieces) > 1:
        raise _refusal(_TOO_OFTEN)
    numbers = {int(p) if re.fullmatch(r"[+-]?[0-9]{1,4}", p) else high + 1 for p in pieces}
    in_range = all(low <= number <= high and (number or not low) for number in numbers)
    if not in_range or (name in _SINGLE and len(numbers) > 1):
        but = ", but not 0" if low < 0 else ""
        raise _refusal(f"{name} takes a number from {low} to {high}{but}.")
    return tuple(sorted(numbers))


def _days(value: str, most: int) -> tuple[tuple[int, int], ...]:
    days = set()
    for piece in value.split(","):
        match = re.fullmatch(rf"([+-]?[1-9][0-9]?)?({'|'.join(WEEKDAYS)})", piece)
        if not match or abs(place := int(match[1] or 0)) > most:
            raise _refusal(
                f"BYDAY cannot be {piece[:30] or 'empty'} here. It takes days such as TU, or in "
                "a monthly or yearly rule 2TU and -1FR."
            )
        days.add((place, WEEKDAYS.index(match[2])))
    return tuple(sorted(days))


def _until(value: str) -> datetime:
    try:
        until = datetime.fromisoformat(value)
    except ValueError:
        until = datetime.min
    if not 2000 <= until.year <= 2200:
        raise _refusal("UNTIL takes a date between 2000 and 2200, such as 20271231.")
    return until if "T" in value else datetime.combine(until.date(), time.max)
