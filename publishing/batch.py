"""One transaction of the engine: the accounts and placements that it has locked."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from datetime import datetime

from django.db.models import QuerySet

from campaigns import bulk
from campaigns.ledger import Changes, changing
from campaigns.models import Placement, RemotePost
from channels.accounts import account_pause
from channels.actors import Actor
from channels.models import Account, Cause
from channels.providers.types import Post, Send

WORKER = Actor("worker")


def _locked_accounts(ids: Collection[int], skip_locked: bool = False) -> QuerySet[Account]:
    accounts = Account.objects.filter(pk__in=ids).order_by("pk")
    return accounts.select_for_update(no_key=True, skip_locked=skip_locked)


class _Accounts(dict[int, Account]):
    def __missing__(self, pk: int) -> Account:
        return self.setdefault(pk, Account.objects.get(pk=pk))


class Batch:
    def __init__(self, changes: Changes) -> None:
        self.changes = changes
        self.accounts = _Accounts()
        self.placements: dict[int, Placement] = {}
        self._posts: dict[int, list[RemotePost]] = defaultdict(list)
        self._new_posts: list[RemotePost] = []
        self._owners: dict[tuple[str, str], tuple[int, int]] = {}
        self._pauses: list[tuple[Account, Cause, str]] = []

    @property
    def now(self) -> datetime:
        return self.changes.now

    def lock_accounts(self, ids: Collection[int], *, skip_locked: bool = False) -> None:
        """Always before their placements."""
        self.accounts |= {account.pk: account for account in _locked_accounts(ids, skip_locked)}

    def add(self, placements: Iterable[Placement]) -> None:
        """Take in placements that the caller has locked, with the parts that they have out."""
        self.placements |= {placement.pk: placement for placement in placements}
        if begun := [pk for pk, placement in self.placements.items() if placement.parts_out]:
            for post in RemotePost.objects.filter(placement__in=begun).order_by("part"):
                self._posts[post.placement_id].append(post)

    def lock(self, placements: Collection[Placement]) -> None:
        """Lock these and their accounts. Only what has changed, or is asked for, is read again."""
        list(_locked_accounts({p.account_id for p in placements}).values_list("pk"))
        rows = Placement.objects.filter(pk__in=[p.pk for p in placements]).locked()
        versions = dict(rows.values_list("pk", "version"))
        # Copies, so that the caller's are still as they were read if this transaction fails.
        same = {p.pk: copy(p) for p in placements if versions[p.pk] == p.version}
        changed = Placement.objects.filter(pk__in=versions.keys() - same.keys())
        self.add([*same.values(), *(changed if len(same) < len(versions) else ())])

    def posts(self, placement: Placement) -> list[Post]:
        return [row.post for row in self._posts[placement.pk]]

    def send(self, placement: Placement, since: datetime) -> Send:
        out = tuple(self.posts(placement))
        key, created_at = placement.key, placement.created_at
        return Send(key, created_at, placement.frozen, out, placement.handles, since)

    def learn_owners(self, posts: Iterable[Post]) -> None:
        """Ask once, for the whole batch, whose posts these are."""
        if ids := {post.id for post in posts if post.id}:
            known = RemotePost.objects.filter(remote_id__in=ids)
            for row in known.values_list("account__identity", "remote_id", "placement", "part"):
                self._owners[row[:2]] = row[2:]

    def owner(self, placement: Placement, post: Post) -> tuple[int, int] | None:
        """The placement and part that a post belongs to. Two labels may share one identity."""
        return self._owners.get((placement.identity, post.id))

    def add_post(self, placement: Placement, post: Post) -> None:
        row = RemotePost(
            placement_id=placement.pk,
            account_id=placement.account_id,
            part=placement.parts_out,
            remote_id=post.id,
            url=post.url,
            ref=post.ref,
            at=self.now,
        )
        self._posts[placement.pk].append(row)
        self._new_posts.append(row)
        if post.id:
            self._owners[placement.identity, post.id] = (placement.pk, row.part)

    def pause(self, account: Account, cause: Cause, reason: str) -> None:
        """Applied last, because it blocks placements that this batch may still be changing."""
        self._pauses.append((account, cause, reason))

    def finish(self) -> None:
        bulk.insert(self._new_posts)
        self.changes.flush()
        for account, cause, reason in self._pauses:
            account_pause(account, cause, reason, self.changes.actor)


@contextmanager
def batched(actor: Actor = WORKER) -> Iterator[Batch]:
    with changing(actor) as changes:
        yield (batch := Batch(changes))
        batch.finish()
