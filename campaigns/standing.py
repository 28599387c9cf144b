"""Placing a standing sequence's next occurrence, as a copy of what was approved or as a draft."""

from campaigns.arming import placement_arm
from campaigns.clocks import When
from campaigns.editing import placement_plan
from campaigns.ledger import Changes
from campaigns.models import Placement
from campaigns.quiet.covering import hold_reason
from campaigns.review.terms import Copy, Terms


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
    changes.flush()
    if not terms.rule_is_approved or not terms.has_approved(copy):
        return placement
    if sequence.archived or copy.rendering.release.archived:
        changes.set(placement, reason="Its release or its sequence is archived.")
    elif reason := hold_reason(placement):
        changes.set(placement, reason=reason)
    else:
        approval = terms.standing.approval or {}
        how = f"A copy of what {approval['by']} approved on {approval['at'][:10]}."
        placement_arm(changes, placement, copy.snapshot["payload"], how)
    return placement
