"""When a rule's digests go out, and what each period is called."""

from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from campaigns.clocks import When, when_resolve
from campaigns.models.digests import DigestRule


def time_after(rule: DigestRule, instant: datetime) -> When:
    """Its first time that is later than this."""
    today = instant.astimezone(ZoneInfo(rule.zone)).date()
    days = (today + timedelta(days=n) for n in range(-1, 9))
    times = (_on(rule, day) for day in days if rule.weekday in (None, day.weekday()))
    return next(when for when in times if when.instant > instant)


def period_of(rule: DigestRule, when: When) -> str:
    """The day or the ISO week, so that another time or weekday is still the same period."""
    return f"{when.local:%Y-%m-%d}" if rule.weekday is None else f"{when.local:%G-W%V}"


def time_in(rule: DigestRule, period: str) -> When | None:
    """None for a period from before the rule changed between daily and weekly."""
    if ("W" in period) == (rule.weekday is None):
        return None
    return _on(rule, date.fromisoformat(period) + timedelta(days=rule.weekday or 0))


def prepared_at(rule: DigestRule, when: When) -> datetime:
    return when.instant - timedelta(hours=rule.hours_ahead)


def _on(rule: DigestRule, day: date) -> When:
    return when_resolve(datetime.combine(day, rule.at), rule.zone)
