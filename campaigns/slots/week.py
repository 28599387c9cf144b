"""A week of slots as people write it: "weekdays at 09:00 and 17:00; Sat 10am"."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from channels.errors import FieldRefused

DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MAX_A_DAY = 48
_MAX_LENGTH = 5000
_GROUPS = {"daily": range(7), "day": range(7), "weekday": range(5), "weekend": range(5, 7)}
_GROUPS["everyday"] = range(7)
_NAMES = {tuple(range(7)): "Daily", tuple(range(5)): "Weekdays", (5, 6): "Weekends"}
_TOKEN = re.compile(
    r"(?P<hour>[0-9]{1,2})(?:[:.h](?P<minute>[0-9]{2}))?(?:\s*(?P<half>[ap])\.?m\b|\b)"
    r"|[^\W_]+|[^\s,;.:&]"
)
_PASSED_OVER = {"at", "and", "on", "every", "each"}
_TO = {"-", "–", "—", "to", "through"}
_EXAMPLE = "Write days, then times, as in “weekdays at 09:00 and 17:00”."


def week_read(text: str) -> set[str]:
    """Keys such as "0 09:00", which is Monday's."""
    if len(text) > _MAX_LENGTH:
        raise FieldRefused("slots", f"Slots may take {_MAX_LENGTH:,} characters at most.")
    keys: set[str] = set()
    for line in re.split(r"[;\n]", unicodedata.normalize("NFKC", text).lower()):
        keys |= _line(re.sub(r"\b(noon|midday)\b", "12:00", line))
    for day, times in week_days(keys).items():
        if len(times) > MAX_A_DAY:
            raise FieldRefused("slots", f"{DAYS[day]} has more than {MAX_A_DAY} slots.")
    return keys


def _line(line: str) -> set[str]:
    keys: set[str] = set()
    days: list[int] = []
    has_times = in_range = False
    unclear = FieldRefused("slots", f"“{line.strip()}” is not clear. {_EXAMPLE}")
    for token in _TOKEN.finditer(line):
        if token[0] in _PASSED_OVER:
            continue
        if token["hour"]:
            if not days:
                raise unclear
            keys |= {f"{day} {_time(token)}" for day in days}
            has_times, in_range = True, False
        elif token[0] in _TO:
            if has_times or not days:
                raise unclear
            in_range = True
        else:
            named = _days(token[0])
            if in_range:
                named = [(days[-1] + n) % 7 for n in range((named[-1] - days[-1]) % 7 + 1)]
            days = named if has_times else [*days, *named]
            has_times = in_range = False
    if days and not has_times:
        raise unclear
    return keys


def _days(word: str) -> list[int]:
    stem = word.removesuffix("s")
    named = [n for n, day in enumerate(DAYS) if len(stem) > 1 and day.lower().startswith(stem)]
    if found := named or list(_GROUPS.get(stem, ())):
        return found
    raise FieldRefused("slots", f"“{word[:40]}” is neither a day nor a time. {_EXAMPLE}")


def _time(token: re.Match[str]) -> str:
    hour, minute, half = int(token["hour"]), int(token["minute"] or 0), token["half"]
    if minute > 59 or not (1 <= hour <= 12 if half else hour < 24):
        raise FieldRefused("slots", f"“{token[0]}” is not a time of day.")
    if not half and token["hour"] in tuple("123456"):
        raise FieldRefused("slots", f"“{token[0]}” could be morning or afternoon. Add am or pm.")
    if half:
        hour = hour % 12 + 12 * (half == "p")
    return f"{hour:02}:{minute:02}"


def week_days(keys: Iterable[str]) -> dict[int, list[str]]:
    """Each day's times, in order."""
    days: dict[int, list[str]] = {day: [] for day in range(7)}
    for key in sorted(keys):
        days[int(key[0])].append(key[2:])
    return days


def week_words(keys: Iterable[str]) -> list[str]:
    """Lines that `week_read` reads back as the same slots."""
    alike = defaultdict(list)
    for day, times in week_days(keys).items():
        if times:
            alike[_listed(times)].append(day)
    return [
        f"{_NAMES.get(tuple(days)) or _listed([DAYS[day][:3] for day in days])} at {times}"
        for times, days in alike.items()
    ]


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
