"""What needs a person: listed on Today, and counted in the bar of every page."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Count, F, Min, Q, QuerySet, prefetch_related_objects

from campaigns.models import Placement, Sequence
from campaigns.states import State, Verified
from channels.models import Account, Cause
from config.admin_errands import COUNTED, SHOWN, errand_count
from publishing.models.withdrawals import Takedown

# Archiving or withdrawing is how a person says that these have been seen to.
_OPEN = {"sequence__archived": False, "release__archived": False, "withdrawn": False}
_TROUBLES: dict[str, tuple[str, str, dict[str, Any]]] = {
    State.UNKNOWN: ("May or may not be out", "Settle it", {"state": State.UNKNOWN}),
    State.REJECTED: ("Refused by the network", "Edit it", {"state": State.REJECTED, **_OPEN}),
    State.FAILED: ("Could not be sent", "Reopen it", {"state": State.FAILED, **_OPEN}),
    State.MISSED: ("Missed their time", "Reschedule it", {"state": State.MISSED, **_OPEN}),
    Verified.GONE: ("No longer on the network", "Look", {"verified": Verified.GONE, **_OPEN}),
    "still_up": (
        "Withdrawn, but still up",
        "See why",
        {"pk__in": Takedown.objects.stuck().values("placement")},
    ),
}
_STAGES = (Sequence.Stage.SUBMITTED, Sequence.Stage.SENT_BACK)
_REMEDIES = {Cause.NEEDS_RECONNECT: "Reconnect", Cause.SWITCHED_OFF: "Switch it on"}


@dataclass
class Stoppage:
    """An account that cannot publish, standing for all the placements that it blocks."""

    account: Account
    count: int = 0
    first: datetime | None = None

    @property
    def remedy(self) -> str:
        return _REMEDIES.get(self.account.cause or Cause.OPERATOR_FAULT, "See why")


def _blocked() -> QuerySet[Placement]:
    return Placement.objects.filter(state=State.BLOCKED).exclude(cause=Cause.PAUSED)


def _drafts() -> QuerySet[Placement]:
    return Placement.objects.filter(state=State.DRAFT, sequence__archived=False)


def stoppages() -> list[Stoppage]:
    rows = _blocked().values_list("account").annotate(count=Count("*"), first=Min("instant"))
    blocked = {pk: (count, first) for pk, count, first in rows}
    return [
        Stoppage(account, *blocked.get(account.pk, (0, None)))
        for account in Account.objects.all()
        if account.pk in blocked or (account.enabled and account.trouble)
    ]


def sequence_groups() -> list[dict[str, Any]]:
    """Those whose first post is nearest come first."""
    groups = []
    for stage in _STAGES:
        sequences = _drafts().filter(sequence__stage=stage).values("sequence", "sequence__name")
        soon = Count("pk", filter=Q(provisional=F("instant")))
        counted = sequences.annotate(count=Count("*"), first=Min("instant"), soon=soon)
        by_urgency = counted.order_by("first")
        if rows := list(by_urgency[: SHOWN + 1]):
            groups.append({"stage": stage, "rows": rows[:SHOWN], "more": len(rows) > SHOWN})
    return groups


def placement_groups() -> list[dict[str, Any]]:
    # One query for each state, so that each reads a few rows off the end of an index.
    latest = Placement.objects.order_by("-instant", "-pk")
    groups, listed = [], []
    for state, (heading, action, match) in _TROUBLES.items():
        if rows := list(latest.filter(**match)[: SHOWN + 1]):
            group = {"state": state, "heading": heading, "action": action}
            groups.append({**group, "rows": rows[:SHOWN], "more": len(rows) > SHOWN})
            listed += rows
    prefetch_related_objects(listed, "release", "account", "rendering")
    return groups


def waiting_count(user: Any) -> int:
    """One for each row that Today would have if it showed them all."""
    count = errand_count(user)
    if user.has_perm("campaigns.view_sequence"):
        waiting = _drafts().filter(sequence__stage__in=_STAGES).values("sequence").distinct()
        count += waiting[:COUNTED].count()
    if user.has_perm("campaigns.view_placement"):
        troubles = (Placement.objects.filter(**match) for _, _, match in _TROUBLES.values())
        count += len(stoppages()) + sum(rows.values("pk")[:COUNTED].count() for rows in troubles)
    return count
