"""The home page: what needs a person, what goes out next, and what went out."""

from typing import Any

from django.db.models import prefetch_related_objects
from django.http import HttpRequest

from campaigns.models import Placement, Release, Sequence
from campaigns.states import State, Verified
from channels.models import Account
from publishing import health

SHOWN = 5
COMING = 8
# Archiving is how a person says that these have been seen.
_OVER = {"sequence__archived": False, "release__archived": False}
_TROUBLES: dict[str, tuple[str, str, dict[str, Any]]] = {
    State.UNKNOWN: ("May or may not be out", "Settle it", {"state": State.UNKNOWN}),
    State.REJECTED: ("Refused by the network", "Edit it", {"state": State.REJECTED, **_OVER}),
    State.FAILED: ("Could not be sent", "Reopen it", {"state": State.FAILED, **_OVER}),
    State.MISSED: ("Missed their time", "Reschedule it", {"state": State.MISSED, **_OVER}),
    State.BLOCKED: ("Blocked", "See why", {"state": State.BLOCKED}),
    Verified.GONE: ("No longer on the network", "Look", {"verified": Verified.GONE, **_OVER}),
}


def home_context(request: HttpRequest) -> dict[str, Any]:
    context: dict[str, Any] = {}
    if request.user.has_perm("campaigns.view_sequence"):
        context |= _sequences()
    if request.user.has_perm("channels.view_account"):
        context["accounts"] = list(Account.objects.filter(enabled=True).exclude(trouble=""))
    if request.user.has_perm("campaigns.view_placement"):
        context |= _placements()
        context["health"] = health.problems()
        if not Sequence.objects.filter(armed_at__isnull=False).exists():
            context["start"] = {
                "account": Account.objects.exists(),
                "release": Release.objects.filter(archived=False).last(),
                "sequence": Sequence.objects.filter(archived=False).last(),
            }
    return context


def waiting_count(request: HttpRequest) -> int:
    if not request.user.has_perm("campaigns.view_placement"):
        return 0
    troubles = [Placement.objects.filter(**match) for _, _, match in _TROUBLES.values()]
    return sum(rows.values("pk")[:100].count() for rows in [*troubles, Sequence.objects.waiting()])


def _sequences() -> dict[str, Any]:
    in_use = Sequence.objects.with_drafts().filter(archived=False)
    groups = []
    for stage in (Sequence.Stage.SUBMITTED, Sequence.Stage.SENT_BACK):
        if rows := list(in_use.filter(stage=stage).order_by("pk")[: SHOWN + 1]):
            groups.append({"stage": stage, "rows": rows[:SHOWN], "more": len(rows) > SHOWN})
    return {"sequence_groups": groups}


def _placements() -> dict[str, Any]:
    # One query for each state, so that each reads a few rows off the end of an index.
    latest = Placement.objects.defer("payload").order_by("-instant", "-pk")
    groups, listed = [], []
    for state, (heading, action, match) in _TROUBLES.items():
        if rows := list(latest.filter(**match)[: SHOWN + 1]):
            group = {"state": state, "heading": heading, "action": action}
            groups.append({**group, "rows": rows[:SHOWN], "more": len(rows) > SHOWN})
            listed += rows
    coming = [
        placement
        for state in (State.SENDING, State.QUEUED, State.SCHEDULED)
        for placement in latest.filter(state=state).reverse()[:COMING]
    ][:COMING]
    out = list(latest.filter(state=State.PUBLISHED)[:COMING])
    prefetch_related_objects([*listed, *coming, *out], "release", "account")
    return {"placement_groups": groups, "coming": coming, "out": out}
