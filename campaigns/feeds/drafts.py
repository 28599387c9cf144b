"""Making a feed's new item into a draft release, and listing those that wait for an editor."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from campaigns import clocks
from campaigns.library import asset_prepare, asset_record, release_media_set
from campaigns.models import Media, Placement, Release, Sequence
from campaigns.models.feeds import Feed, FeedItem
from campaigns.states import State
from campaigns.templating.applying import template_apply
from campaigns.webpages import picture_fetch, release_at, webpage_read
from channels.actors import Actor
from channels.errors import Refused

Status = FeedItem.Status
FEEDS = Actor("feed")
_LEASE = timedelta(minutes=2)


@dataclass(frozen=True)
class Illustration:
    facts: dict[str, Any] | None = None  # of its asset
    alt: str = ""
    trouble: str = ""


def item_claim(item: FeedItem) -> bool:
    rows = FeedItem.objects.filter(pk=item.pk, status=Status.NEW, due_at=item.due_at)
    return bool(rows.update(due_at=clocks.now() + _LEASE))


def item_illustration(item: FeedItem) -> Illustration:
    """The feed's picture, or else the page's if that is on the feed's host. Uses no database."""
    url, alt = item.picture_url, item.picture_alt
    if not url and urlsplit(item.url).netloc == item.feed.host:
        with suppress(Refused):
            page = webpage_read(item.url)
            url, alt = page.picture_url, page.picture_alt
    if not url:
        return Illustration()
    try:
        return Illustration(asset_prepare(picture_fetch(url, item.title), alt), alt)
    except Refused as refusal:
        return Illustration(trouble=f"Its picture could not be used: {refusal}")


def item_draft(claimed: FeedItem, picture: Illustration) -> None:
    """Once, however often it is called."""
    notes = [picture.trouble]
    with transaction.atomic():
        feed = Feed.objects.select_for_update(no_key=True).filter(pk=claimed.feed_id).first()
        if not feed or not (item := feed.items.filter(pk=claimed.pk, status=Status.NEW).first()):
            return
        fields = {"title": item.title, "proposition": item.summary}
        release, created = release_at(item.url), False
        if not release:
            release, created = Release.objects.get_or_create(
                url=item.url, defaults=fields | {"utm_campaign": feed.utm_campaign}
            )
        if created:
            if picture.facts:
                asset = asset_record(picture.facts)
                release_media_set(release, [Media(asset=asset, alt=picture.alt)])
            notes.append(_plan(feed, release))
        item.release, item.due_at, item.is_open = release, None, created
        item.status = Status.DRAFTED if created else Status.KNOWN
        item.note = " ".join(filter(None, notes)) if created else "It was a release already."
        item.save()


def _plan(feed: Feed, release: Release) -> str:
    """What went wrong, if anything."""
    accounts = None if feed.for_all else feed.accounts.all()
    try:
        if feed.template:
            template_apply(
                feed.template, release, clocks.now(), FEEDS, accounts=accounts, soon=True
            )
        else:
            release.intended.set(accounts or ())
    except Refused as refusal:
        return f"Its template could not be applied: {refusal}"
    return ""


def _seen_to() -> Q:
    handed_on = ~Q(state=State.DRAFT) | ~Q(sequence__stage=Sequence.Stage.DRAFT)
    placements = Placement.objects.filter(release=OuterRef("release"))
    archived = Q(release__archived=True) | Q(release=None)
    # An editor who drops one account has not finished with the rest.
    wanted = placements.exclude(state=State.CANCELLED)
    all_cancelled = Q(Exists(placements)) & ~Q(Exists(wanted))
    return Q(status=Status.DRAFTED) & (
        archived | all_cancelled | Q(Exists(wanted.filter(handed_on)))
    )


def drafts_waiting() -> QuerySet[FeedItem]:
    """Until each is submitted, armed or archived."""
    return FeedItem.objects.filter(is_open=True, status=Status.DRAFTED).exclude(_seen_to())


def drafts_close() -> None:
    """So that `drafts_waiting` has only a few to look through."""
    if ids := list(FeedItem.objects.filter(_seen_to(), is_open=True).values_list("pk", flat=True)):
        FeedItem.objects.filter(pk__in=ids).update(is_open=False)
