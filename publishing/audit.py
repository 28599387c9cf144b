"""For one release: was it scheduled, where did it land, was anything duplicated."""

from dataclasses import dataclass

from campaigns.models import LedgerEntry, Placement, Release
from campaigns.states import Event, State
from channels.actors import Actor
from channels.failures import Failure, OperatorFault
from publishing.readback import Audit


@dataclass
class Finding:
    placement: Placement
    armed: LedgerEntry | None
    copies: list[str]
    unread: str  # why the network could not be asked just now


def release_audit(release: Release, actor: Actor, *, ask: bool = True) -> list[Finding]:
    """With `ask`, each published post is first read back and searched for copies."""
    placements = release.placements.select_related("account", "sequence").order_by("instant", "pk")
    unread = {}
    if ask:
        unread = {p.pk: _ask(p, actor) for p in placements.filter(state=State.PUBLISHED)}
    findings = {p.pk: Finding(p, None, [], unread.get(p.pk, "")) for p in placements}
    events = [Event.ARMED, Event.COPY_FOUND]
    for entry in LedgerEntry.objects.filter(placement__in=findings, event__in=events):
        if entry.event == Event.ARMED:
            findings[entry.placement_id].armed = entry
        elif entry.data:
            findings[entry.placement_id].copies.append(entry.data["url"] or entry.data["id"])
    first: dict[tuple[object, ...], Placement] = {}
    for finding in findings.values():
        if (placement := finding.placement).remote_url:
            # Two labels for one identity, or one launch planned twice. A reprise is no copy.
            same = (placement.identity, placement.frozen.parts, placement.instant)
            if (twin := first.setdefault(same, placement)) is not placement:
                findings[twin.pk].copies.append(placement.remote_url)
    return list(findings.values())


def _ask(placement: Placement, actor: Actor) -> str:
    if not placement.account.can_be_read:
        return placement.account.cause_reason
    try:
        result = Audit.run_now(placement, actor).result
    except OperatorFault as fault:
        return fault.reason
    failure = result if isinstance(result, Failure) else result.copies_failure
    return failure.reason if failure else ""
