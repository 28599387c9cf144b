"""The checks that every review runs. Any module may add one."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from campaigns.review.items import Item
from campaigns.review.timelines import Post


@dataclass
class Batch:
    """Every draft that is being reviewed or armed in one call."""

    items: dict[int, Item]  # by the placement's id
    timelines: list[list[Post]]  # for each identity, in order: these, and what is armed or out
    now: datetime


Check = Callable[[Batch], None]
CHECKS: list[Check] = []


def check(function: Check) -> Check:
    """Add a check, which appends to an item's `errors` or calls its `warn`.

    It is called once for a batch of any size: keep its queries fixed and its time near linear.
    """
    CHECKS.append(function)
    return function
