from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from itertools import accumulate

from django.db.models import Count, QuerySet

from publishing.models.results import Result


@dataclass(frozen=True)
class Punctuality:
    posts: int
    median_ms: int
    worst_ms: int
    within_second: int
    within_minute: int


def punctuality(results: QuerySet[Result]) -> Punctuality | None:
    counts = results.filter(late_ms__isnull=False).values_list("late_ms").annotate(Count("late_ms"))
    if not (rows := sorted(counts.order_by())):
        return None
    times = [ms for ms, _ in rows]
    running = [0, *accumulate(count for _, count in rows)]
    posts = running[-1]
    middle = [times[bisect_left(running, nth) - 1] for nth in ((posts + 1) // 2, posts // 2 + 1)]
    within = [running[bisect_right(times, ms)] for ms in (1000, 60_000)]
    return Punctuality(posts, sum(middle) // 2, times[-1], *within)
