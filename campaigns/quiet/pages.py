"""What it means for a placement that its release's page was missing at the last check."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import F, Min

from campaigns.models import Placement
from campaigns.models.quiet import PageCheck
from campaigns.states import State

NEAR = timedelta(hours=2)  # long enough for an hourly `publish_due` to get there first
_GRACE = timedelta(minutes=15)  # for a page to appear after its launch


@dataclass(frozen=True)
class MissingPage:
    check: PageCheck
    launch: datetime | None  # of a page that has never been seen
    now: datetime

    @property
    def is_awaited(self) -> bool:
        """It was not due to be there yet, like an essay that is published at its launch."""
        is_late = self.launch is not None and self.check.checked_at > self.launch + _GRACE
        return not self.check.was_alive and not is_late

    @property
    def reason(self) -> str:
        if self.is_awaited:
            return (
                f"Its page is not there yet: {self.check.url} The launch will go out all the same."
            )
        return (
            f"Its page has been missing since {self.check.missing_since:%Y-%m-%d}: {self.check.url}"
        )

    def holds(self, placement: Placement) -> bool:
        if self.check.was_alive or self.is_awaited:
            return self.check.was_alive
        assert self.launch
        return self.launch + _GRACE < placement.instant <= self.now + NEAR


def missing_pages(releases: Collection[int], now: datetime) -> dict[int, MissingPage]:
    if not settings.ONCEWARD_CHECK_PAGES:
        return {}
    missing = PageCheck.objects.filter(is_missing=True, url=F("release__url"))
    checks = missing.in_bulk(releases)
    approved = Placement.objects.filter(payload__isnull=False).exclude(state=State.CANCELLED)
    unseen = approved.filter(release__in=[pk for pk, c in checks.items() if not c.was_alive])
    launches = dict(unseen.values_list("release").annotate(Min("instant")))
    return {pk: MissingPage(check, launches.get(pk), now) for pk, check in checks.items()}
