"""Which placement each row means, and what the row would do to it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from itertools import count

from campaigns.editing import why_fixed
from campaigns.models import Placement
from campaigns.plans.problems import Problems
from campaigns.plans.rows import Group, Plan, Row, copy_refusals
from campaigns.plans.stored import Stored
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

    @property
    def writes(self) -> bool:
        return self.outcome in (Outcome.NEW, Outcome.CHANGED)


def plan_match(
    plan: Plan, groups: Iterable[Group], stored: Stored, problems: Problems
) -> dict[Group, list[Match]]:
    matched = {}
    for group in groups:
        rows, placements = plan.groups[group], stored.placements.get(group, [])
        pairs, new, spare = _pair(rows, placements)
        matches = [_compare(row, placement, problems) for row, placement in pairs]
        labels = _free_labels(rows, placements)
        for row in new:
            for refusal in row.refusals:
                problems.add(row.line, *refusal)
            # A row that could not be read may be the one that means the spare placement.
            if spare and group not in plan.incomplete:
                problems.add(row.line, _ambiguity(spare))
            matches.append(Match(row, Outcome.NEW, row.occurrence or next(labels)))
        if (sequence := stored.sequences.get(group.sequence)) and sequence.archived:
            for match in matches:
                if match.writes:
                    cause = "This sequence is archived. Bring it back, or use another name."
                    problems.add(match.row.line, cause, "sequence", group.sequence)
        matched[group] = matches
    return matched


def _copy(placement: Placement) -> tuple[str, str]:
    """Its text and content warning: as approved, unless it is a draft."""
    if placement.state != State.DRAFT and placement.payload:
        return placement.payload["parts"][0], placement.payload["content_warning"]
    return placement.rendering.text, placement.rendering.content_warning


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
            alike[key(placement.instant, _copy(placement)[0])][1].append(placement)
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


def _compare(row: Row, placement: Placement, problems: Problems) -> Match:
    if placement.state == State.CANCELLED:
        return Match(row, Outcome.CANCELLED, placement.occurrence, placement)
    text, old_warning = _copy(placement)
    warning = old_warning if row.content_warning is None else row.content_warning
    fixed = why_fixed(placement)
    rewrites = (row.text, warning) != (text, old_warning)
    moves = row.when.instant != placement.instant or (row.when.zone != placement.zone and not fixed)
    if rewrites and placement.parts_out:
        fixed = fixed or "has its first part out already"

    if fixed and (moves or rewrites):
        cause = f"This would change the placement at {placement.when}, which {fixed}."
        if moves:
            problems.add(row.line, cause, "when", str(row.when))
        elif row.text != text:
            problems.add(row.line, cause, "text", row.text)
        else:
            problems.add(row.line, cause, "content_warning", warning)
    elif rewrites:
        kept = warning and row.content_warning is None  # and a network may count it in the length
        for refusal in copy_refusals(row.text, warning, row.account) if kept else row.refusals:
            problems.add(row.line, *refusal)
    outcome = Outcome.CHANGED if moves or rewrites else Outcome.UNCHANGED
    return Match(row, outcome, placement.occurrence, placement, moves, rewrites)


def _free_labels(rows: list[Row], placements: list[Placement]) -> Iterator[str]:
    taken = {row.occurrence for row in rows} | {placement.occurrence for placement in placements}
    for number in count(1):
        if (label := f"launch-{number}" if number > 1 else "launch") not in taken:
            yield label


def _ambiguity(spare: list[Placement]) -> str:
    named = "; ".join(f"{p.occurrence!r}, {p.state}, at {p.when}" for p in spare[:3])
    more = f"; and {len(spare) - 3:,} more" if len(spare) > 3 else ""
    return (
        "This row is ambiguous: it could be new, or a change to a placement of the same sequence, "
        f"release and account that no row matches ({named}{more}). To change that one, give the "
        "row its occurrence. To add this one, keep a row for that one too."
    )
