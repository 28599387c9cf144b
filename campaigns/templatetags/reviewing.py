"""Times as the review and sequence pages say them."""

from datetime import datetime
from zoneinfo import ZoneInfo

from django import template

from campaigns.review.repeats import gap_words

register = template.Library()


@register.filter
def read_in(instant: datetime, zone: str) -> str:
    at = instant.astimezone(ZoneInfo(zone))
    return f"{at:%a} {at.day} {at:%b %Y}, {at:{'%H:%M:%S' if at.second else '%H:%M'}}"


@register.filter
def day_in(instant: datetime, zone: str) -> str:
    at = instant.astimezone(ZoneInfo(zone))
    return f"{at.day} {at:%b %Y}"


@register.filter
def seen_from(instant: datetime, here: datetime) -> str:
    return gap_words(instant - here)


@register.filter
def duration(seconds: int) -> str:
    hours, minutes = divmod(seconds // 60, 60)
    return " ".join(f"{count} {unit}" for count, unit in ((hours, "h"), (minutes, "min")) if count)


@register.filter
def to_minute(instant: datetime) -> datetime:
    return instant.replace(second=0)
