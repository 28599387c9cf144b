"""Who is told of what."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from campaigns.models import LedgerEntry
from campaigns.states import Event
from publishing.models import Notice


def recipients(notices: Sequence[Notice]) -> dict[Notice, set[str]]:
    """Never nobody: the last resort is the empty address, which is the log."""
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
        return operators or approvers

    return {notice: addresses(notice) or {""} for notice in notices}


def _usable(addresses: Iterable[str]) -> set[str]:
    usable = set()
    for address in addresses:
        with suppress(ValidationError):
            validate_email(address)
            usable.add(address.lower())
    return usable
