"""Sending what "Run now" released, on an installation that only cron drives."""

from typing import Any

from campaigns import clocks
from publishing.health import patience
from publishing.heartbeats import last_heartbeat
from publishing.models import Heartbeat


def taken_send(**kwargs: Any) -> None:
    beat = last_heartbeat(Heartbeat.Role.DISPATCHER)
    if not beat or clocks.now() - beat > patience():
        from publishing.once import due_send  # the whole engine, which a page seldom needs

        due_send()
