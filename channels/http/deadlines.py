import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

# Unlike the monotonic clock, this one counts the time that a machine spent suspended.
_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)


def ticks() -> float:
    return time.clock_gettime(_CLOCK)


@dataclass(frozen=True)
class Limits:
    send_by: float = math.inf
    until: float = math.inf


current_limits = ContextVar("limits", default=Limits())  # noqa: B039


@contextmanager
def limits(*, send_by: float = math.inf, until: float = math.inf) -> Iterator[None]:
    """Calls in this block start writing by `send_by` and are over by `until`, both in `ticks`."""
    token = current_limits.set(Limits(send_by, until))
    try:
        yield
    finally:
        current_limits.reset(token)
