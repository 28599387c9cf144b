"""Ending `unknown` by evidence: find the post, or prove that it is not there."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

from campaigns.models import Placement
from campaigns.states import Event, State
from channels.failures import Failure
from channels.providers.types import Recovery
from publishing import timing
from publishing.batch import Batch
from publishing.evidence import NAMELESS, judge, owned_ids, part_published
from publishing.jobs import Room
from publishing.lookups import Lookup


def reconciliations_begin(room: Room, due_by: datetime) -> list["Reconciliation"]:
    return Reconciliation.begin(State.UNKNOWN, room, due_by)


@dataclass(kw_only=True, eq=False)
class Reconciliation(Lookup):
    proves_absence: bool = False

    def prepare(self, batch: Batch) -> Callable[[], Any]:
        if self.provider.recovery == Recovery.NOTHING:
            return lambda: None
        since = self.placement.unanswered_since or self.placement.since
        send = batch.send(self.placement, since)
        self.proves_absence = self.provider.proves_absence(send)
        sent = self.placement.unanswered_since is not None
        search = self.provider.search if sent else self.provider.search_late
        return partial(search, send, owned_ids(self.placement, since))

    def apply(self, batch: Batch, placement: Placement) -> None:
        if placement.state != State.UNKNOWN or not (absent_after := placement.absent_after):
            return
        title = self.provider.title
        if self.provider.recovery == Recovery.NOTHING:
            _say(batch, placement, f"{title} cannot be asked about it, so a person has to look.")
            return batch.changes.set(placement, check_at=None)
        if isinstance(self.result, Failure):
            _say(batch, placement, f"It could not be looked for, and will be again. {self.result}")
            return self.postpone(batch, placement, absent_after)

        verdict = judge(batch, placement, self.provider, self.result)
        nameless = verdict.post is NAMELESS
        # The listing gets the settle time to catch up: replies, counts and deleting need the id.
        if verdict.post and (not nameless or self.started_at >= absent_after):
            how = "It was found on the network."
            return part_published(batch, placement, verdict.post, how, placement.attempt_id)
        if nameless:
            _say(batch, placement, f"{title} says that it is published. Its id is being looked up.")
        elif verdict.doubt:
            _say(batch, placement, verdict.doubt, verdict.data)
        elif not self.proves_absence:
            _say(batch, placement, "It is not listed, but here that proves nothing. Please look.")
        elif self.started_at >= absent_after:
            return (_repeat if self.result.blind else _absent)(batch, placement)
        again: datetime | None
        if self.provider.abilities.readings is not None and not self.proves_absence:
            # Reads cost money: once it has settled, an hour later, and then when a person asks.
            times = absent_after, timing.audit_times(absent_after)[0]
            again = next((at for at in times if at > self.started_at), None)
        elif batch.now < absent_after:
            # The network may still be storing it. Each look costs from the account's rate limit.
            again = batch.now + (absent_after - batch.now) / 4
        else:
            again = timing.ask_again_at(batch.now, absent_after)
        batch.changes.set(placement, check_at=again)


def _say(batch: Batch, placement: Placement, reason: str, data: dict | None = None) -> None:
    """The same finding is written once, however often it is made."""
    if placement.reason != reason:
        batch.changes.note(placement, Event.LOOKED, reason, data=data)
        batch.changes.set(placement, reason=reason)


def _absent(batch: Batch, placement: Placement) -> None:
    reason = "A complete look, after the settle time, shows that it is not on the network."
    move = partial(
        batch.changes.move, placement, attempt=placement.attempt_id, cleared_at=batch.now
    )
    if not placement.unanswered_since:  # the doubt came from a look-up, not from a send
        move(State.QUEUED, Event.ABSENT, reason)
    elif placement.retries < timing.MAX_RETRIES:
        move(State.QUEUED, Event.ABSENT, reason, retries=placement.retries + 1)
    else:
        last = placement.ledger.filter(event=Event.UNKNOWN).values_list("reason", flat=True).last()
        move(State.FAILED, Event.FAILED, f"Not sent, after {placement.retries} retries. {last}")


def _repeat(batch: Batch, placement: Placement) -> None:
    """It may have arrived, so it can end neither failed, missed nor cancelled."""
    over = placement.retries >= timing.MAX_RETRIES or timing.out_of_time(placement, batch.now)
    if over or placement.is_unwanted:
        _say(batch, placement, "The receiver never confirmed it, so a person has to look.")
        return batch.changes.set(placement, check_at=None)
    batch.changes.move(
        placement,
        State.QUEUED,
        Event.DEFERRED,
        "The receiver drops repeats, so it is sent again under the same id.",
        attempt=placement.attempt_id,
        cleared_at=batch.now,
        retries=placement.retries + 1,
    )
