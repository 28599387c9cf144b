"""An account's connection in plain words, for the list and for its page."""

from datetime import UTC, datetime

from django.contrib import admin
from django.templatetags.static import static
from django.utils import timezone
from django.utils.html import format_html

from channels.models import Account, Cause


def _moment(at: datetime) -> str:
    at = at.astimezone(UTC)
    return f"{at.day} {at:%b %Y, %H:%M} UTC"


@admin.display(description="network", ordering="network")
def network_title(account: Account) -> str:
    return account.network_title


@admin.display(description="connected as", ordering="remote_name")
def connected_as(account: Account) -> str:
    if not account.profile_url:
        return account.remote_name or "Nobody yet"
    link = '<a href="{}" target="_blank" rel="noopener noreferrer">{}</a>'
    return format_html(link, account.profile_url, account.remote_name)


@admin.display(description="status")
def status(account: Account) -> str:
    if account.cause:
        icon = "unknown" if account.cause == Cause.SWITCHED_OFF else "no"
        words = account.cause_reason
    elif account.held_until and account.is_held(timezone.now()):
        icon, words = "alert", f"The network asks it to wait until {_moment(account.held_until)}."
    else:
        icon, words = "yes", "Connected."
    return format_html('<img src="{}" alt=""> {}', static(f"admin/img/icon-{icon}.svg"), words)


@admin.display(description="limits")
def brief_limits(account: Account) -> str:
    if not (rules := account.rules()):
        return "Not known"
    return f"{rules.abilities.max_length:,} characters, {rules.abilities.max_pictures} pictures"


@admin.display(description="limits")
def limits(account: Account) -> str:
    if not (rules := account.rules()):
        return brief_limits(account)
    can = rules.abilities
    return (
        f"{brief_limits(account)} of up to {can.picture_bytes / 10**6:.3g} MB, "
        f"{can.alt_length:,} characters of alt text"
    )


@admin.display(description="last checked", ordering="checked_at")
def last_checked(account: Account) -> str:
    return _moment(account.checked_at) if account.checked_at else "Never"


@admin.display(description="credentials expire", ordering="expires_at")
def expiry(account: Account) -> str:
    if not account.expires_at:
        return "No date set"
    moment = _moment(account.expires_at)
    return moment if account.expires_at > timezone.now() else f"Expired {moment}"
