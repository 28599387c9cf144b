"""Placing a standing sequence's next occurrence, as a copy of what was approved or as a draft."""

from campaigns.arming import placement_arm
from campaigns.clocks import When
from campaigns.editing import placement_plan
from campaigns.ledger import Changes
from campaigns.models import Placement, Sequence
from campaigns.quiet.covering import hold_reason
from campaigns.quiet.holding import sequences_resubmit
from campaigns.review.repeats import TOO_CLOSE
from campaigns.review.terms import Copy, Terms
from campaigns.states import ARMED, IN_DOUBT, State


def placement_copy(
    changes: Changes, terms: Terms, copy: Copy, occurrence: str, when: When, gap_seconds: int | None
) -> Placement:
    """Call it with the standing row locked. `gap_seconds` is the time to the schedule's next."""
    sequence = terms.standing.sequence
    placement = placement_plan(
        changes,
        sequence=sequence,
        account=copy.account,
        rendering=copy.rendering,
        occurrence=occurrence,
        when=when,
    )
    placement.gap_seconds = gap_seconds
    is_approved = terms.rule_is_approved and terms.has_approved(copy)
    if is_approved and (reason := _why_held(placement, copy)):
        placement.reason, sequence.stage = reason, Sequence.Stage.SUBMITTED
        sequences_resubmit([sequence.pk])
    changes.flush()
    if is_approved and not placement.reason:
        approval = terms.standing.approval or {}
        how = f"A copy of what {approval['by']} approved on {approval['at'][:10]}."
        placement_arm(changes, placement, copy.snapshot["payload"], how)
    return placement


def _why_held(placement: Placement, copy: Copy) -> str:
    if placement.sequence.archived or copy.rendering.release.archived:
        return "Its release or its sequence is archived."
    # Review could not warn of it, as this one had not been planned yet.
    beside = Placement.objects.filter(
        release=placement.release_id,
        account=copy.account,
        state__in=(*ARMED, *IN_DOUBT, State.PUBLISHED),
        instant__gt=placement.instant - TOO_CLOSE,
        instant__lt=placement.instant + TOO_CLOSE,
    )
    if beside.exists():
        return "Its release has another post on this account at that time."
    return hold_reason(placement)
