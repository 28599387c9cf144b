"""Telling a feed's new items from its old, edited and repeated ones."""

from collections import defaultdict
from datetime import datetime, timedelta

from django.db.models import Q

from campaigns.feeds.reading import Entry
from campaigns.models.feeds import Feed, FeedItem

Status = FeedItem.Status
_FEW = 3  # more doubtful items than this at once are the feed's doing, and not an author's
_FLOOD, _UNDATED_FLOOD = 25, 10
_SLACK = timedelta(days=1)  # for dates that have no time or zone
_AGAIN = "It looks like an earlier item"


def _item(feed: Feed, entry: Entry, now: datetime) -> FeedItem:
    id_key, url_key, title_key = entry.keys
    return FeedItem(
        feed=feed,
        id_key=id_key,
        url_key=url_key,
        title_key=title_key,
        url=entry.url,
        title=entry.title,
        summary=entry.summary,
        picture_url=entry.picture_url,
        picture_alt=entry.picture_alt,
        seen_at=now,
        status=Status.OLD,
    )


class _Memory:
    """The stored items that share a key with what is listed now."""

    def __init__(self, feed: Feed, listed: list[FeedItem]) -> None:
        self.listed = {(item.id_key, item.url_key) for item in listed}
        self.by_key: dict[tuple[str, str], list[FeedItem]] = defaultdict(list)
        for name in ("id_key", "url_key", "title_key"):
            sharing = Q(**{f"{name}__in": {getattr(item, name) for item in listed}})
            for item in feed.items.filter(sharing).order_by("pk"):
                self.by_key[name, getattr(item, name)].append(item)

    def exact(self, item: FeedItem) -> FeedItem | None:
        return next(
            (i for i in self.by_key["id_key", item.id_key] if i.url_key == item.url_key), None
        )

    def like(self, item: FeedItem) -> list[FeedItem]:
        """A title alone is no likeness to an item that is listed beside it, as in a column."""
        titled = [
            other
            for other in self.by_key["title_key", item.title_key]
            if (other.id_key, other.url_key) not in self.listed
            or (item.summary and other.summary == item.summary)
        ]
        return [*self.by_key["url_key", item.url_key], *self.by_key["id_key", item.id_key], *titled]


def items_sort(feed: Feed, entries: list[Entry], now: datetime, *, first: bool) -> list[FeedItem]:
    """Store what is listed for the first time, and return it. The caller saves the locked feed."""
    listed = {entry.keys[:2]: (_item(feed, entry, now), entry.date) for entry in reversed(entries)}
    memory = _Memory(feed, [item for item, _ in listed.values()])
    unseen = []
    for item, date in listed.values():
        if not (known := memory.exact(item)):
            unseen.append((item, date))
        elif known.title_key != item.title_key:  # so that it is known by its new title too
            feed.items.filter(pk=known.pk).update(title_key=item.title_key, title=item.title)
    if first:
        dates = [min(entry.date, now) for entry in entries if entry.date]
        feed.oldest, feed.newest = min(dates, default=None), max(dates, default=now)
    else:
        _judge(feed, unseen, memory, now)
    return FeedItem.objects.bulk_create([item for item, _ in unseen])


def _is_copy(item: FeedItem, date: datetime | None, other: FeedItem, wholesale: bool) -> bool:
    """Beyond doubt, so that the next of a column with one title is never dropped unseen."""
    return item.title_key == other.title_key and (
        item.id_key == other.id_key
        or item.url_key == other.url_key
        or (item.summary == other.summary and (wholesale or bool(item.summary)))
        or (date is not None and date < other.seen_at)
    )


def _judge(
    feed: Feed, unseen: list[tuple[FeedItem, datetime | None]], memory: _Memory, now: datetime
) -> None:
    assert feed.newest
    again, backdated, new, undated = [], [], [], []
    for item, date in unseen:
        if like := memory.like(item):
            again.append((item, date, like))
        elif not date:
            undated.append(item)
        elif feed.oldest and date < min(feed.oldest, feed.newest - timedelta(minutes=1)):
            continue  # older than all that the feed listed at first
        elif date < feed.newest - _SLACK:
            backdated.append((item, date))
        else:
            new.append(item)

    wholesale = len(again) > _FEW or 1 < len(again) == len(memory.listed)
    for item, date, like in again:
        same = [other for other in like if _is_copy(item, date, other, wholesale)]
        # One that comes back under yet another id has been asked about already.
        if same and (wholesale or any(other.note.startswith(_AGAIN) for other in same)):
            item.status = Status.KNOWN
        else:
            earlier = (same or like)[0]
            item_hold(item, f"{_AGAIN}, under a new URL or id: “{earlier}”, {earlier.url}")
            item.release_id = earlier.release_id
    if len(backdated) <= _FEW:
        for item, date in backdated:
            item_hold(item, f"It is dated {date:%Y-%m-%d}, before the feed was followed.")
    for items, most in ((new, _FLOOD), (undated, _UNDATED_FLOOD)):
        for item in items:
            if len(items) > most:
                item_hold(item, f"It is one of {len(items):,} that appeared at once.")
            else:
                item.status, item.due_at = Status.NEW, now


def item_hold(item: FeedItem, why: str) -> None:
    item.status, item.note, item.is_open, item.due_at = Status.HELD, why, True, None
