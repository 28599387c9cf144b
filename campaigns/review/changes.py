"""How a draft differs from what was last approved."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from difflib import SequenceMatcher
from itertools import zip_longest

import regex

from campaigns.clocks import when_resolve
from campaigns.models import LedgerEntry, Placement, Rendering
from campaigns.review.likeness import WORD
from campaigns.states import Event, State
from channels.content import Card, Content, Picture, StoredFile, Video

_TOKEN = regex.compile(rf"https?://\S+|{WORD}|\s+|.", regex.V1 | regex.S)
_MAX_TOKENS = 4000  # comparing takes quadratic time
_NO_CARD = Card("", "", "")

Piece = tuple[str, str]  # "same", "del" or "ins", and the text


@dataclass(frozen=True)
class Approved:
    content: Content
    instant: datetime
    window_seconds: int


@dataclass(frozen=True)
class Change:
    what: str
    pieces: list[Piece]
    old_picture: Picture | None = None  # one that is no longer there


def approvals_load(placements: list[Placement]) -> dict[int, Approved]:
    """Of those that have been armed before."""
    once_armed = {placement.pk: placement for placement in placements if placement.payload}
    entries = LedgerEntry.objects.filter(placement__in=list(once_armed))
    # A move that left it armed was an approver's.
    entries = entries.filter(event__in=(Event.ARMED, Event.MOVED)).exclude(new_state=State.DRAFT)
    instants = {
        pk: datetime.fromisoformat(armed or moved)
        for pk, armed, moved in entries.values_list("placement", "data__instant", "data__to")
        if armed or moved
    }
    return {
        pk: Approved(p.frozen, instants.get(pk, p.instant), p.window_seconds)
        for pk, p in once_armed.items()
    }


def changes_since(approved: Approved, placement: Placement, content: Content) -> list[Change]:
    changes = []
    if approved.instant != placement.instant:
        was = when_resolve(approved.instant, placement.zone)
        changes.append(_swap("Time", str(was), str(placement.when)))
    before, now = _texts(approved.content), _texts(content)
    for what in {**now, **before}:
        if (old := before.get(what, "")) != (new := now.get(what, "")):
            changes.append(Change(what, words_diff(old, new)))
    changes += _files(approved.content, content)
    if approved.content.visibility != content.visibility:
        labels = (Rendering.Visibility(c.visibility).label for c in (approved.content, content))
        changes.append(_swap("Visibility", *map(str, labels)))
    if approved.window_seconds != (window := placement.window_wanted):
        minutes = (f"{seconds // 60} min" for seconds in (approved.window_seconds, window))
        changes.append(_swap("Catch-up window", *minutes))
    return changes


def part_names(content: Content) -> list[str]:
    count = len(content.parts) - content.first_comment
    names = ["Text", *(f"Part {number}" for number in range(2, count + 1))]
    return [*names, "First comment"] if content.first_comment else names


def _texts(content: Content) -> dict[str, str]:
    card = content.card or _NO_CARD
    return {
        "Title": content.title,
        "Canonical URL": content.url,
        "Content warning": content.content_warning,
        **dict(zip(part_names(content), content.parts, strict=False)),
        "Card's title": card.title,
        "Card's summary": card.description,
        "Card's link": card.url,
        "Language": content.language,
    }


def _files(old: Content, new: Content) -> Iterator[Change]:
    pictures = enumerate(zip_longest(old.pictures, new.pictures), 1)
    pairs: dict[str, tuple[StoredFile | None, StoredFile | None]] = {
        **{f"Picture {number}": pair for number, pair in pictures},
        "Video": (old.video, new.video),
        "Card's picture": ((old.card or _NO_CARD).picture, (new.card or _NO_CARD).picture),
    }
    for what, (was, now) in pairs.items():
        if (was and was.path) != (now and now.path):
            word = "Replaced" if was and now else "Removed" if was else "Added"
            still = was.poster if isinstance(was, Video) else was
            yield Change(what, [("same", word)], still if isinstance(still, Picture) else None)
        if was and now and was.alt != now.alt:
            yield Change(f"{what}, alt text", words_diff(was.alt, now.alt))


def _swap(what: str, old: str, new: str) -> Change:
    return Change(what, [("del", old), ("same", " "), ("ins", new)])


def words_diff(old: str, new: str) -> list[Piece]:
    """The pieces but "ins" make up the old text, and those but "del" the new."""
    a, b = _TOKEN.findall(old), _TOKEN.findall(new)
    if len(a) + len(b) > _MAX_TOKENS:
        a, b = old.splitlines(keepends=True), new.splitlines(keepends=True)
    pieces: list[Piece] = []
    gone = come = ""
    for tag, i, j, k, m in SequenceMatcher(None, a, b).get_opcodes():
        was = "".join(a[i:j])
        # A space between two changed words belongs to the change.
        if tag == "equal" and not (was == " " and gone and come and j < len(a)):
            pieces += [("del", gone), ("ins", come), ("same", was)]
            gone = come = ""
        else:
            gone, come = gone + was, come + "".join(b[k:m])
    return [piece for piece in (*pieces, ("del", gone), ("ins", come)) if piece[1]]
