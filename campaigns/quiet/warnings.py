"""What review says of quiet times and missing pages."""

from campaigns.quiet.covering import quiet_load
from campaigns.quiet.pages import missing_pages
from campaigns.review import Batch, check


@check
def _quiet_times(batch: Batch) -> None:
    if not (instants := [item.placement.instant for item in batch.items.values()]):
        return
    quiet = quiet_load(min(instants), max(instants))
    for item in batch.items.values():
        for reason in quiet.reasons(item.placement.account, item.placement.instant):
            item.warn("Quiet time", reason)


@check
def _pages(batch: Batch) -> None:
    pages = missing_pages({item.placement.release_id for item in batch.items.values()}, batch.now)
    for item in batch.items.values():
        if page := pages.get(item.placement.release_id):
            heading = "The page is not there yet" if page.is_awaited else "The page is missing"
            item.warn(heading, page.reason, grave=not page.is_awaited)
