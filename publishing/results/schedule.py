"""When a post's counts are read."""

from datetime import datetime, timedelta

from django.conf import settings

from channels.models import Account
from channels.providers.types import Abilities
from publishing import timing

# Ages in minutes, the most telling first: a network that asks for fewer gets the first so many.
_AGES = (24 * 60, 7 * 24 * 60, 60, 30 * 24 * 60, 6 * 60, 3 * 24 * 60, 15)
_GIVE_UP = 37 * 24 * 60


def scaled(minutes: float) -> timedelta:
    """As written under the default settle time, and shorter when the clocks are scaled down."""
    return timing.seconds(minutes / 5 * settings.ONCEWARD_SETTLE_SECONDS)


def abilities_of(account: Account) -> Abilities | None:
    rules = account.rules()
    return rules.abilities if rules else None


def next_reading(can: Abilities | None, left_at: datetime, after: datetime) -> datetime | None:
    """Times that have passed are skipped, so an outage leaves no backlog."""
    if not can or not can.counts:
        return None
    times = [left_at + scaled(age) for age in _AGES[: can.readings]]
    return min((at for at in times if at > after), default=None)


def next_try(left_at: datetime, now: datetime) -> datetime | None:
    """After a failed reading."""
    return timing.ask_again_at(now, left_at) if now - left_at < scaled(_GIVE_UP) else None
