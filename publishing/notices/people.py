"""Who is told of what."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from campaigns.models import LedgerEntry, ReviewNote
from campaigns.review.authors import AUTHORING
from campaigns.states import Event
from publishing.models import Notice


def recipients(notices: Sequence[Notice]) -> dict[Notice, set[str]]:
    """A problem never goes to nobody: the last resort is the empty address, which is the log."""
    staff = User.objects.filter(is_active=True, is_staff=True)
    superusers = staff.filter(is_superuser=True).values_list("email", flat=True)
    operators = _usable([*superusers, *settings.ONCEWARD_OPERATOR_EMAILS])
    may_arm = User.objects.with_perm("campaigns.arm_sequence").filter(is_staff=True)
    approvers = _usable(may_arm.values_list("email", flat=True))

    acts = LedgerEntry.objects.filter(
        placement__in={notice.placement_id for notice in notices if notice.placement_id},
        event__in=[Event.PLANNED, Event.ARMED],
        by_person=True,
    ).values_list("placement", "actor")
    people = staff.filter(username__in={actor for _, actor in acts})
    address_of = {person.username: _usable([person.email]) for person in people}
    concerned: dict[int, set[str]] = defaultdict(set)
    for placement, actor in acts:
        concerned[placement] |= address_of.get(actor, set())

    def addresses(notice: Notice) -> set[str]:
        if notice.placement_id:
            return concerned[notice.placement_id] or approvers or operators
        if notice.feed_id or notice.calendar_id:
            return approvers | operators
        return operators or approvers

    of_review = [notice for notice in notices if notice.sequence_id]
    problems = {notice: addresses(notice) or {""} for notice in notices if not notice.sequence_id}
    return problems | _review_recipients(of_review, approvers)


def _review_recipients(notices: list[Notice], approvers: set[str]) -> dict[Notice, set[str]]:
    """Approvers hear of what waits. All who worked on a sequence hear what is said of it."""
    spoken_of = {notice.sequence_id for notice in notices if notice.note_id}
    entries = LedgerEntry.objects.filter(
        placement__sequence__in=spoken_of, event__in=AUTHORING, by_person=True
    )
    notes = ReviewNote.objects.filter(sequence__in=spoken_of).exclude(act=ReviewNote.Act.ARMED)
    hands = {
        *entries.order_by().values_list("placement__sequence", "actor").distinct(),
        *notes.values_list("sequence", "actor"),
    }
    names = {name for _, name in hands} | {notice.actor for notice in notices}
    people = User.objects.filter(is_active=True, is_staff=True, username__in=names)
    address_of = defaultdict(set, {person.username: _usable([person.email]) for person in people})
    concerned: dict[int | None, set[str]] = defaultdict(set)
    for sequence, name in hands:
        concerned[sequence] |= address_of[name]
    return {
        n: (concerned[n.sequence_id] if n.note_id else approvers) - address_of[n.actor]
        for n in notices
    }


def _usable(addresses: Iterable[str]) -> set[str]:
    usable = set()
    for address in addresses:
        with suppress(ValidationError):
            validate_email(address)
            usable.add(address.lower())
    return usable
