"""Reading published posts back: once at the next pass, then in audits that look for copies too."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from campaigns.models import Placement
from campaigns.states import Event, State, Verified
from channels.failures import Failure, Unpublished
from channels.providers.types import Post, Send
from publishing import timing
from publishing.batch import Batch
from publishing.evidence import copy_found, has_rival, owned_ids
from publishing.jobs import Room
from publishing.lookups import Lookup
from publishing.takedowns import takedowns_read_back

_GIVE_UP_AFTER = timedelta(days=7)


def readbacks_begin(room: Room, due_by: datetime) -> list["ReadBack"]:
    return ReadBack.begin(State.PUBLISHED, room, due_by)


@dataclass
class Reading:
    present: list[bool | None] = field(default_factory=list)  # for each part
    copies: list[Post] = field(default_factory=list)
    copies_failure: Failure | None = None
    unpublished: str = ""  # why the network does not show a post that it took


class ReadBack(Lookup):
    def wants_copies(self) -> bool:
        return self.started_at >= timing.audit_times(_published_at(self.placement))[0]

    def prepare(self, batch: Batch) -> Callable[[], Any]:
        placement = self.placement
        owned = owned_ids(placement, placement.instant) if self.wants_copies() else None
        return partial(self._read, batch.send(placement, placement.instant), owned)

    def _read(self, whole: Send, owned: frozenset[str] | None) -> Reading:
        reading = Reading()
        for post in whole.out:
            there = self.provider.guarded(partial(self.provider.exists, post)) if post.id else None
            if isinstance(there, Unpublished):
                reading.unpublished, there = there.reason, False
            elif isinstance(there, Failure):
                raise there
            reading.present.append(there)
        for part, post in enumerate(whole.out):
            if owned is not None and post.id:
                send = replace(whole, out=whole.out[:part])
                copies = self.provider.guarded(partial(self.provider.copies, send, owned))
                if isinstance(copies, Failure):
                    reading.copies_failure = copies
                    break
                reading.copies += copies
        return reading

    def apply(self, batch: Batch, placement: Placement) -> None:
        published_at = _published_at(placement)
        if isinstance(self.result, Failure):
            if batch.now - published_at < _GIVE_UP_AFTER:
                return self.postpone(batch, placement, published_at)
            if placement.verified == Verified.UNCHECKED:
                reason = f"It could not be read back for a week. {self.result}"
                _verify(batch, placement, Verified.UNAVAILABLE, reason)
            return batch.changes.set(placement, check_at=None)

        reading: Reading = self.result
        if placement.withdrawn:
            takedowns_read_back(batch.changes, placement, reading.present, self.started_at)
        elif False in reading.present:
            part = reading.present.index(False) + 1
            what = f"Part {part} of the thread" if len(reading.present) > 1 else "The post"
            reason = f"{what} is not on the network: it was deleted, or never kept."
            _verify(batch, placement, Verified.GONE, reading.unpublished or reason)
        elif None in reading.present:
            _verify(batch, placement, Verified.UNAVAILABLE, "It cannot be read back.")
        else:
            _verify(batch, placement, Verified.PRESENT, "It was read back from the network.")

        batch.learn_owners(reading.copies)
        copies = [post for post in reading.copies if not batch.owner(placement, post)]
        if copies and not has_rival(placement, self.provider):
            for post in copies:
                copy_found(batch, placement, post)
        later = [at for at in timing.audit_times(published_at) if at > self.started_at]
        is_paid_for = self.provider.abilities.readings is not None
        if placement.verified == Verified.UNAVAILABLE or is_paid_for:
            later = []
        again = later[0] if later else None
        batch.changes.set(placement, check_at=again)


class Audit(ReadBack):
    """Asked for by a person, so it looks for copies however new the post is."""

    def wants_copies(self) -> bool:
        return True


def _published_at(placement: Placement) -> datetime:
    return placement.published_at or placement.instant


def _verify(batch: Batch, placement: Placement, verified: Verified, reason: str) -> None:
    if placement.verified != verified:
        gone = verified == Verified.GONE
        if gone or placement.verified == Verified.GONE:
            batch.changes.set(placement, reason=reason if gone else "")
        batch.changes.set(placement, verified=verified.value)
        batch.changes.note(placement, Event.GONE if gone else Event.VERIFIED, reason)
