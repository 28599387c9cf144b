"""Gives each published placement its result, by following the ledger: sending pays nothing."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db import transaction
from django.db.models import Count, Max, OuterRef, Subquery

from campaigns.models import LedgerEntry, Placement
from campaigns.states import State
from channels.models import Account
from publishing import timing
from publishing.models import Attempt
from publishing.models.results import Bookmark, Result
from publishing.results.schedule import abilities_of, next_reading

_BATCH = 1000  # entries, which is about 200 posts: due posts pass between two batches


def results_enrol(due_by: datetime) -> bool:
    """One batch. True if there is more."""
    start = Bookmark.objects.values_list("entry", flat=True).first() or 0
    unseen = LedgerEntry.objects.filter(pk__gt=start, at__lte=due_by)
    batch = unseen.values("pk")[:_BATCH].aggregate(size=Count("pk"), end=Max("pk"))
    if not (end := batch["end"]):
        return False
    entries = unseen.filter(pk__lte=end)
    published = entries.filter(new_state=State.PUBLISHED).exclude(old_state=State.PUBLISHED)
    results = _results(list(published.values_list("placement", flat=True)))
    if end - start > batch["size"]:
        # A missing id may be a transaction that has yet to commit, so the bookmark waits for it.
        settled = due_by - timing.seconds(settings.ONCEWARD_RECOVER_SECONDS)
        end = entries.filter(at__lt=settled).aggregate(end=Max("pk"))["end"] or start
    if results or end > start:
        with transaction.atomic():
            Result.objects.bulk_create(results, ignore_conflicts=True)
            Bookmark.objects.bulk_create([Bookmark(pk=1, entry=end)], ignore_conflicts=True)
            Bookmark.objects.filter(entry__lt=end).update(entry=end)
    return end > start and batch["size"] == _BATCH


def _results(ids: list[int]) -> list[Result]:
    # Not `published_at`, which is when we learnt of it: for an unknown, that can be days later.
    sends = Attempt.objects.filter(placement=OuterRef("pk"), part=0, publishes=True)
    placements = list(
        Placement.objects.filter(pk__in=ids, result=None)
        .annotate(sent_at=Subquery(sends.order_by("-started_at").values("started_at")[:1]))
        .only("account", "release", "instant", "zone")
        .order_by("pk")
    )
    accounts = Account.objects.filter(pk__in={placement.account_id for placement in placements})
    abilities = {account.pk: abilities_of(account) for account in accounts}
    results = []
    for placement in placements:
        left_at = placement.sent_at or placement.instant
        results.append(
            Result(
                placement_id=placement.pk,
                account_id=placement.account_id,
                release_id=placement.release_id,
                left_at=left_at,
                day=left_at.astimezone(ZoneInfo(placement.zone)).date(),
                late_ms=_rounded(left_at - placement.instant) if placement.sent_at else None,
                due_at=next_reading(abilities[placement.account_id], left_at, left_at),
            )
        )
    return results


def _rounded(lateness: timedelta) -> int:
    """Up, to three figures of milliseconds: a median is then found among few distinct values."""
    ms = max(0, lateness // timedelta(milliseconds=1))
    step = 10 ** max(0, len(str(ms)) - 3)
    return ms + -ms % step
