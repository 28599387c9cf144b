"""One whole pass in this process, with no cluster."""

import time
from datetime import datetime

from django.conf import settings

from campaigns import clocks
from campaigns.models import Placement
from publishing import pulse, timing
from publishing.dispatcher import claim, wider_pass
from publishing.lanes import Lane
from publishing.outcomes import PROCESSING
from publishing.planning import PLANNERS, planning_turn
from publishing.sending import anything_queued


def publish_due() -> None:
    wider_pass(wake=False)
    planners = PLANNERS
    while planners := planning_turn(planners):
        pass
    due_send()


def due_send() -> None:
    due_by: datetime | None = clocks.now()
    patience = time.monotonic() + timing.lane_seconds()
    with Lane() as lane:
        while due_by and not pulse.current.draining:
            time.sleep(max(0, (due_by - clocks.now()).total_seconds()))
            while claim(wake=False, due_by=min(due_by, clocks.now())):
                pass
            lane.work()
            due_by = _next_round() if time.monotonic() < patience else None
        lane.drain(until=time.monotonic() + timing.task_timeout())


def _next_round() -> datetime | None:
    """A retry can wait for the next run, unless posts are queued behind it. A picture that needs
    a few more seconds should not."""
    if anything_queued() and Placement.objects.filter(due_at__lte=(now := clocks.now())).exists():
        return now
    soon = clocks.now() + timing.seconds(settings.ONCEWARD_REQUEST_SECONDS)
    waiting = Placement.objects.filter(due_at__lte=soon, reason=PROCESSING).order_by("due_at")
    return waiting.values_list("due_at", flat=True).first()
