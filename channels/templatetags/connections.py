"""An account's connection in plain words, for the list and for its page."""

from datetime import UTC, datetime

from django import template
from django.utils import timezone
from django.utils.html import format_html

from channels.file_words import size_words
from channels.models import Account, Cause
from channels.providers.types import Abilities

register = template.Library()


def _moment(at: datetime) -> str:
    at = at.astimezone(UTC)
    return f"{at.day} {at:%b %Y, %H:%M} UTC"


@register.filter
def connected_as(account: Account) -> str:
    if not account.profile_url:
        return account.remote_name or "Nobody yet"
    link = '<a href="{}" target="_blank" rel="noopener noreferrer">{}</a>'
    return format_html(link, account.profile_url, account.remote_name)


@register.filter
def standing(account: Account) -> dict[str, str]:
    """A badge's look and word, and what more there is to say."""
    if account.cause == Cause.SWITCHED_OFF:
        return {"look": "draft", "word": "Off", "why": account.cause_reason}
    if account.cause:
        return {"look": "failed", "word": "Blocked", "why": account.cause_reason}
    if account.held_until and account.is_held(timezone.now()):
        why = f"The network asks it to wait until {_moment(account.held_until)}."
        return {"look": "paused", "word": "Waiting", "why": why}
    return {"look": "published", "word": "Connected", "why": ""}


@register.filter
def takes(can: Abilities) -> str:
    words = [f"{can.max_length:,} characters"]
    if can.max_pictures:
        words.append(f"{can.max_pictures} picture{'s' * (can.max_pictures > 1)}")
    return ", ".join(words + ["video"] * bool(can.video) + ["threads"] * can.threads)


@register.filter
def picture_limits(can: Abilities) -> str:
    return f"Up to {size_words(can.picture_bytes)}, with {can.alt_length:,} characters of alt text"


@register.filter
def last_checked(account: Account) -> str:
    return _moment(account.checked_at) if account.checked_at else "Never"


@register.filter
def expiry(account: Account) -> str:
    if not (at := account.expires_at):
        return ""
    return f"{'Expires' if at > timezone.now() else 'Expired'} {_moment(at)}"
