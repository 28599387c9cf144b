"""Sums that know what they leave out."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, QuerySet, Sum

from channels.models import Account
from publishing.models.results import MEASURES, RESPONSES, Result
from publishing.results.schedule import abilities_of

NOT_REPORTED, NOT_READ = "not reported", "not read yet"


@dataclass(frozen=True)
class Figure:
    """One measure of some posts. Each is counted, or unread, or its network does not report it."""

    name: str
    value: int | None
    posts: int
    counted: int
    unread: int
    accounts: frozenset[int]
    silent: frozenset[int]  # the accounts that do not report it

    def __str__(self) -> str:
        if self.value is not None:
            return f"{self.value:,}"
        return NOT_READ if self.unread else NOT_REPORTED

    @property
    def is_partial(self) -> bool:
        return 0 < self.counted < self.posts

    @property
    def coverage(self) -> str:
        if not self.is_partial:
            return ""
        notes = []
        if self.silent:
            reporting = len(self.accounts - self.silent)
            notes.append(f"Reported by {reporting:,} of {len(self.accounts):,} accounts")
        if self.unread:
            notes.append(f"{self.unread:,} of {self.posts:,} posts not read yet")
        return ". ".join(notes or [f"Reported for {self.counted:,} of {self.posts:,} posts"]) + "."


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
        counted = unread = total = 0
        speaking = set()
        for row in rows:
            waiting = row["posts"] - row["read"] if name in self._reports[row["account"]] else 0
            if waiting or row[f"{name}_count"]:
                speaking.add(row["account"])
            counted += row[f"{name}_count"]
            total += row[f"{name}_sum"] or 0
            unread += waiting
        accounts = frozenset(row["account"] for row in rows)
        posts = sum(row["posts"] for row in rows)
        value = total if counted else None
        return Figure(name, value, posts, counted, unread, accounts, accounts - speaking)


def sums(results: QuerySet[Result], *by: str) -> list[dict[str, Any]]:
    """A row for each account, or each account and `by`."""
    columns: dict[str, Any] = {"posts": Count("*"), "read": Count("read_at")}
    for name in MEASURES:
        columns |= {f"{name}_sum": Sum(name), f"{name}_count": Count(name)}
    return list(results.values(*by, "account").annotate(**columns).order_by())
