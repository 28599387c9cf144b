"""States, times and links in an editor's words."""

from collections.abc import Iterable
from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo

from django import template
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.text import slugify

from campaigns.models import Placement, Rendering, Sequence
from campaigns.pauses.covers import Cover
from campaigns.review.repeats import gap_words
from campaigns.states import Verified
from campaigns.words import states, times
from channels.content import Content
from channels.models import Account
from channels.providers.base import web_address
from channels.zones import zone_names

register = template.Library()
register.filter(states.plain)
register.filter(states.why)
register.filter(times.clock)
register.filter(times.city)
register.filter(times.day_in)
register.filter(times.day_words)
register.filter(times.duration)
register.filter(times.read_in)
register.filter(times.time_of_day)


def _badge(kind: str, label: object) -> str:
    return format_html('<span class="state state-{}">{}</span>', kind, label)


@register.filter
def state_badge(placement: Placement, covers: Iterable[Cover] = ()) -> str:
    return _badge(*states.state_words(placement, covers))


@register.filter
def status_badge(sequence: Sequence) -> str:
    status = sequence.status
    return _badge(status, states.STATUSES[status])


@register.filter
def account_mark(account: Account) -> str:
    """Its network's colour and initial. Put the label beside it: screen readers skip the mark."""
    title = account.network_title
    return format_html(
        '<span class="mark mark-{}" title="{}" aria-hidden="true">{}</span>',
        slugify(account.network),
        title,
        title[:1].upper(),
    )


@register.filter
def seen_from(instant: datetime, here: datetime) -> str:
    return gap_words(instant - here)


@register.simple_tag
def audience_time(placement: Placement, zone: str, instant: datetime | None = None) -> str:
    """The audience's clock, with its weekday where that is not the one in `zone`."""
    instant = instant or placement.instant
    theirs, ours = (instant.astimezone(ZoneInfo(name)) for name in (placement.zone, zone))
    time = f"{theirs:%H:%M}" if theirs.date() == ours.date() else f"{theirs:%a %H:%M}"
    return format_html('<span class="theirs">{} in {}</span>', time, times.city(placement.zone))


@register.filter
def outside_link(url: str, label: str) -> str:
    """Nothing at all unless it is a web address: networks and people supply these."""
    if not web_address(url):
        return ""
    return format_html('<a href="{}" target="_blank" rel="noreferrer">{}</a>', url, label)


@register.filter
def live_link(placement: Placement) -> str:
    is_gone = placement.verified == Verified.GONE and (
        placement.withdrawn or placement.parts_out == 1
    )
    return "" if is_gone else outside_link(placement.remote_url, "View post")


@register.simple_tag
@cache
def zone_list() -> str:
    options = format_html_join("", '<option value="{}">', ((name,) for name in zone_names()))
    return format_html('<datalist id="zones">{}</datalist>', options)


@register.filter
def measured(content: Content, account: Account) -> list[tuple[str, int, int]]:
    """Each part with its length and limit, both 0 on a network with no provider."""
    if not (rules := account.rules()):
        return [(text, 0, 0) for text in content.parts]
    limit = rules.abilities.max_length
    return [(text, rules.length(text, content.content_warning), limit) for text in content.parts]


@register.filter
def visibility_words(visibility: str) -> str:
    return str(Rendering.Visibility(visibility).label)


@register.filter
def copy_url(placement: Placement) -> str:
    """Where its copy is edited."""
    rendering = placement.rendering
    if not rendering.main:
        return reverse("admin:campaigns_rendering_change", args=[rendering.pk])
    release = reverse("admin:campaigns_release_change", args=[placement.release_id])
    return f"{release}#copy-{rendering.network}"
