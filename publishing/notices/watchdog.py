"""Tells the operators that publishing has stalled. It has its own process, and needs no lane."""

import logging
import time
from datetime import datetime

from django import db
from django.conf import settings
from django.db import transaction

from campaigns import clocks
from channels import http
from publishing import health, pulse
from publishing.jobs import Room
from publishing.models import Mark, Notice
from publishing.notices import waits
from publishing.notices.addressing import notices_address
from publishing.notices.mail import mails_begin
from publishing.notices.marks import mark_advance, mark_is_ahead
from publishing.notices.ping import pings_begin

logger = logging.getLogger(__name__)
_STALL = "stall"


def watchdog_run() -> None:
    # Not at once: after a start, the heartbeats are old until the first pass.
    next_watch = time.monotonic() + settings.ONCEWARD_POLL_SECONDS
    while not pulse.current.draining:
        if time.monotonic() >= next_watch:
            try:
                watch()
            except db.Error:
                db.connection.close()  # the dispatcher reports the outage, and the pings stop
            pulse.current.rest()
            next_watch = time.monotonic() + settings.ONCEWARD_POLL_SECONDS
        time.sleep(0.05)


def watch() -> None:
    """One look, and then whatever ping and email is due, in this thread."""
    pulse.current.beat()
    now = clocks.now()
    _note_stall(now)
    for chore in (pings_begin, notices_address, mails_begin):
        while not pulse.current.draining and (jobs := chore(Room(per_host=1, total=2), now)):
            for job in jobs:
                pulse.current.rest()  # a slow relay is no reason to restart this process
                with http.limits(until=job.until):
                    job.result = job.call()
                pulse.current.beat()
                job.record([job])


def _note_stall(now: datetime) -> None:
    problems, noted = health.problems(), mark_is_ahead(_STALL, now)
    if problems and not noted:
        logger.error("Publishing has stalled. %s", " ".join(problems))
        with transaction.atomic():
            if mark_advance(_STALL, now, now + waits.stall_reminder()):
                Notice.objects.create(kind=Notice.Kind.STALLED, due_at=now)
    elif noted and not problems:
        logger.info("Publishing is on time again.")
        Mark.objects.filter(name=_STALL).delete()
