"""Writing the notices of review: what waits, what was sent back, and comments."""

from collections.abc import Sequence
from typing import Any

from campaigns import bulk, clocks, models
from campaigns.models import LedgerEntry, ReviewNote
from campaigns.states import State
from publishing.models import Notice
from publishing.notices.events import apart


def note_report(note: ReviewNote, **kwargs: Any) -> None:
    notice = Notice(sequence_id=note.sequence_id, actor=note.actor, due_at=clocks.now())
    if note.act == ReviewNote.Act.SUBMITTED:
        notice.kind = Notice.Kind.WAITING
    else:
        notice.kind, notice.note = note.act, note
    with apart("email"):
        notice.save()


def drafts_report(entries: Sequence[LedgerEntry], **kwargs: Any) -> None:
    """One notice for each sequence in which a placement now waits without being submitted."""
    waiting = {entry.placement.sequence_id: entry for entry in entries if _now_waits(entry)}
    if waiting:
        with apart("email"):
            bulk.insert([_notice(sequence, entry) for sequence, entry in waiting.items()])


def _now_waits(entry: LedgerEntry) -> bool:
    if entry.new_state != State.DRAFT or entry.old_state == State.DRAFT:
        return False
    return (
        bool(entry.old_state) or entry.placement.sequence.stage == models.Sequence.Stage.SUBMITTED
    )


def _notice(sequence: int, entry: LedgerEntry) -> Notice:
    actor = entry.actor if entry.by_person else ""
    return Notice(
        kind=Notice.Kind.WAITING.value, sequence_id=sequence, actor=actor, due_at=entry.at
    )
