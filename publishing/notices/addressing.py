"""Sorting the notices that are due into mailboxes, where they gather into one message."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Self

from django.db import transaction
from django.db.models import QuerySet

from campaigns import bulk
from publishing.jobs import Job, Room
from publishing.models import Mailbox, Notice
from publishing.notices import waits
from publishing.notices.message import still_so
from publishing.notices.people import recipients

_BATCH = 200


class AnotherTurn(Job):
    """Calls nobody. It keeps the lane going, so that posts can pass between two batches."""

    def call(self) -> None:
        return None

    @classmethod
    def record(cls, jobs: Sequence[Self]) -> None:
        return None


def unaddressed(due_by: datetime) -> QuerySet[Notice]:
    return Notice.objects.filter(mailbox=None, due_at__lte=due_by)


def notices_address(room: Room, due_by: datetime) -> list[AnotherTurn]:
    if not unaddressed(due_by).exists():
        return []
    with transaction.atomic():
        due = unaddressed(due_by).order_by("due_at").select_for_update(skip_locked=True)
        ids = list(due.values_list("pk", flat=True)[:_BATCH])
        taken = Notice.objects.filter(pk__in=ids)
        by_address = defaultdict(list)
        for notice, addresses in recipients(list(taken.filter(still_so(due_by)))).items():
            for address in addresses:
                by_address[address].append(notice)
        for address in sorted(by_address):  # one order of locks
            _put(address, by_address[address], due_by)
        taken.delete()
    return [AnotherTurn(host="", until=0)] if len(ids) == _BATCH else []


def _put(address: str, notices: list[Notice], now: datetime) -> None:
    mailboxes = Mailbox.objects.select_for_update()
    mailbox, _ = mailboxes.get_or_create(address=address, defaults={"not_before": now})
    times = [notice.due_at for notice in notices]
    mailbox.waiting_since = mailbox.waiting_since or min(times)
    quiet_at = max(times) + waits.mail_quiet()
    latest = mailbox.waiting_since + waits.mail_longest()
    mailbox.send_at = min(max(quiet_at, mailbox.send_at or quiet_at), latest)
    mailbox.save()
    for notice in notices:
        notice.mailbox = mailbox
    bulk.insert(sorted(notices, key=lambda notice: notice.pk))  # as new rows, with new ids
