"""The daily check of accounts that have posts coming, so that a dead token is found early."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Self

from django.db.models import Exists, OuterRef

from campaigns.models import Placement
from campaigns.states import State
from channels import http
from channels.accounts import CHECK_EVERY, account_confirm, account_renew
from channels.failures import Credential, OperatorFault
from channels.models import Account, Cause
from channels.providers.base import Provider
from channels.providers.types import Profile, Session
from publishing import timing
from publishing.batch import Batch, batched
from publishing.jobs import Job, Room, host_of

_RENEW_IDLE_AFTER = timedelta(days=7)  # some tokens die unless they are renewed now and then


def account_checks_begin(room: Room, due_by: datetime) -> list["AccountCheck"]:
    own = Placement.objects.filter(account=OuterRef("pk"))
    coming = Exists(own.filter(state__in=[State.SCHEDULED, State.UNKNOWN]))
    unread = Placement.objects.filter(state=State.PUBLISHED, check_at__isnull=False)
    due = Account.objects.filter(check_after__lte=due_by, trouble="")
    in_use = due.filter(coming) | due.filter(pk__in=unread.values("account"))
    in_use |= due.filter(refresh_at__lte=due_by, checked_at__lte=due_by - _RENEW_IDLE_AFTER)
    chosen = [a.pk for a in in_use if a.can_be_read and room.take(host_of(a.server))]
    if not chosen:
        return []
    with batched() as batch:
        batch.lock_accounts(chosen, skip_locked=True)
        still_due = [
            a for a in batch.accounts.values() if a.check_after and a.check_after <= due_by
        ]
        return [job for account in still_due if (job := account_check_begin(batch, account))]


def account_check_begin(batch: Batch, account: Account) -> "AccountCheck | None":
    if account.refreshing_until and account.refreshing_until > batch.now:
        return None
    try:
        provider = account.provider()
    except OperatorFault as fault:
        batch.pause(account, Cause.OPERATOR_FAULT, fault.reason)
        return None
    account.check_after = batch.now + timing.seconds(timing.job_seconds())
    if refreshes := account.needs_refresh(batch.now):
        account.refreshing_until = account.check_after
    account.save(update_fields=["check_after", "refreshing_until"])
    return AccountCheck(
        host=host_of(account.server),
        until=http.ticks() + timing.job_seconds(),
        account=account,
        provider=provider,
        refreshes=refreshes,
    )


@dataclass(kw_only=True, eq=False)
class AccountCheck(Job):
    account: Account
    provider: Provider
    refreshes: bool

    def call(self) -> Any:
        if self.refreshes:
            return self.provider.guarded(self.provider.refresh)
        return self.provider.guarded(self.provider.check)

    @classmethod
    def record(cls, jobs: Sequence[Self]) -> None:
        with batched() as batch:
            batch.lock_accounts([job.account.pk for job in jobs])
            for job in jobs:
                account = batch.accounts.get(job.account.pk)
                if account and account.credentials_version == job.account.credentials_version:
                    job._apply(batch, account)

    def _apply(self, batch: Batch, account: Account) -> None:
        # Anything but a clear answer says nothing of the credentials. It is asked again later.
        account.check_after = batch.now + timedelta(hours=1)
        if self.refreshes:
            account.refreshing_until = None
        match self.result:
            case Profile():
                return account_confirm(account, self.result, batch.changes.actor)
            case Session():
                account.checked_at, account.check_after = batch.now, batch.now + CHECK_EVERY
                return account_renew(account, self.result)
            case Credential() if self.provider.can_refresh and not self.refreshes:
                account.refresh_at = account.check_after = batch.now
            case Credential():
                batch.pause(account, Cause.NEEDS_RECONNECT, self.result.reason)
        account.save()
