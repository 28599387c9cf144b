"""“As soon as it is approved”: review shows the times that arming now would give, and sets them."""

from collections.abc import Iterable
from datetime import datetime

from campaigns.clocks import When, when_resolve
from campaigns.ledger import Changes
from campaigns.models import Placement
from campaigns.models.templates import TemplateUse


def _fields(when: When) -> dict[str, object]:
    return {"local_time": when.local.isoformat(), "second": when.second, "instant": when.instant}


def _uses(placements: list[Placement]) -> dict[int, TemplateUse]:
    uses = TemplateUse.objects.filter(sequence__in={p.sequence_id for p in placements})
    return {use.sequence_id: use for use in uses}


def _start(placement: Placement, now: datetime) -> When:
    return when_resolve(now.replace(second=0, microsecond=0), placement.zone)


def soon_suppose(drafts: Iterable[Placement], now: datetime) -> None:
    """In memory only."""
    soon = [placement for placement in drafts if placement.is_soon]
    uses = _uses(soon)
    for placement in soon:
        use, start = uses.get(placement.sequence_id), _start(placement, now)
        step = use.step(placement.occurrence) if use else None
        if not step or (when := step.when(start)) == start:
            when = when_resolve(now.replace(microsecond=0), placement.zone)
        vars(placement).update(_fields(when), provisional=when.instant)


def soon_settle(changes: Changes, drafts: Iterable[Placement]) -> None:
    """Store what was supposed, for drafts that are being armed."""
    soon = [placement for placement in drafts if placement.is_soon]
    uses = _uses(soon)
    for placement in soon:
        fields = _fields(placement.when)
        placement.refresh_from_db(fields=list(fields))  # or `changes` would see no change
        changes.set(placement, provisional=None, **fields)
        if use := uses.get(placement.sequence_id):
            use.start_set(placement.account_id, _start(placement, changes.now))
    TemplateUse.objects.bulk_update(uses.values(), ["starts"])
