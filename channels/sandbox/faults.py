"""Which call goes wrong, and how."""

import random
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any

KINDS = ("publish", "upload", "read", "delete", "login", "refresh", "profile", "oauth")


class Fault(StrEnum):
    LOSE_REPLY = auto()  # do the work, then cut the connection
    HANG_AFTER = auto()  # do the work, never answer
    HANG_BEFORE = auto()  # do nothing, never answer
    RESET = auto()  # do nothing, cut
    ERROR_AFTER = auto()  # do the work, then answer `status` (502)
    ERROR_BEFORE = auto()  # do nothing, answer `status` (502), `body` and `headers`
    GARBLE = auto()  # do the work, then answer 200 with HTML
    DRIP = auto()  # do the work, then answer one byte every `interval` (0.2) seconds
    LATE = auto()  # cut now, do the work `seconds` (1) later
    SLOW = auto()  # wait `seconds` (1), then behave normally
    RATE_LIMIT = auto()  # 429 for `seconds` (60)
    REJECT = auto()  # refuse the content
    PHANTOM = auto()  # answer with a post that is never stored


# The faults after which a careful client still ends with exactly one post.
PASSING = tuple(fault for fault in Fault if fault not in (Fault.REJECT, Fault.PHANTOM))


@dataclass
class Order:
    fault: Fault
    kind: str
    account: str | None
    times: int | None
    options: dict[str, Any]


@dataclass
class Chaos:
    rate: float
    dice: random.Random
    faults: list[Fault]
    kinds: list[str]
    options: dict[str, Any]


class Faults:
    def __init__(self) -> None:
        self.faults_injected = 0
        self._orders: list[Order] = []
        self._chaos: Chaos | None = None
        self._limits: dict[tuple[str | None, str], float] = {}
        self._faults_lock = threading.Lock()

    def fail(
        self,
        fault: Fault,
        kind: str = "publish",
        account: str | None = None,
        times: int | None = 1,
        **options: Any,
    ) -> None:
        """Queues a fault for the next matching calls; with `times=None`, until `heal`."""
        _check([kind], options)
        if times is None or times > 0:
            with self._faults_lock:
                self._orders.append(Order(Fault(fault), kind, account, times, options))

    def random_faults(
        self,
        rate: float,
        seed: int,
        faults: Iterable[Fault] = PASSING,
        kinds: Iterable[str] = ("publish",),
        **options: Any,
    ) -> None:
        """Spoils this share of the calls of those kinds, until `heal`."""
        kinds = list(kinds)
        _check(kinds, options)
        chosen = [Fault(fault) for fault in faults]
        self._chaos = Chaos(rate, random.Random(seed), chosen, kinds, {"seconds": 1} | options)

    def heal(self, account: str | None = None) -> None:
        """Ends queued faults and rate limits: one account's, or all, and random faults too."""
        with self._faults_lock:
            if account is None:
                self._orders, self._limits, self._chaos = [], {}, None
            else:
                self._orders = [order for order in self._orders if order.account != account]
                self._limits = {k: v for k, v in self._limits.items() if k[0] != account}

    def waiting_faults(self, account: str) -> list[Fault]:
        with self._faults_lock:
            return [order.fault for order in self._orders if order.account == account]

    def limited_until(self, account: str | None, kind: str) -> float | None:
        reset = self._limits.get((account, kind), 0)
        return reset if reset > time.time() else None

    def draw_fault(self, kind: str, account: str | None) -> tuple[Fault | None, dict[str, Any]]:
        with self._faults_lock:
            if reset := self.limited_until(account, kind):
                return Fault.RATE_LIMIT, {"reset": reset}
            fault, options = self._next(kind, account)
            if fault:
                self.faults_injected += 1
            if fault is Fault.RATE_LIMIT:
                reset = self._limits[account, kind] = time.time() + options.get("seconds", 60)
                options = {"reset": reset}
            return fault, options

    def _next(self, kind: str, account: str | None) -> tuple[Fault | None, dict[str, Any]]:
        for position, order in enumerate(self._orders):
            if order.kind == kind and order.account in (None, account):
                if order.times is not None:
                    order.times -= 1
                    if not order.times:
                        del self._orders[position]
                return order.fault, order.options
        chaos = self._chaos
        if chaos and kind in chaos.kinds and chaos.dice.random() < chaos.rate:
            return chaos.dice.choice(chaos.faults), chaos.options
        return None, {}


def _check(kinds: list[str], options: dict[str, Any]) -> None:
    # A misspelt fault would never fire, and the test that asked for it would pass.
    if unknown := set(kinds) - set(KINDS):
        raise ValueError(f"Unknown kind of call: {', '.join(sorted(unknown))}.")
    if unknown := set(options) - {"seconds", "interval", "status", "body", "headers"}:
        raise ValueError(f"Unknown option: {', '.join(sorted(unknown))}.")
