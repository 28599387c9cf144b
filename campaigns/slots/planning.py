"""Bringing a queue up to date: its past slots, its estimates and its fillers."""

import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from itertools import chain, islice, tee

from campaigns import clocks
from campaigns.evergreen.filling import Filling
from campaigns.ledger import changing
from campaigns.models import Placement
from campaigns.models.slots import Queue, QueueItem, may_be_item
from campaigns.slots.line import Line, is_approved
from campaigns.slots.taking import past_record, stragglers_recall
from campaigns.slots.times import Slot, slots_after, usable
from campaigns.states import State
from campaigns.turns import or_later
from channels.actors import Actor

SLOTS = Actor("slots")
_TURN_SECONDS = 0.05


def queues_plan() -> bool:
    until = time.monotonic() + _TURN_SECONDS
    due = Queue.objects.filter(plan_at__lte=clocks.now()).order_by("plan_at")
    is_more = False
    for account_id in due.values_list("pk", flat=True):
        if time.monotonic() > until:
            return True
        is_more |= bool(_guarded(account_id, take=False))
    return is_more


def waiting_among(placements: Iterable[Placement]) -> dict[int, int]:
    """Of these due placements, those that have yet to take a slot, each with its account."""
    if not (ids := [p.pk for p in placements if may_be_item(p) and not p.parts_out]):
        return {}
    return dict(QueueItem.objects.filter(pk__in=ids, taken=None).values_list("pk", "queue"))


def slots_take(account_ids: Iterable[int]) -> int:
    """A run of each of these queues, in a transaction of its own. Says how many could be run."""
    return sum(_guarded(pk, take=True) is not None for pk in sorted(set(account_ids)))


def _guarded(account_id: int, *, take: bool) -> bool | None:
    with or_later(Queue.objects.filter(pk=account_id), "plan_at"):
        return queue_settle(account_id, take=take)
    return None


def queue_settle(account_id: int, *, take: bool = False, why: str = "") -> bool:
    """Only a run may `take` a slot. True if there are more fillers to plan."""
    with changing(SLOTS) as changes:
        line = Line(changes, account_id)
        queue, now = line.queue, changes.now
        _tidy(line)
        past, future = _split(line)
        stragglers_recall(line, past)
        filling = Filling(line, due_only=take)
        owed = past_record(line, past, take=take)

        queue.plan_at = None
        if following := next(future, None):
            future = chain([following], future)
            queue.plan_at = following.instant
        if owed:
            closes = owed.placement.window_end + timedelta(seconds=1)
            queue.plan_at = min(closes, queue.plan_at or closes)
        why = why or ("Its slot was not used." if past else "The queue has changed.")
        empty = _project(line, owed, usable(future), why)
        if is_more := filling.arrange(empty, owed):
            queue.plan_at = now
        changes.flush()
        queue.save()
    return is_more


def _tidy(line: Line) -> None:
    def is_done(item: QueueItem) -> bool:
        p = item.placement
        if p.state == State.CANCELLED:
            # A filler that a person cancelled keeps its slot empty.
            return not item.is_filler or p.instant <= line.changes.now
        return p.state == State.PUBLISHED or not (line.queue.slots or item.is_filler)

    line.remove([item for item in line.items if is_done(item)])
    for item in line.items:
        if item.taken_id and item.placement.state == State.DRAFT and not item.placement.parts_out:
            item.taken = None
            item.save(update_fields=["taken"])


def _split(line: Line) -> tuple[list[Slot], Iterator[Slot]]:
    past: list[Slot] = []
    slots = slots_after(line.queue, line.queue.recorded_to)
    for slot in slots:
        if slot.instant > line.changes.now:
            return past, chain([slot], slots)
        past.append(slot)
    return past, slots


def _project(line: Line, owed: QueueItem | None, free: Iterator[Slot], why: str) -> Iterator[Slot]:
    """Returns the slots that are left. A draft has the one that arming would give it, but holds
    none: the approved items behind it close up."""
    queued = [item for item in line.queued if item is not owed]
    free, rest = tee(free)
    slots, approved = list(islice(free, len(queued))), 0
    for index, item in enumerate(queued):
        line.aim(item, slots[approved if is_approved(item) else index], why)
        approved += is_approved(item)
    return islice(rest, approved, None)
