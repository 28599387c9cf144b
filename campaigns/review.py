"""What an approver sees before arming: exact content, and all that stands in its way."""

import hashlib
import json
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import QuerySet

from campaigns import clocks
from campaigns.compose import content_problems, placement_content
from campaigns.models import Placement, Sequence
from campaigns.states import State
from channels.content import Content
from channels.models import Account


@dataclass
class Item:
    """One draft placement, as it would be sent."""

    placement: Placement
    content: Content
    errors: list[str]  # these stop arming
    warnings: list[str]  # these must be accepted, and are recorded

    @property
    def place(self) -> str:
        placement = self.placement
        return f"{placement.sequence}: {placement.account}, {placement.when}"

    @property
    def lengths(self) -> list[tuple[int, int]]:
        """Each part's length and limit, as the network counts. Empty for an unknown network."""
        if not (rules := self.placement.account.rules()):
            return []
        limit, warning = rules.abilities.max_length, self.content.content_warning
        return [(rules.length(text, warning), limit) for text in self.content.parts]


@dataclass
class Review:
    sequence: Sequence
    items: list[Item] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # labels of accounts that it does not use

    @property
    def errors(self) -> list[str]:
        return [f"{item.place}: {error}" for item in self.items for error in item.errors]

    @property
    def warnings(self) -> list[str]:
        return [f"{item.place}: {warning}" for item in self.items for warning in item.warnings]

    @property
    def fingerprint(self) -> str:
        """Changes with anything that the approver was shown."""
        seen = [
            (
                item.placement.key,
                item.placement.when,
                item.placement.instant,
                item.placement.account.identity,
                item.content.to_json(),
                item.warnings,
            )
            for item in self.items
        ]
        text = json.dumps([self.sequence.window_seconds, seen], default=str)
        return hashlib.sha256(text.encode()).hexdigest()


def sequences_review(sequences: QuerySet[Sequence], *, lock: bool = False) -> list[Review]:
    reviews = {sequence.pk: Review(sequence) for sequence in sequences.order_by("pk")}
    # By ids, not subqueries: just after an import, PostgreSQL plans those as if for a few rows.
    draft_ids: list[int] = []
    used = defaultdict(set)
    for ids in _batches(list(reviews)):
        placements = Placement.objects.filter(sequence__in=ids)
        draft_ids += placements.filter(state=State.DRAFT).values_list("pk", flat=True)
        live = placements.exclude(state=State.CANCELLED)
        for sequence_id, account_id in live.values_list("sequence", "account").distinct():
            used[sequence_id].add(account_id)
    drafts: list[Placement] = []
    for ids in _batches(sorted(draft_ids)):
        some = Placement.objects.filter(pk__in=ids, state=State.DRAFT)
        drafts += (some.locked() if lock else some).with_copy()
    now = clocks.now()
    for placement in sorted(drafts, key=lambda p: (p.instant, p.pk)):
        reviews[placement.sequence_id].items.append(_item(placement, now))

    accounts = list(Account.objects.values_list("pk", "label"))
    for sequence_id, review in reviews.items():
        review.left_out = [label for pk, label in accounts if pk not in used[sequence_id]]
    return list(reviews.values())


def _batches(ids: list[int]) -> list[list[int]]:
    return [ids[start : start + 5000] for start in range(0, len(ids), 5000)]


def sequence_review(sequence: Sequence) -> Review:
    return sequences_review(Sequence.objects.filter(pk=sequence.pk))[0]


def _item(placement: Placement, now: datetime) -> Item:
    content, account = placement_content(placement), placement.account
    errors, warnings = content_problems(content, account), []
    for row in (placement.release, placement.sequence):
        if row.archived:
            errors.append(f"“{row}” is archived. Restore it, or cancel this placement.")
    if out := placement.parts_out:
        which = "Part 1 is" if out == 1 else f"Parts 1 to {out} are"
        if content.parts[:out] != placement.frozen.parts[:out]:
            errors.append(f"{which} already out and cannot change. Put that text back.")
        else:
            warnings.append(f"{which} already out. Only the rest will be sent.")

    late = (now - placement.instant).total_seconds()
    if late > placement.sequence.window_seconds:
        warnings.append("This time is past and outside the catch-up window: it will be missed.")
    elif late > 0:
        warnings.append("This time is past: it will go out as soon as it is armed.")
    if oddity := placement.when.oddity:
        warnings.append(oddity)
    if account.cause:
        warnings.append(f"It will be blocked. {account.cause_reason}")
    if account.expires_at and account.expires_at < placement.instant:
        warnings.append("The account's credentials expire before this time.")
    for number, picture in enumerate(content.pictures, 1):
        if not picture.alt.strip():
            warnings.append(f"Picture {number} has no alt text.")
    return Item(placement, content, errors, warnings)
