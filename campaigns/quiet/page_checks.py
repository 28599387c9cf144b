"""Checking the canonical pages of the posts that are coming, and holding those that are gone."""

from datetime import datetime, timedelta

from django.db.models import F, Q

from campaigns import clocks
from campaigns.ledger import changing
from campaigns.models import Placement, Release
from campaigns.models.quiet import PageCheck
from campaigns.models.releases import NO_PAGE
from campaigns.quiet.holding import placements_hold
from campaigns.quiet.pages import NEAR, missing_pages
from campaigns.states import ARMED, State
from campaigns.webpages import address_follow
from channels.actors import Actor
from channels.errors import Refused

PAGE_CHECK = Actor("page check")
_TOO_SOON = timedelta(minutes=5)
# How far ahead a post is, and how old its page's last check may then be.
_FRESH = [(NEAR, timedelta(minutes=20)), (timedelta(days=7), timedelta(hours=12))]
_SOONEST = 2000


def pages_due(now: datetime) -> list[Release]:
    """Drafts' too, so that review can warn."""
    coming = Placement.objects.filter(instant__gt=now + _TOO_SOON).order_by("instant")
    due = Q()
    for ahead, age in _FRESH:
        rows = coming.filter(instant__lte=now + ahead).values_list("release", "state")[:_SOONEST]
        ids = {release for release, state in rows if state in (State.DRAFT, *ARMED)}
        due |= Q(pk__in=ids) & ~Q(page__url=F("url"), page__checked_at__gt=now - age)
    releases = Release.objects.filter(due, archived=False, digest__isnull=True)
    return list(releases.exclude(url__startswith=NO_PAGE))


def page_claim(release: Release) -> bool:
    """True for one of those who found it due."""
    now, fields = clocks.now(), {"url": release.url}
    _, created = PageCheck.objects.get_or_create(
        release=release, defaults=fields | {"checked_at": now}
    )
    rows = PageCheck.objects.filter(release=release)
    unseen = {"was_alive": False, "is_missing": False, "missing_since": None}
    return bool(
        created
        or rows.exclude(**fields).update(checked_at=now, **fields, **unseen)
        or rows.filter(checked_at__lte=now - _FRESH[0][1]).update(checked_at=now)
    )


def page_status(url: str) -> int | None:
    """By GET, as many servers answer HEAD wrongly."""
    try:
        return address_follow(url, {"Accept": "text/html,*/*;q=0.5"})[1].status
    except Refused:
        return None


def page_record(release: Release, status: int | None) -> None:
    with changing(PAGE_CHECK) as changes:
        rows = PageCheck.objects.filter(release=release, url=release.url)
        if not (check := rows.select_for_update().first()):
            return
        check.is_missing = status in (404, 410)
        if check.is_missing:
            check.missing_since = check.missing_since or changes.now
        elif status == 200:
            check.was_alive, check.missing_since = True, None
        check.save()
        if page := missing_pages([release.pk], changes.now).get(release.pk):
            ids = list(release.placements.filter(state__in=ARMED).values_list("pk", flat=True))
            placements_hold(changes, ids, lambda p: [page.reason] if page.holds(p) else [])
