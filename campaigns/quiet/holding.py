"""Taking armed placements back to review when something new speaks against them."""

import time
from collections.abc import Callable, Collection
from datetime import timedelta

from django.db.models import Q

from campaigns.ledger import Changes, changing
from campaigns.models import LedgerEntry, Placement, Sequence
from campaigns.models.quiet import QuietTime
from campaigns.models.slots import QueueItem
from campaigns.quiet.covering import Quiet, spans_between
from campaigns.states import ARMED, Event, State
from channels.actors import Actor
from channels.models import Account

QUIET_TIMES = Actor("quiet times")
_TURN = 500  # placements
_OVERDUE = timedelta(days=1)
_AT_ONCE_SECONDS = 1


def placements_hold(
    changes: Changes, ids: Collection[int], reasons: Callable[[Placement], list[str]]
) -> int:
    """Hold each that is armed, for the first of its reasons that its approver did not accept.

    A thread that has begun may finish.
    """
    # Locked by id alone, so that an arming that is under way finishes first.
    locked = Placement.objects.filter(pk__in=ids).defer("payload", "handles").locked()
    armed = [p for p in locked if p.state in ARMED and not p.parts_out]
    armings = LedgerEntry.objects.filter(placement__in=armed, event=Event.ARMED).order_by("pk")
    accepted = dict(armings.values_list("placement", "data__warnings"))
    held = []
    for placement in armed:
        if new := [r for r in reasons(placement) if r not in (accepted.get(placement.pk) or ())]:
            changes.move(placement, State.DRAFT, Event.REOPENED, f"Held. {new[0]}")
            held.append(placement.sequence_id)
    sequences_resubmit(held)
    return len(held)


def sequences_resubmit(ids: Collection[int]) -> None:
    """Or a hold in one that had been sent back would wait where no approver looks."""
    elsewhere = Sequence.objects.filter(pk__in=ids).exclude(stage=Sequence.Stage.SUBMITTED)
    elsewhere.update(stage=Sequence.Stage.SUBMITTED)


def _turn(changes: Changes, quiet_time: QuietTime, after: list | None) -> tuple[int, list | None]:
    """Soonest first. Returns how many it held, and where to go on, unless that was the last."""
    instant, pk = after or (changes.now - _OVERDUE, 0)
    later = Placement.objects.filter(Q(instant__gt=instant) | Q(pk__gt=pk), instant__gte=instant)
    rows = list(later.order_by("instant", "pk").values_list("pk", "account", "instant")[:_TURN])
    if not rows or not quiet_time.enabled:
        return 0, None
    new = spans_between(rows[0][2], rows[-1][2]).filter(since__gte=quiet_time.new_since)
    quiet, accounts = Quiet([quiet_time], new), Account.objects.in_bulk()
    covered = [pk for pk, account, instant in rows if quiet.reason(accounts[account], instant)]
    # What waits in a queue passes over a quiet slot by itself.
    queued = QueueItem.objects.filter(pk__in=covered, taken=None).values_list("pk", flat=True)
    covered = list(set(covered) - set(queued))
    held = placements_hold(
        changes, covered, lambda p: quiet.reasons(accounts[p.account_id], p.instant)
    )
    return held, [rows[-1][2].isoformat(), rows[-1][0]] if len(rows) == _TURN else None


def holds_now(quiet_time: QuietTime, seconds: float = _AT_ONCE_SECONDS) -> int:
    """For a quiet time that has just been committed. Returns how many it held.

    `holds_apply` goes over them all again, and so finds those that were being armed meanwhile.
    """
    count, after, until = 0, None, time.monotonic() + seconds
    while quiet_time.new_since:
        with changing(QUIET_TIMES) as changes:
            held, after = _turn(changes, quiet_time, after)
        count += held
        if not after or time.monotonic() > until:
            break
    return count


def holds_apply() -> bool:
    waiting = QuietTime.objects.filter(new_since__isnull=False)
    if not waiting.exists():
        return False
    with changing(QUIET_TIMES) as changes:
        # In turns, so that the soonest posts of each come before the distant ones of any.
        free = waiting.select_for_update(skip_locked=True, no_key=True)
        if not (quiet_time := min(free, key=lambda q: q.swept_to or [], default=None)):
            return False
        _, quiet_time.swept_to = _turn(changes, quiet_time, quiet_time.swept_to)
        if not quiet_time.swept_to:
            quiet_time.new_since = None
        quiet_time.save(update_fields=["new_since", "swept_to"])
    return True
