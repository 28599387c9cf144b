"""The workers' part in a withdrawal: one call at a time on each account, until the post is gone."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any, Self

from django.db.models import F, QuerySet

from campaigns import clocks
from campaigns.states import IN_DOUBT, Event
from channels import http
from channels.failures import Credential, Failure, OperatorFault, RateLimit, Rejected
from channels.models import Account, Cause
from channels.providers.base import Provider
from publishing import account_checks, timing
from publishing.batch import Batch, batched
from publishing.jobs import Job, Room, host_of
from publishing.models.withdrawals import Takedown
from publishing.takedowns import Status, placement_settle, takedown_move, takedown_note


def deletions_begin(room: Room, due_by: datetime) -> list[Job]:
    """They wait neither for a wider pass nor for a pause to end."""
    if not (ids := set(_waiting().values_list("account", flat=True).distinct())):
        return []
    now = clocks.now()
    chosen = [
        account.pk
        for account in Account.objects.filter(pk__in=ids)
        if _is_ready(account, now)
        and (_needs_check(account, now) or _next(account, now))
        and room.take(host_of(account.server))
    ]
    if not chosen:
        return []
    with batched() as batch:
        batch.lock_accounts(chosen, skip_locked=True)
        ready = [account for account in batch.accounts.values() if _is_ready(account, batch.now)]
        return [job for account in ready if (job := _begin(batch, account))]


def _waiting() -> QuerySet[Takedown]:
    return Takedown.objects.filter(status=Status.WAITING)


def _is_ready(account: Account, now: datetime) -> bool:
    refreshing = account.refreshing_until and account.refreshing_until > now
    return account.can_be_read and not account.is_held(now) and not refreshing


def _needs_check(account: Account, now: datetime) -> bool:
    return account.check_after is not None and account.check_after <= now


def _next(account: Account, now: datetime) -> Takedown | None:
    """The heads of threads first: they are what readers see, and a rate limit may cut in."""
    own = _waiting().filter(account=account)
    if own.filter(busy_until__gt=now).exists():
        return None
    # A part that is in doubt is looked for by its parent, which must be there till then.
    due = own.filter(due_at__lte=now).exclude(placement__state__in=IN_DOUBT)
    return due.order_by(F("part").asc(nulls_first=True), "-pk").first()


def _begin(batch: Batch, account: Account) -> Job | None:
    if _needs_check(account, batch.now):
        # With no post coming, nothing else would renew its credentials or find them dead.
        return account_checks.account_check_begin(batch, account)
    if not (takedown := _next(account, batch.now)):
        return None
    try:
        provider = account.provider()
    except OperatorFault as fault:
        batch.pause(account, Cause.OPERATOR_FAULT, fault.reason)
        return None
    # Out of other lanes' way, and due again if this process dies.
    busy_until = batch.now + timing.seconds(timing.job_seconds())
    if not _waiting().filter(pk=takedown.pk).update(busy_until=busy_until):
        return None
    batch.learn_owners([takedown.post])
    owner = batch.owner(takedown.placement, takedown.post)
    return Deletion(
        host=host_of(account.server),
        until=http.ticks() + timing.job_seconds(),
        takedown=takedown,
        provider=provider,
        credentials_version=account.credentials_version,
        is_anothers=owner is not None and owner[0] != takedown.placement_id,
    )


@dataclass(kw_only=True, eq=False)
class Deletion(Job):
    takedown: Takedown
    provider: Provider
    credentials_version: int
    is_anothers: bool  # it was taken for a copy

    def call(self) -> Any:
        if self.is_anothers:
            return Rejected("It has since been recorded as another placement's post. Look first.")
        return self.provider.guarded(partial(self.provider.delete, self.takedown.post))

    @classmethod
    def record(cls, jobs: Sequence[Self]) -> None:
        with batched() as batch:
            batch.lock([job.takedown.placement for job in jobs])
            for job in jobs:
                if takedown := _waiting().filter(pk=job.takedown.pk).first():
                    takedown.placement = batch.placements[takedown.placement_id]
                    job._apply(batch, takedown)
                    takedown.save()
                    placement_settle(batch.changes, takedown.placement)

    def _apply(self, batch: Batch, takedown: Takedown) -> None:
        if isinstance(self.result, Rejected):
            takedown_move(batch.changes, takedown, Status.BY_HAND, self.result.reason)
        elif isinstance(self.result, Failure):
            self._postpone(batch, takedown, self.result)
        else:
            asked = f"Deleted as {takedown.placement.delete_for} asked."
            takedown_move(batch.changes, takedown, Status.DELETED, asked)

    def _postpone(self, batch: Batch, takedown: Takedown, failure: Failure) -> None:
        """Without end: whatever became of the call, repeating it is harmless."""
        account, now = batch.accounts[takedown.account_id], batch.now
        again = max(now + timing.backoff(0), timing.ask_again_at(now, takedown.since))
        if isinstance(failure, RateLimit):
            # Only its deletions wait: networks count them apart from posts.
            again = now + timing.rate_limit_wait(failure.wait)
            takedown.busy_until = again
        else:
            takedown.busy_until = None
        if isinstance(failure, Credential) and (
            account.credentials_version == self.credentials_version
        ):
            account.check_after = now
            account.save(update_fields=["check_after"])
        if takedown.reason != failure.reason:
            words = f"could not be deleted yet, and will be tried again. {failure}"
            takedown_note(batch.changes, takedown, Event.NOT_DELETED, words)
        takedown.due_at, takedown.reason = again, failure.reason
