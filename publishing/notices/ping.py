"""A sign of life for an outside monitor, which raises the alarm when the signs stop."""

import logging
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Self

from django.conf import settings

from channels import http
from channels.failures import Failure
from publishing import health
from publishing.jobs import Job, Room
from publishing.notices.marks import mark_advance, mark_is_ahead

logger = logging.getLogger(__name__)
_EVERY = timedelta(seconds=50)  # short of a minute, so that each minute's cron run pings
_LONGEST_CALL_SECONDS = 10


def pings_begin(room: Room, due_by: datetime) -> list["Ping"]:
    if not settings.ONCEWARD_PING_URL or mark_is_ahead("ping", due_by):
        return []
    if health.problems() or not mark_advance("ping", due_by, due_by + _EVERY):
        return []
    return [Ping(host="monitor", until=http.ticks() + _LONGEST_CALL_SECONDS)]


class Ping(Job):
    def call(self) -> str:
        """What went wrong, if anything, without the URL: knowing it is enough to fake a ping."""
        try:
            status = http.request("GET", settings.ONCEWARD_PING_URL).status
        except Failure as failure:
            return failure.reason
        return "" if 200 <= status < 300 else f"It answered {status}."

    @classmethod
    def record(cls, jobs: Sequence[Self]) -> None:
        for job in jobs:
            if job.result:
                logger.warning("The ping to ONCEWARD_PING_URL failed. %s", job.result)
