"""What a dead or frozen worker left behind."""

from datetime import datetime

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef

from campaigns import clocks
from campaigns.blocking import account_sync
from campaigns.ledger import Changes, changing
from campaigns.models import Placement
from campaigns.states import Event, State
from channels.accounts import account_lock
from channels.actors import Actor
from channels.models import Account, Cause
from publishing import timing
from publishing.models import Attempt
from publishing.preparations import preparations_tidy

RECOVERY = Actor("recovery")


def recover() -> None:
    _sweep()
    _unblock()
    preparations_tidy()


def placement_unanswered(
    changes: Changes, placement: Placement, attempt: Attempt, reason: str
) -> None:
    # A call that carries files may be on the wire for longer than a request's deadline.
    upload_ends = placement.busy_until or attempt.send_by
    settled = upload_ends + timing.seconds(settings.ONCEWARD_SETTLE_SECONDS)
    changes.move(
        placement,
        State.UNKNOWN,
        Event.UNKNOWN,
        reason,
        attempt=attempt.pk,
        unanswered_since=placement.unanswered_since or attempt.started_at,
        absent_after=max(timing.absent_after(attempt.send_by), settled),
        check_at=changes.now,
    )


def _sweep() -> None:
    now = clocks.now()
    sending = Placement.objects.filter(state=State.SENDING).exclude(busy_until__gt=now)
    if not sending.exists():
        return
    with changing(RECOVERY) as changes:
        placements = list(sending.locked(skip_locked=True))
        attempts = Attempt.objects.in_bulk([placement.attempt_id for placement in placements])
        for placement in placements:
            _sweep_one(changes, placement, attempts[placement.attempt_id], now)


def _sweep_one(changes: Changes, placement: Placement, attempt: Attempt, now: datetime) -> None:
    if not attempt.publishes:
        reason = f"The worker stopped during “{attempt.step}”, which publishes nothing."
        changes.move(placement, State.QUEUED, Event.DEFERRED, reason, attempt=attempt.pk)
    elif now >= attempt.started_at + timing.seconds(settings.ONCEWARD_RECOVER_SECONDS):
        reason = "The worker stopped before it had recorded the network's answer."
        placement_unanswered(changes, placement, attempt, reason)
    elif placement.busy_until:
        # Its call cannot be on the wire any more, so the account's other posts need not wait.
        changes.set(placement, busy_until=None)


def _unblock() -> None:
    """For a reconnection that raced an arming, and a provider that has since been installed."""
    blocked = Placement.objects.filter(state=State.BLOCKED).exclude(cause=Cause.PAUSED)
    with_blocked = Account.objects.filter(Exists(blocked.filter(account=OuterRef("pk"))))
    for account in with_blocked.filter(enabled=True):
        if blocked.filter(account=account).exclude(cause=account.cause).exists():
            with transaction.atomic():
                account_sync(account_lock(account.pk), RECOVERY)
