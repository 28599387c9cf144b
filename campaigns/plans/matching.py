"""Which placement each row means, and what the row would do to it."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from itertools import count

from campaigns.editing import why_fixed
from campaigns.models import Placement
from campaigns.plans.checking import Plan
from campaigns.plans.copy import Group, Row, copy_refusals
from campaigns.plans.problems import Problems
from campaigns.plans.stored import Stored
from campaigns.plans.tables import COPY
from campaigns.states import State


class Outcome(StrEnum):
    NEW = "new"
    CHANGED = "changed"
    UNCHANGED = "unchanged"
    CANCELLED = "cancelled"  # and left so, whatever the row says


@dataclass(slots=True)
class Match:
    row: Row
    outcome: Outcome
    occurrence: str
    placement: Placement | None = None
    moves: bool = False
    rewrites: bool = False
    was: dict[str, str] | None = None  # the copy that it rewrites

    @property
    def writes(self) -> bool:
        return self.outcome in (Outcome.NEW, Outcome.CHANGED)


def plan_match(
    plan: Plan,
    groups: Iterable[Group],
    stored: Stored,
    refurnished: Container[str],
    problems: Problems,
) -> dict[Group, list[Match]]:
    """`refurnished` has the URLs of the releases whose media the plan replaces."""
    matched = {}
    for group in groups:
        rows, placements = plan.groups[group], stored.placements.get(group, [])
        pairs, new, spare = _pair(rows, placements)
        matches = [
            _compare(row, placement, group.url in refurnished, problems) for row, placement in pairs
        ]
        labels = _free_labels(rows, placements)
        for row in new:
            _judge(row, {"text": row.text, **row.extras}, problems)
            # A row that could not be read may be the one that means the spare placement.
            if spare and group not in plan.incomplete:
                problems.add(row.line, _ambiguity(spare, plan))
            matches.append(Match(row, Outcome.NEW, row.occurrence or next(labels)))
        for match in matches:
            if match.writes and (refusal := _why_closed(match, stored)):
                problems.add(match.row.line, *refusal)
        matched[group] = matches
    return matched


def _why_closed(match: Match, stored: Stored) -> tuple[str, str, str] | None:
    """What the admin would say to this row: the cause, its column and its value."""
    name, url = match.row.sequence, match.row.url
    sequence, release = stored.sequences.get(name), stored.releases.get(url)
    if sequence and sequence.archived:
        return "This sequence is archived. Bring it back, or use another name.", "sequence", name
    if match.placement:
        return None
    if sequence and sequence.is_ruled:  # which would not count this post, and make its own too
        return "A rule makes this sequence's placements. Use another name.", "sequence", name
    if release and release.archived:
        return "This release is archived. Bring it back first.", "url", url
    return None


def _judge(row: Row, copy: dict[str, str], problems: Problems) -> None:
    """Only copy that is new: a network's rules may have changed since the rest was written."""
    if not row.judged:
        row.judged = True
        for refusal in copy_refusals(copy, row.account, row.files, row.release, row.url):
            problems.add(row.line, *refusal)


def _copy(placement: Placement) -> dict[str, str]:
    """As approved, unless it is a draft."""
    copy = {name: getattr(placement.rendering, name) for name in ("text", *COPY)}
    if placement.state != State.DRAFT and (sent := placement.payload):
        copy["text"], copy["content_warning"] = sent["parts"][0], sent["content_warning"]
        copy["first_comment"] = sent["parts"][-1] if sent.get("first_comment") else ""
    return copy


def _pair(
    rows: list[Row], placements: list[Placement]
) -> tuple[list[tuple[Row, Placement]], list[Row], list[Placement]]:
    """The pairs, then the rows and the placements that are left over, in order of time."""
    rows = sorted(rows, key=lambda row: row.when.instant)
    if not placements:
        return [], rows, []
    spare = {p.occurrence: p for p in sorted(placements, key=lambda p: p.instant)}
    paired = {row: spare.pop(row.occurrence) for row in rows if row.occurrence in spare}

    def pair_by(key: Callable[[datetime, str], object], *, identical: bool = False) -> None:
        alike: dict[object, tuple[list[Row], list[Placement]]] = defaultdict(lambda: ([], []))
        for row in rows:
            if not row.occurrence and row not in paired:
                alike[key(row.when.instant, row.text)][0].append(row)
        for placement in spare.values():
            alike[key(placement.instant, _copy(placement)["text"])][1].append(placement)
        for these, those in alike.values():
            # Several pair off in order only where it cannot matter which is which.
            if identical or (
                len(these) == len(those) and (len(those) == 1 or not any(map(why_fixed, those)))
            ):
                for row, placement in zip(these, those, strict=False):
                    paired[row] = spare.pop(placement.occurrence)

    pair_by(lambda instant, text: (instant, text), identical=True)
    if spare:
        pair_by(lambda instant, text: instant)
        pair_by(lambda instant, text: text)
    return list(paired.items()), [row for row in rows if row not in paired], list(spare.values())


def _compare(row: Row, placement: Placement, new_media: bool, problems: Problems) -> Match:
    if placement.state == State.CANCELLED:
        return Match(row, Outcome.CANCELLED, placement.occurrence, placement)
    was = _copy(placement)
    copy = {**was, "text": row.text, **row.extras}
    fixed, rewrites = why_fixed(placement), copy != was
    moves = row.when.instant != placement.instant or (row.when.zone != placement.zone and not fixed)
    if rewrites and placement.parts_out:
        fixed = fixed or "has its first part out already"

    if fixed and (moves or rewrites):
        cause = f"This would change the placement at {placement.when}, which {fixed}."
        if moves:
            problems.add(row.line, cause, "when", str(row.when))
        else:
            column = next(name for name in copy if copy[name] != was[name])
            problems.add(row.line, cause, column, copy[column])
    elif rewrites or (new_media and not fixed):
        _judge(row, copy, problems)
    changed = moves or rewrites or (new_media and not fixed)
    outcome = Outcome.CHANGED if changed else Outcome.UNCHANGED
    before = was if rewrites else None
    return Match(row, outcome, placement.occurrence, placement, moves, rewrites, before)


def _free_labels(rows: list[Row], placements: list[Placement]) -> Iterator[str]:
    taken = {row.occurrence for row in rows} | {placement.occurrence for placement in placements}
    for number in count(1):
        if (label := f"launch-{number}" if number > 1 else "launch") not in taken:
            yield label


def _ambiguity(spare: list[Placement], plan: Plan) -> str:
    named = "; ".join(f"{p.occurrence!r}, {p.state}, at {p.when}" for p in spare[:3])
    more = f"; and {len(spare) - 3:,} more" if len(spare) > 3 else ""
    if plan.tool:
        change, add = "change its time and its text in two imports", "name another sequence"
    else:
        change, add = "give the row its occurrence", "keep a row for that one too"
    return (
        "This row is ambiguous: it could be new, or a change to a placement of the same sequence, "
        f"release and account that no row matches ({named}{more}). To change that one, {change}. "
        f"To add this one, {add}."
    )
