"""The notices of what has gone on too long: old approvals, broken sources, stuck deletions."""

from datetime import datetime
from typing import Any

from django.db import transaction
from django.dispatch import receiver

from campaigns import bulk
from campaigns.models.feeds import Feed
from campaigns.models.sources import Source
from campaigns.quiet.second_looks import looks_ask
from campaigns.sources import source_broke
from publishing.models import Mark, Notice
from publishing.models.withdrawals import Takedown
from publishing.notices import waits
from publishing.notices.marks import mark_advance, mark_is_ahead

Kind = Notice.Kind
_STUCK = "stuck "  # and a placement's id: the mark of one that has been reported


@receiver(source_broke)
def _source_report(source: Source, **kwargs: Any) -> None:
    """It is dropped if the source mends before it is due."""
    assert source.failing_since
    due_at = source.failing_since + waits.lasting_failure()
    if isinstance(source, Feed):
        Notice.objects.create(kind=Kind.FEED_BROKEN, feed=source, due_at=due_at)
    else:
        Notice.objects.create(kind=Kind.CALENDAR_BROKEN, calendar_id=source.pk, due_at=due_at)


def looks_report(now: datetime) -> None:
    if mark_is_ahead("second looks", now):
        return
    with transaction.atomic():
        if mark_advance("second looks", now, now + waits.mail_interval()):
            kind = Kind.LOOK_AGAIN.value
            bulk.insert([Notice(kind=kind, sequence_id=pk, due_at=now) for pk in looks_ask(now)])


def takedowns_report(now: datetime) -> None:
    """Once for each placement, unless it mends and gets stuck again."""
    stuck = {
        f"{_STUCK}{pk}": pk for pk in Takedown.objects.stuck().values_list("placement", flat=True)
    }
    told = set(Mark.objects.filter(name__startswith=_STUCK).values_list("name", flat=True))
    if mended := told - stuck.keys():
        Mark.objects.filter(name__in=mended).delete()
    for name in stuck.keys() - told:
        with transaction.atomic():
            if Mark.objects.get_or_create(name=name, defaults={"at": now})[1]:
                Notice.objects.create(kind=Kind.STILL_UP, placement_id=stuck[name], due_at=now)
