"""Dates and times as people and spreadsheets write them. Day and month are never guessed."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, timezone
from typing import Literal

from channels.errors import FieldRefused

DateOrder = Literal["dmy", "mdy"]
OPEN_ORDER = "The file does not show whether the day or the month comes first."

# Not the calendar module's names, which follow the locale.
_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_MONTH_NUMBERS = {
    name[:length]: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for length in (3, 4, len(name))
}
_WEEKDAY = rf"(?:(?P<weekday>{'|'.join(_WEEKDAYS)})[a-z]*\.?,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_TIME = (
    r"(?:(?:t|,? (?:at )?)(?P<hour>\d\d?)"
    r"(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?)?"
    r"(?: ?(?P<half>[ap])\.?m\.?)?"
    r" ?(?P<utc>z|utc|gmt)? ?(?:(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>[0-5]\d))?)?)?"
)
_FORMS = [
    re.compile(_WEEKDAY + date + _TIME, re.ASCII)
    for date in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        rf"(?P<former>\d\d?)[-/.] ?(?P<latter>\d\d?)[-/.] ?{_YEAR}",
        rf"{_DAY}[- ](?P<name>[a-z]+)\.?,?[- ]{_YEAR}",
        rf"(?P<name>[a-z]+)\.? {_DAY},? {_YEAR}",
    )
]


def _parts(typed: str) -> dict[str, str] | None:
    tidy = " ".join(typed.lower().replace("−", "-").split())
    for form in _FORMS:
        if match := form.fullmatch(tidy):
            return {name: part for name, part in match.groupdict().items() if part}
    return None


def date_orders(values: Iterable[str]) -> set[DateOrder]:
    """The orders of day and month that some date among these proves."""
    proved: set[DateOrder] = set()
    for parts in map(_parts, values):
        if parts and "former" in parts:
            former, latter = int(parts["former"]), int(parts["latter"])
            if 1 <= former <= 12 < latter <= 31:
                proved.add("mdy")
            # 27/03/25 proves nothing: its year could come first.
            elif 1 <= latter <= 12 < former <= 31 and len(parts["year"]) == 4:
                proved.add("dmy")
    return proved


def order_is_open(values: set[str]) -> bool:
    """Whether only a person can say which of day and month comes first."""
    either = (parts for parts in map(_parts, values) if parts and "former" in parts)
    return not date_orders(values) and any(map(_needs_order, either))


def _needs_order(parts: dict[str, str]) -> bool:
    former, latter = int(parts["former"]), int(parts["latter"])
    either_way = former == latter or min(former, latter) > 12  # the same date, or none
    return not (either_way and len(parts["year"]) == 4)


def time_parse(typed: str, order: DateOrder | None, *, mixed: bool = False) -> datetime:
    """Aware if it has an offset. `mixed` says that the file's dates prove both orders."""
    parts = _parts(typed)
    if not parts and re.match(r"\d{5}([.,]\d+)?( |$)", typed):
        raise FieldRefused("when", "This is a number of days. Format the column as date and time.")
    if not parts or parts.get("name", "may") not in _MONTH_NUMBERS:
        raise FieldRefused("when", "This is not a date and time. Write it as 2027-03-25 09:00.")
    if "minute" not in parts and "half" not in parts:
        raise FieldRefused("when", "This has no time of day. Add one, such as 09:00.")
    day, month = _day_and_month(parts, order, mixed)
    year = int(parts["year"]) + (2000 if len(parts["year"]) == 2 else 0)
    hour = int(parts["hour"])
    if half := parts.get("half"):
        if not 1 <= hour <= 12:
            raise FieldRefused("when", "With AM or PM, the hour runs from 1 to 12.")
        hour = hour % 12 + (12 if half == "p" else 0)
    minute, second = int(parts.get("minute", 0)), int(parts.get("second", 0))
    microsecond = int(parts.get("fraction", "")[:6].ljust(6, "0"))
    try:
        at = datetime(year, month, day, hour, minute, second, microsecond, _offset(parts))
    except ValueError as error:
        read = f", read in the order {order}" if order and "former" in parts else ""
        raise FieldRefused("when", f"There is no such date or time{read}: {error}.") from None
    if (weekday := _WEEKDAYS[at.weekday()]) != parts.get("weekday", weekday):
        raise FieldRefused("when", f"That date falls on another weekday: {weekday.title()}.")
    return at


def _day_and_month(parts: dict[str, str], order: DateOrder | None, mixed: bool) -> tuple[int, int]:
    if "name" in parts:
        return int(parts["day"]), _MONTH_NUMBERS[parts["name"]]
    if "month" in parts:
        return int(parts["day"]), int(parts["month"])
    former, latter = int(parts["former"]), int(parts["latter"])
    if not order and _needs_order(parts):
        if mixed:
            cause = "Some dates in the file have the day first, and some the month. Use one order."
            raise FieldRefused("when", cause)
        raise FieldRefused("date_order", OPEN_ORDER)
    return (latter, former) if order == "mdy" else (former, latter)


def _offset(parts: dict[str, str]) -> timezone | None:
    if "sign" not in parts:
        return UTC if "utc" in parts else None
    offset = timedelta(hours=int(parts["hours"]), minutes=int(parts.get("minutes", 0)))
    if offset > timedelta(hours=14):
        raise ValueError("no zone is more than 14 hours from UTC")
    return timezone(-offset if parts["sign"] == "-" else offset)
