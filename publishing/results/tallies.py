"""Sums that know what they leave out."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Q, QuerySet, Sum

from channels.models import Account
from publishing.models.results import MEASURES, RESPONSES, Result
from publishing.results.schedule import abilities_of


@dataclass(frozen=True)
class Figure:
    """One measure of some posts."""

    name: str
    value: int | None
    posts: int
    counted: int
    waiting: int  # for their first reading
    lost: int  # gone, or given up on, before it
    accounts: int
    reporting: int  # the accounts whose network reports it

    def __str__(self) -> str:
        if self.value is not None:
            return f"{self.value:,}"
        return "not read yet" if self.waiting else "never read" if self.lost else "not reported"

    @property
    def is_partial(self) -> bool:
        return 0 < self.counted < self.posts

    @property
    def coverage(self) -> list[str]:
        if not self.is_partial:
            return []
        notes = []
        if self.reporting < self.accounts:
            notes.append(f"Reported by {self.reporting:,} of {self.accounts:,} accounts")
        for count, words in [(self.waiting, "not read yet"), (self.lost, "never read")]:
            if count:
                notes.append(f"{count:,} of {self.posts:,} posts {words}")
        return notes or [f"Reported for {self.counted:,} of {self.posts:,} posts"]


@dataclass(frozen=True)
class Tally:
    figures: tuple[Figure, ...]  # one for each measure

    @property
    def posts(self) -> int:
        return self.figures[0].posts

    @property
    def responses(self) -> int:
        return sum(figure.value or 0 for figure in self.figures if figure.name in RESPONSES)


class Tallier:
    """Turns rows of `sums` into tallies, by what each account's network reports."""

    def __init__(self, accounts: Iterable[Account]) -> None:
        self.accounts = {account.pk: account for account in accounts}
        self._reports = {
            pk: can.counts if (can := abilities_of(account)) else ()
            for pk, account in self.accounts.items()
        }

    def tally(self, rows: Iterable[dict[str, Any]]) -> Tally:
        rows = list(rows)
        return Tally(tuple(self._figure(name, rows) for name in MEASURES))

    def _figure(self, name: str, rows: list[dict[str, Any]]) -> Figure:
        counted = waiting = lost = total = 0
        accounts, speaking = set(), set()
        for row in rows:
            accounts.add(row["account"])
            if name in self._reports[row["account"]] and row["unread"]:
                waiting += row["waiting"]
                lost += row["unread"] - row["waiting"]
                speaking.add(row["account"])
            if row[f"{name}_count"]:
                counted += row[f"{name}_count"]
                total += row[f"{name}_sum"]
                speaking.add(row["account"])
        return Figure(
            name=name,
            value=total if counted else None,
            posts=sum(row["posts"] for row in rows),
            counted=counted,
            waiting=waiting,
            lost=lost,
            accounts=len(accounts),
            reporting=len(speaking),
        )


def sums(results: QuerySet[Result], *by: str) -> list[dict[str, Any]]:
    """A row for each account, or each account and `by`."""
    columns: dict[str, Any] = {
        "posts": Count("*"),
        "unread": Count("account", filter=Q(read_at=None)),
        "waiting": Count("due_at", filter=Q(read_at=None)),
    }
    for name in MEASURES:
        columns |= {f"{name}_sum": Sum(name), f"{name}_count": Count(name)}
    return list(results.values(*by, "account").annotate(**columns).order_by())
