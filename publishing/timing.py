"""The engine's durations, all derived from the six clocks that an operator can set."""

import math
import random
import time
from contextvars import ContextVar
from datetime import datetime, timedelta

from django.conf import settings

from campaigns.models import Placement
from channels.providers.base import Provider
from channels.providers.types import Send

# Past this, a placement is looked for before it is sent: the database may be a restored backup.
LATE = timedelta(minutes=2)
MAX_RETRIES = 3
# When django-q would end this lane's task, on the monotonic clock.
task_ends = ContextVar("task_ends", default=math.inf)


def seconds(value: float) -> timedelta:
    return timedelta(seconds=value)


def task_timeout() -> float:
    return settings.Q_CLUSTER["timeout"]  # type: ignore[return-value]


def job_seconds() -> float:
    """For all the calls of one search, or one step that publishes nothing."""
    request = settings.ONCEWARD_REQUEST_SECONDS
    return max(request, min(4 * request, task_timeout() / 3))


def step_seconds(provider: Provider, send: Send) -> float:
    """A step with a large file has what is left of the task, less the time to record its answer."""
    wanted = max(map(provider.upload_seconds, send.files.values()), default=0)
    left = min(task_timeout(), task_ends.get() - time.monotonic()) - max(1, task_timeout() / 36)
    return max(job_seconds(), min(wanted, left))


def lane_seconds() -> float:
    """How long a lane takes on work. What it has started must still end within the task's time."""
    return max(0.2, min(task_timeout() / 2, task_timeout() - job_seconds() - 1))


def absent_after(send_by: datetime) -> datetime:
    return send_by + seconds(settings.ONCEWARD_REQUEST_SECONDS + settings.ONCEWARD_SETTLE_SECONDS)


def backoff(tries: int) -> timedelta:
    return seconds(settings.ONCEWARD_RETRY_SECONDS * 2 ** min(tries, 4) * random.uniform(0.8, 1.2))


def rate_limit_wait(asked: timedelta | None) -> timedelta:
    """The network's own word, unless it gave none or one that cannot be meant."""
    return backoff(1) if asked is None else min(max(asked, seconds(1)), timedelta(days=1))


def ask_again_at(now: datetime, since: datetime) -> datetime:
    """A question that stays open is asked less and less often."""
    return now + min(
        max((now - since) / 10, seconds(settings.ONCEWARD_POLL_SECONDS / 2)), timedelta(hours=1)
    )


def audit_times(published_at: datetime) -> list[datetime]:
    """An hour and a day later, by default: long after a slow server has stored all it will."""
    return [published_at + seconds(settings.ONCEWARD_SETTLE_SECONDS * n) for n in (12, 288)]


def out_of_time(placement: Placement, now: datetime) -> bool:
    """A thread that began just inside its window may finish just outside it."""
    return now > placement.window_end + (LATE if placement.parts_out else timedelta())


def just_refreshed(placement: Placement, now: datetime) -> bool:
    """Credentials are renewed once for a call. Refused again straight after, they are dead."""
    return placement.refreshed_at is not None and now - placement.refreshed_at < LATE
