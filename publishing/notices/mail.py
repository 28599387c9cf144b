"""Sending each mailbox its one message."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from django.conf import settings
from django.core.mail import EmailMessage
from django.db import transaction
from django.db.models import Max

from campaigns import clocks
from channels import http
from channels.text import printable
from publishing import timing
from publishing.jobs import Job, Room
from publishing.models import Mailbox
from publishing.notices import waits
from publishing.notices.addressing import AnotherTurn, unaddressed
from publishing.notices.message import compose

logger = logging.getLogger(__name__)
_RELAY = "relay"


def mails_begin(room: Room, due_by: datetime) -> Sequence[Job]:
    """One in each turn of the lane, because writing it takes the lane's own thread."""
    due = Mailbox.objects.filter(send_at__lte=due_by, not_before__lte=due_by).order_by("send_at")
    if not room.has_space(_RELAY) or not due.exists() or unaddressed(due_by).exists():
        return []
    with transaction.atomic():
        if not (mailbox := due.select_for_update(skip_locked=True).first()):
            return []
        now = clocks.now()
        mailbox.not_before = now + timing.seconds(timing.task_timeout())
        mailbox.save()
        last = mailbox.notices.aggregate(last=Max("pk", default=0))["last"]
    if not (words := compose(mailbox.notices.filter(pk__lte=last), now)):
        with transaction.atomic():
            _clear(Mailbox.objects.select_for_update().get(pk=mailbox.pk), last, now)
        return [AnotherTurn(host="", until=0)]
    until = http.ticks() + timing.job_seconds()
    return [MailJob(host=_RELAY, until=until, mailbox=mailbox, last=last, words=words)]


@dataclass(kw_only=True, eq=False)
class MailJob(Job):
    mailbox: Mailbox
    last: int  # the newest notice in it
    words: tuple[str, str]

    def call(self) -> str:
        """What went wrong, if anything."""
        if not settings.ONCEWARD_SENDS_EMAIL:
            self._log("EMAIL_URL is not set")
        elif not self.mailbox.address:
            self._log("nobody concerned has an email address")
        else:
            headers = {"Auto-Submitted": "auto-generated"}
            try:
                EmailMessage(*self.words, to=[self.mailbox.address], headers=headers).send()
            except Exception as error:
                return printable(f"{type(error).__name__}: {error}", 300)
        return ""

    def _log(self, why: str) -> None:
        logger.warning("For %s, and not emailed, as %s: %s\n%s", self.mailbox, why, *self.words)

    @classmethod
    def record(cls, jobs: Sequence[Self]) -> None:
        for job in jobs:
            with transaction.atomic():
                mailbox = Mailbox.objects.select_for_update().get(pk=job.mailbox.pk)
                if mailbox.not_before == job.mailbox.not_before:  # the lease is still ours
                    job._apply(mailbox, clocks.now())

    def _apply(self, mailbox: Mailbox, now: datetime) -> None:
        if self.result:
            logger.error("Could not email %s. %s", mailbox, self.result)
            if not mailbox.failures:
                self._log("it is waiting for another try")
            waited = now - (mailbox.waiting_since or now)
            if waited < waits.give_up() or mailbox.failures < timing.MAX_RETRIES:
                mailbox.not_before = now + timing.backoff(mailbox.failures)
                mailbox.failures += 1
                return mailbox.save()
            self._log("it has been given up")
        _clear(mailbox, self.last, now + waits.mail_interval())


def _clear(mailbox: Mailbox, last: int, not_before: datetime) -> None:
    mailbox.notices.filter(pk__lte=last).delete()
    mailbox.not_before, mailbox.failures = not_before, 0
    left = mailbox.notices.order_by("due_at").values_list("due_at", flat=True).first()
    mailbox.waiting_since, mailbox.send_at = left, left and left + waits.mail_quiet()
    mailbox.save()
