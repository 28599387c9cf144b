"""Whether posts are going out, in sentences for a person or a monitor."""

from datetime import datetime, timedelta

from django.conf import settings

from campaigns import clocks
from campaigns.models import Placement
from campaigns.states import State
from publishing import timing
from publishing.models import Heartbeat


def patience() -> timedelta:
    """How long a heartbeat or a due post may be waited for before something is wrong."""
    return timing.seconds(settings.ONCEWARD_STALE_SECONDS or 4 * settings.ONCEWARD_POLL_SECONDS + 5)


def overdue_count(now: datetime) -> int:
    """Posts that nobody has taken up. One that waits for a rate limit or a retry is not such."""
    limit = now - patience()
    unclaimed = Placement.objects.filter(due_at__lt=limit)
    claimed = Placement.objects.filter(state__in=[State.QUEUED, State.SENDING], instant__lt=limit)
    return unclaimed.count() + claimed.exclude(not_before__gte=limit).count()


def problems() -> list[str]:
    now, found = clocks.now(), []
    beats = dict(Heartbeat.objects.values_list("role", "at"))
    for role, who in (("dispatcher", "The dispatcher has"), ("worker", "The workers have")):
        if role not in beats:
            found.append(f"{who} never run. Start `onceward serve`.")
        elif now - beats[role] > patience():
            found.append(f"{who} not run since {beats[role]:%Y-%m-%d %H:%M} UTC.")
    if count := overdue_count(now):
        found.append("1 post is overdue." if count == 1 else f"{count:,} posts are overdue.")
    return found
