from typing import Any

from django import template

from campaigns.models import Release
from campaigns.words.times import duration
from publishing.results import charts
from publishing.results.reports import release_report

register = template.Library()
register.filter(charts.bars)
register.filter(charts.columns)
register.filter(charts.lines)


@register.simple_tag
def results_of(release: Release) -> Any:
    return release_report(release)


@register.filter
def number(value: int) -> str:
    return f"{value:,}"


@register.filter
def duration_ms(ms: int) -> str:
    return duration(ms / 1000)


@register.filter
def share(part: int, whole: int) -> str:
    """Rounded down, so that 100% is every one."""
    return f"{1000 * part // whole / 10:g}%"
