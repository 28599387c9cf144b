"""A placement's ledger as an editor would tell it: what happened, without how."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models.fields.json import KT
from django.utils.timesince import timesince

from campaigns.models import LedgerEntry, Placement
from campaigns.states import Event, State, Verified
from campaigns.words.states import plain

ENTRIES_READ = 200
_MACHINERY = (Event.CLAIMED, Event.ATTEMPTED, Event.STEP_DONE)
_WORDS: dict[str, tuple[str, str]] = {
    Event.EDITED: ("Copy edited", ""),
    Event.ARMED: ("Approved and armed", ""),
    Event.REOPENED: ("Back to review", ""),
    Event.BLOCKED: ("Held back", "warn"),
    Event.UNBLOCKED: ("No longer held back", ""),
    Event.DEFERRED: ("Had to wait", ""),
    Event.PART_PUBLISHED: ("Part of the thread went out", "good"),
    Event.PUBLISHED: ("Published", "good"),
    Event.REJECTED: ("Refused by the network", "bad"),
    Event.FAILED: ("Could not be sent", "bad"),
    Event.MISSED: ("Missed its time", "bad"),
    Event.UNKNOWN: ("No clear answer from the network", "warn"),
    Event.LATE_OUTCOME: ("The network answered late", ""),
    Event.LOOKED: ("Looked for on the network", ""),
    Event.ABSENT: ("Found not to be on the network", ""),
    Event.VERIFIED: ("Checked on the network", ""),
    Event.GONE: ("No longer on the network", "warn"),
    Event.COPY_FOUND: ("A second copy was found", "warn"),
    Event.DELIVERY: ("Delivery was reported", ""),
    Event.CALLED_OFF: ("Its sequence was cancelled", ""),
    Event.WITHDRAWN: ("Withdrawn", "warn"),
    Event.DELETION_ASKED: ("Deletion asked for", ""),
    Event.DELETED: ("Taken down", ""),
    Event.NOT_DELETED: ("Still up", "warn"),
}
_OF_PARTS = re.compile(r"Parts? (?P<which>[\d, ]+) (?:is|are) (?P<said>.*)")


@dataclass
class Moment:
    at: datetime
    title: str
    tone: str = ""
    detail: str = ""
    by: str = ""  # a person
    link: str = ""
    times: int = 1
    until: datetime | None = None  # the last of those times


@dataclass(frozen=True)
class Timeline:
    moments: list[Moment]
    is_cut: bool  # there are earlier ones


def placement_timeline(placement: Placement) -> Timeline:
    told = placement.ledger.exclude(event__in=_MACHINERY).defer("data")
    entries = list(told.annotate(link=KT("data__url")).order_by("-pk")[: ENTRIES_READ + 1])
    moments: list[Moment] = []
    for entry in reversed(entries[:ENTRIES_READ]):
        _fold(moments, _moment(placement, entry, entry.link or ""))
    if placement.state in (State.QUEUED, State.SENDING) and (last := placement.ledger.last()):
        moments.append(Moment(last.at, "On its way to the network"))
    return Timeline(moments, len(entries) > ENTRIES_READ)


def _moment(placement: Placement, entry: LedgerEntry, link: str) -> Moment:
    title, tone = _WORDS.get(entry.event, (entry.get_event_display().capitalize(), ""))
    moment = Moment(entry.at, title, tone, plain(entry.reason), link=link)
    moment.by = entry.actor if entry.by_person else ""
    if entry.event == Event.PUBLISHED:
        moment.link = placement.remote_url
        if placement.parts_out > 1:
            moment.title = f"Published, all {placement.parts_out} parts"
        if entry.reason:  # it was found afterwards, so this is not when it went out
            moment.title, moment.by = "Confirmed as published", ""
        elif entry.at - placement.instant < timedelta(minutes=1):
            moment.detail = "On time."
        else:
            moment.detail = f"{timesince(placement.instant, entry.at)} after its time."
    elif entry.event == Event.MOVED and entry.old_state != entry.new_state == State.DRAFT:
        moment.detail += " It went back to review."
    if entry.event == Event.DELETED or (
        placement.withdrawn and placement.verified == Verified.GONE
    ):
        moment.link = ""
    return moment


def _fold(moments: list[Moment], new: Moment) -> None:
    part = _WORDS[Event.PART_PUBLISHED][0]
    last = moments[-1] if moments else None
    if last and (last.title, last.detail, last.by) == (new.title, new.detail, new.by):
        last.times, last.until = last.times + 1, new.at
    elif last and (last.title, last.by) == (new.title, new.by) and (both := _parts(last, new)):
        last.detail = both
    elif last and last.title == part and not last.detail and new.title.startswith("Published"):
        moments[-1] = new
    else:
        moments.append(new)


def _parts(last: Moment, new: Moment) -> str:
    """One sentence for the same thing said of one part after another."""
    before, now = _OF_PARTS.fullmatch(last.detail), _OF_PARTS.fullmatch(new.detail)
    if before and now and before["said"] == now["said"]:
        return f"Parts {before['which']}, {now['which']} are {now['said']}"
    return ""
