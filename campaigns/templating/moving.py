"""When a release moves, its steps follow by the rules that they were planned with."""

from collections.abc import Collection
from datetime import timedelta

from campaigns.clocks import When, when_resolve
from campaigns.editing import placement_move
from campaigns.ledger import Changes
from campaigns.models import Placement
from campaigns.models.templates import TemplateUse
from campaigns.states import PENDING
from campaigns.templating.steps import AT_RELEASE


def step_when(use: TemplateUse, placement: Placement, start: When) -> When | None:
    """Its time if the release were at `start`. None if someone has given it a time of its own."""
    step, was = use.step(placement.occurrence), use.start(placement.account_id)
    if step and was and (step.when(was).local, was.zone) == (placement.when.local, placement.zone):
        return step.when(start)
    return None


def _later(start: When, by: timedelta) -> When:
    return when_resolve(start.local + by, start.zone)


def steps_shifted(use: TemplateUse, placements: list[Placement], by: timedelta) -> dict[int, When]:
    """For these pending placements, in order of time.

    Once only follow-ups are left, a move is of those themselves, even away from their 09:00.
    """
    first = use.step(placements[0].occurrence) if placements else None
    if first and first.at:
        return {}
    return {
        placement.pk: when
        for placement in placements
        if (start := use.start(placement.account_id))
        and (when := step_when(use, placement, _later(start, by)))
    }


def use_shift(use: TemplateUse, by: timedelta) -> None:
    for account in map(int, use.starts):
        if start := use.start(account):
            use.start_set(account, _later(start, by))
    use.save(update_fields=["starts"])


def steps_follow(
    changes: Changes, moved: Placement, *, by_approver: bool, sparing: Collection[int]
) -> list[Placement]:
    """If this is an account's post “at release”, move its other steps after it."""
    uses = TemplateUse.objects.filter(sequence=moved.sequence_id, release=moved.release_id)
    if moved.occurrence != AT_RELEASE or not (use := uses.first()):
        return []
    theirs = Placement.objects.filter(
        sequence=moved.sequence_id, release=moved.release_id, account=moved.account_id
    )
    followed = []
    pending = theirs.filter(state__in=PENDING, parts_out=0).exclude(pk__in=sparing)
    for placement in pending.locked().with_copy():
        if when := step_when(use, placement, moved.when):
            placement_move(changes, placement, when, by_approver=by_approver)
            changes.set(placement, provisional=None)
            followed.append(placement)
    use.start_set(moved.account_id, moved.when)
    use.save(update_fields=["starts"])
    return followed
