"""A job is begun in one transaction, calls out with none open, and is recorded in another."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Self
from urllib.parse import urlsplit


@lru_cache(maxsize=4096)
def host_of(url: str) -> str:
    return urlsplit(url).netloc


@dataclass(kw_only=True, eq=False)
class Job(ABC):
    host: str
    until: float  # in `http.ticks`
    send_by: float = float("inf")
    result: Any = None
    record_failures: int = 0

    @abstractmethod
    def call(self) -> Any:
        """Runs in a thread, so it must not touch the database. It returns failures, not raises."""

    @classmethod
    @abstractmethod
    def record(cls, jobs: Sequence[Self]) -> None:
        """Store the results. This may be repeated, if a commit went unconfirmed."""


@dataclass
class Room:
    """How many calls a lane has in flight, so that slow servers cannot use up all its threads."""

    per_host: int
    total: int
    _hosts: Counter[str] = field(default_factory=Counter)
    used: int = 0

    def has_space(self, host: str) -> bool:
        # The second half is shared thinly, so that it is there for the servers that do answer.
        limit = self.per_host if self.used < self.total / 2 else 2
        return self.used < self.total and self._hosts[host] < limit

    def take(self, host: str) -> bool:
        if space := self.has_space(host):
            self.occupy(host)
        return space

    def occupy(self, host: str) -> None:
        self._hosts[host] += 1
        self.used += 1

    def free(self, host: str) -> None:
        self._hosts[host] -= 1
        self.used -= 1

    def copy(self) -> "Room":
        return Room(self.per_host, self.total, self._hosts.copy(), self.used)
