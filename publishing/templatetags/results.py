from typing import Any

from django import template

from campaigns.models import Release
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
def duration(ms: int) -> str:
    if ms < 1000:
        return f"{ms} ms"
    units = [("day", 86_400_000), ("h", 3_600_000), ("min", 60_000), ("s", 1000)]
    unit, size = next((unit, size) for unit, size in units if ms >= size)
    amount = f"{ms / size:.1f}".removesuffix(".0")
    return f"{amount} {'days' if unit == 'day' and amount != '1' else unit}"


@register.filter
def share(part: int, whole: int) -> str:
    """Rounded down, so that 100% is every one."""
    return f"{1000 * part // whole / 10:g}%"
