"""An upload ahead of time, from its placement's arming to its instant, when sending takes over."""

import hashlib
import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db.models import Exists, OuterRef

from campaigns.ledger import Changes
from campaigns.models import LedgerEntry, Placement
from campaigns.states import Event, State
from publishing.models.preparations import Preparation


def _has_video(placement: Placement) -> bool:
    return bool(placement.payload and placement.payload.get("video")) and not placement.parts_out


def approved(placement: Placement) -> str:
    """The same after a move in time, and different after any edit."""
    both = json.dumps([placement.identity, placement.payload], sort_keys=True)
    return hashlib.sha256(both.encode()).hexdigest()


def preparations_open(entries: Sequence[LedgerEntry], **kwargs: Any) -> None:
    armed = [e.placement for e in entries if e.event == Event.ARMED and _has_video(e.placement)]
    for placement in armed:
        rules = placement.account.rules()
        if rules and (head_start := rules.head_start(placement.frozen)):
            own, digest = Preparation.objects.filter(placement=placement), approved(placement)
            if not own.filter(approved=digest).exists():
                own.delete()
                own.create(placement=placement, approved=digest, head_start=head_start)


def preparation_handles(row: Preparation, placement: Placement, now: datetime) -> dict[str, Any]:
    """Nothing, unless they name what is approved now and will still be there at its time."""
    expired = row.expires_at and row.expires_at < max(now, placement.instant)
    return {} if expired or row.approved != approved(placement) else row.handles


def preparation_hand_over(changes: Changes, placement: Placement) -> bool:
    """Give a due placement what was uploaded for it. False while a step of that is in flight."""
    if _has_video(placement) and (row := Preparation.objects.filter(placement=placement).first()):
        if row.busy_until and row.busy_until > changes.now:
            return False
        early = preparation_handles(row, placement, changes.now)
        changes.set(placement, handles=early | placement.handles)
        row.delete()
    return True


def preparations_tidy() -> None:
    over = Placement.objects.filter(
        pk=OuterRef("placement"), state__in=[State.CANCELLED, State.PUBLISHED]
    )
    # A plain read first: on SQLite a deletion takes the write lock.
    if (unwanted := Preparation.objects.filter(Exists(over))).exists():
        unwanted.delete()
