"""How long notices wait, in units of ONCEWARD_RETRY_SECONDS. The remarks assume its default."""

import random
from datetime import timedelta

from django.conf import settings

_WEBHOOK_RETRIES = (1, 4, 10, 60, 240, 600, 1200, 1680, 2400, 2400)  # 30 s to 20 h; 72 h in all
_JITTER = 0.1

KEEP = timedelta(days=30)
EXPIRY_WARNING = timedelta(days=7)


def _units(count: float) -> timedelta:
    return timedelta(seconds=settings.ONCEWARD_RETRY_SECONDS * count)


def webhook_retry(retries: int) -> timedelta | None:
    """None once the schedule is used up."""
    if retries >= len(_WEBHOOK_RETRIES):
        return None
    return _units(_WEBHOOK_RETRIES[retries] * random.uniform(1 - _JITTER, 1 + _JITTER))


def give_up() -> timedelta:
    return _units(sum(_WEBHOOK_RETRIES) * (1 + _JITTER))


def endpoint_rest() -> timedelta:
    return _units(1)


def lasting_failure() -> timedelta:
    return _units(120)  # an hour


def mail_quiet() -> timedelta:
    return _units(10)  # five minutes with nothing new


def mail_longest() -> timedelta:
    return _units(30)  # a quarter of an hour


def mail_interval() -> timedelta:
    return _units(60)  # half an hour


def stall_reminder() -> timedelta:
    return _units(720)  # six hours
