"""States, times and links in an editor's words."""

from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cache
from zoneinfo import ZoneInfo

from django import template
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.text import slugify

from campaigns.clocks import wall, when_resolve
from campaigns.models import LedgerEntry, Placement, Rendering, Sequence
from campaigns.pauses.covers import Cover
from campaigns.states import Event, State, Verified
from channels.content import Content
from channels.models import Account, Cause
from channels.providers.base import web_address
from channels.zones import zone_names

register = template.Library()

STATUSES = {**dict(Sequence.Stage.choices), "armed": "Armed"}
STATES = {**dict(State.choices), State.QUEUED.value: "Due", Verified.GONE.value: "Gone"}
_EVENTS = {
    Event.ARMED: "Approved and armed",
    Event.UNBLOCKED: "No longer blocked",
    Event.CLAIMED: "Fell due",
    Event.ATTEMPTED: "Called the network",
    Event.STEP_DONE: "The network took a step of it",
    Event.DEFERRED: "Put off until later",
    Event.PART_PUBLISHED: "Part of the thread went out",
    Event.REJECTED: "Refused by the network",
    Event.UNKNOWN: "No clear answer from the network",
    Event.LATE_OUTCOME: "A late answer arrived",
    Event.LOOKED: "Looked for on the network",
    Event.ABSENT: "Found not to be on the network",
    Event.DECIDED: "Decided by a person",
    Event.VERIFIED: "Read back from the network",
    Event.GONE: "No longer on the network",
    Event.COPY_FOUND: "Another copy was found",
    Event.DELIVERY: "Delivery was reported",
}


def _badge(kind: str, label: object) -> str:
    return format_html('<span class="state state-{}">{}</span>', kind, label)


def state_words(placement: Placement, covers: Iterable[Cover] = ()) -> tuple[str, str]:
    """The state as an editor thinks of it: a name for its colour, and its label.

    A pause blocks a placement only once it is due. With `covers`, it reads as paused before that.
    """
    state = placement.state
    if placement.verified == Verified.GONE:
        return ("withdrawn", "Withdrawn") if placement.withdrawn else ("gone", "Gone")
    waits = state in (State.SCHEDULED, State.QUEUED) and any(c.includes(placement) for c in covers)
    if waits or (state == State.BLOCKED and placement.cause == Cause.PAUSED):
        return "paused", "Paused"
    return state, STATES[state]


@register.filter
def state_badge(placement: Placement, covers: Iterable[Cover] = ()) -> str:
    return _badge(*state_words(placement, covers))


@register.filter
def status_badge(sequence: Sequence) -> str:
    status = sequence.status
    return _badge(status, STATUSES[status])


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
def event_words(entry: LedgerEntry) -> str:
    return _EVENTS.get(Event(entry.event)) or entry.get_event_display()


@register.filter
def local_time(placement: Placement) -> str:
    return format_html(
        '<time datetime="{}" title="{}">{} <span class="quiet">{}</span></time>',
        placement.instant.isoformat(),
        utc(placement.instant),
        wall(placement.when.shown),
        placement.zone,
    )


@register.filter
def city(zone: str) -> str:
    """Etc/GMT+5 keeps its whole name: it is five hours behind GMT."""
    return zone if zone.startswith("Etc/") else zone.rpartition("/")[2].replace("_", " ")


@register.filter
def day_words(instant: datetime, zone: str) -> str:
    day, today = (at.astimezone(ZoneInfo(zone)).date() for at in (instant, timezone.now()))
    near = {-1: "Yesterday", 0: "Today", 1: "Tomorrow"}.get((day - today).days)
    return near or f"{day:%a} {day.day} {day:%b}" + f" {day.year}" * (day.year != today.year)


@register.filter
def time_of_day(instant: datetime, zone: str) -> str:
    return f"{instant.astimezone(ZoneInfo(zone)):%H:%M}"


@register.simple_tag
def audience_time(placement: Placement, zone: str, instant: datetime | None = None) -> str:
    """The audience's clock, with its weekday where that is not the one in `zone`."""
    instant = instant or placement.instant
    theirs, ours = (instant.astimezone(ZoneInfo(name)) for name in (placement.zone, zone))
    time = f"{theirs:%H:%M}" if theirs.date() == ours.date() else f"{theirs:%a %H:%M}"
    return format_html('<span class="theirs">{} in {}</span>', time, city(placement.zone))


@register.filter
def utc(instant: datetime) -> str:
    return f"{wall(instant.astimezone(UTC))} UTC"


@register.filter
def in_zone(instant: datetime, zone: str) -> str:
    return f"{when_resolve(instant, zone).shown:%Y-%m-%d %H:%M:%S}"


@register.filter
def outside_link(url: str, label: str) -> str:
    """Nothing at all unless it is a web address: networks and people supply these."""
    if not web_address(url):
        return ""
    return format_html('<a href="{}" target="_blank" rel="noreferrer">{}</a>', url, label)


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
