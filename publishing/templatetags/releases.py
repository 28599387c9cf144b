"""A placement as the release's pages word it."""

from datetime import datetime
from zoneinfo import ZoneInfo

from django import template
from django.utils.html import format_html

from campaigns.models import Placement
from campaigns.states import IN_DOUBT, State, Verified
from campaigns.templatetags.editorial import STATES, outside_link
from publishing.models.withdrawals import Takedown
from publishing.timeline import plain

register = template.Library()
register.filter(plain)


def standing_of(state: str, verified: str, withdrawn: bool, is_out: bool) -> tuple[str, str]:
    """The look and the words of a badge. What matters of a withdrawn post is whether it is up."""
    if withdrawn and state in (State.PUBLISHED, State.CANCELLED):
        still_up = is_out and verified != Verified.GONE
        return ("unknown", "Withdrawn, still up") if still_up else ("cancelled", "Withdrawn")
    kind = Verified.GONE.value if verified == Verified.GONE else state
    return kind, STATES[kind]


@register.filter
def standing(placement: Placement) -> str:
    is_out = placement.parts_out > 0
    badge = standing_of(placement.state, placement.verified, placement.withdrawn, is_out)
    return format_html('<span class="state state-{}">{}</span>', *badge)


@register.filter
def why(placement: Placement) -> str:
    if placement.withdrawn and placement.state == State.CANCELLED:
        return "The rest of the thread was not sent." if placement.parts_out else "It was not sent."
    if placement.withdrawn and placement.verified == Verified.GONE:
        return "It is off the network."
    return plain(placement.reason)


@register.filter
def live_link(placement: Placement) -> str:
    is_gone = placement.verified == Verified.GONE and (
        placement.withdrawn or placement.parts_out == 1
    )
    return "" if is_gone else outside_link(placement.remote_url, "View post")


@register.filter
def clock(instant: datetime, zone: str) -> str:
    at = instant.astimezone(ZoneInfo(zone))
    year = "" if at.year == datetime.now(at.tzinfo).year else f" {at.year}"
    return f"{at:%a} {at.day} {at:%b}{year}, {at:%H:%M}"


@register.filter
def progress(takedown: Takedown) -> str:
    """Why a post of a withdrawn release stands as it does."""
    if takedown.status != Takedown.Status.WAITING:
        return takedown.reason
    if not takedown.account.can_be_read:
        return f"It is deleted once that is mended: {takedown.account.cause_reason}"
    if takedown.placement.state in IN_DOUBT:
        return "It is deleted once the next part of its thread is settled."
    return takedown.reason and f"{takedown.reason} It will be tried again."
