"""Keeping armed placements in step with whether their account can publish."""

from typing import Any

from campaigns.ledger import Changes, changing
from campaigns.models import Placement
from campaigns.states import ARMED, Event, State
from channels.actors import Actor
from channels.models import Account


def placement_hold(changes: Changes, placement: Placement, account: Account, **entry: Any) -> bool:
    """Block or take back an armed placement that must not be sent as it is. True if it must not."""
    if cause := account.cause:
        if (placement.state, placement.cause) != (State.BLOCKED, cause):
            reason = account.cause_reason
            changes.move(placement, State.BLOCKED, Event.BLOCKED, reason, cause=cause, **entry)
    elif placement.identity != account.identity:
        reason = f"It was approved before the account was connected as {account.remote_name}."
        changes.move(placement, State.DRAFT, Event.REOPENED, reason)
    elif placement.outdated:
        changes.move(placement, State.DRAFT, Event.REOPENED, "Its copy has been edited since.")
    else:
        return False
    return True


def account_sync(account: Account, actor: Actor, **kwargs: Any) -> None:
    """Touches only what has not gone out. The engine later judges whether each is still in time."""
    states = ARMED if account.cause else (State.BLOCKED,)
    with changing(actor) as changes:
        for placement in Placement.objects.filter(account=account, state__in=states).locked():
            if not placement_hold(changes, placement, account):
                changes.move(placement, State.SCHEDULED, Event.UNBLOCKED, refreshed_at=None)
