"""The quiet chores that watch the world outside: feeds, calendars and canonical pages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache, partial
from typing import Any, Self

from django.conf import settings

from campaigns import clocks
from campaigns.feeds.drafts import Illustration, item_claim, item_draft, item_illustration
from campaigns.feeds.following import feed_record
from campaigns.feeds.reading import feed_fetch
from campaigns.models import Release
from campaigns.models.feeds import Feed, FeedItem
from campaigns.models.quiet import QuietTime
from campaigns.quiet.keeping import calendar_reader, calendar_record
from campaigns.quiet.page_checks import page_claim, page_record, page_status, pages_due
from campaigns.sources import source_claim
from channels import http
from channels.errors import Refused
from publishing import timing
from publishing.jobs import Job, Room, host_of

# At a time, as reading and recording them takes the processor from the posts.
_SOURCES, _ITEMS, _PAGES = 4, 2, 8


@dataclass(kw_only=True, eq=False)
class Reading(Job):
    read: Callable[[], Any]
    store: Callable[[Any], object]  # is given what was read, or the exception

    def call(self) -> Any:
        try:
            return self.read()
        except Refused as refusal:
            return refusal

    @classmethod
    def record(cls, jobs: Sequence[Self]) -> None:
        for job in jobs:
            job.store(job.result)


def _reading(url: str, read: Callable[[], Any], store: Callable[[Any], object]) -> Reading:
    until = http.ticks() + timing.job_seconds()
    return Reading(host=host_of(url), until=until, read=read, store=store)


def feeds_begin(room: Room, due_by: datetime) -> list[Reading]:
    due = Feed.objects.filter(enabled=True, check_at__lte=due_by).order_by("check_at")
    return [
        _reading(f.url, partial(feed_fetch, f.url, f.validators), partial(feed_record, f))
        for f in due[: _SOURCES - room.used]
        if source_claim(f)
    ]


def calendars_begin(room: Room, due_by: datetime) -> list[Reading]:
    due = QuietTime.objects.filter(enabled=True, check_at__lte=due_by).order_by("check_at")
    return [
        _reading(calendar.url, calendar_reader(calendar), partial(calendar_record, calendar))
        for calendar in due[: _SOURCES - room.used]
        if source_claim(calendar)
    ]


def feed_items_begin(room: Room, due_by: datetime) -> list[Reading]:
    """Without waiting for the next wider pass, so that one `publish_due` finds and drafts them."""

    def store(item: FeedItem, result: Any) -> None:
        failed = Illustration(trouble="Its picture could not be used.")
        item_draft(item, result if isinstance(result, Illustration) else failed)

    due = FeedItem.objects.filter(due_at__lte=clocks.now()).select_related("feed")
    return [
        _reading(item.url, partial(item_illustration, item), partial(store, item))
        for item in due.order_by("due_at", "pk")[: _ITEMS - room.used]
        if item_claim(item)
    ]


@lru_cache(maxsize=1)
def _pages_left(passed_at: datetime) -> list[Release]:
    """Found once in each wider pass, and used up as they are begun."""
    return pages_due(passed_at)


def pages_begin(room: Room, due_by: datetime) -> list[Reading]:
    jobs: list[Reading] = []
    left = _pages_left(due_by) if settings.ONCEWARD_CHECK_PAGES else []
    while left and room.used + len(jobs) < _PAGES:
        if page_claim(release := left.pop()):
            read = partial(page_status, release.url)
            jobs.append(_reading(release.url, read, partial(page_record, release)))
    return jobs
