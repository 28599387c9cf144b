"""The checks that compare a placement with the others on its remote identity."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from datetime import timedelta

from campaigns.review.checks import Batch, check
from campaigns.review.items import Item
from campaigns.review.likeness import Reading, alike, reading
from campaigns.review.timelines import REACH, Post

TOO_CLOSE = timedelta(minutes=15)
LINK_REACH = timedelta(days=7)
REPRISE_GAP = timedelta(hours=20)  # the next day's, whatever the clocks do


class _Nearest(dict[Post, Post]):
    """For each post, the nearest of those offered that are within reach."""

    def __init__(self, reach: timedelta) -> None:
        self.reach = reach

    def offer(self, post: Post, other: Post) -> None:
        gap, best = abs(post.instant - other.instant), self.get(post)
        if gap <= self.reach and (
            not best or (gap, other.pk) < (abs(post.instant - best.instant), best.pk)
        ):
            self[post] = other

    def among(self, posts: list[Post], side: Callable[[Post], Hashable] = id) -> None:
        """Offer each the posts before and after it, passing over those on its own side."""
        for run in (posts, posts[::-1]) if len(posts) > 1 else ():
            last, other = run[0], None
            for post in run[1:]:
                if side(post) != side(last):
                    other = last
                if other:
                    self.offer(post, other)
                last = post


def _plan(post: Post) -> tuple[int, int]:
    """Shared by the planned steps of one sequence."""
    return post.sequence_id, post.account.pk


@check
def _repeats(batch: Batch) -> None:
    for timeline in batch.timelines:
        by_reading: dict[Reading, list[Post]] = defaultdict(list)
        by_link = defaultdict(list)
        wanted = set()
        for post in timeline:
            read, links = reading(post.payload)
            by_reading[read].append(post)
            for link in links:
                by_link[link].append(post)
            if post.pk in batch.items:
                wanted.add(read)

        same, twice, like = _Nearest(REACH), _Nearest(REACH), _Nearest(REACH)
        linked, close = _Nearest(LINK_REACH), _Nearest(TOO_CLOSE - timedelta.resolution)
        for read in wanted:
            same.among(by_reading[read])
            twice.among(by_reading[read], _plan)
        for this, that in alike(list(by_reading), wanted):
            for post, other in _across(by_reading[this], by_reading[that]):
                like.offer(post, other)
        for posts in by_link.values():
            linked.among(posts, _plan)
        close.among(timeline)

        for post in timeline:
            if item := batch.items.get(post.pk):
                twin = same.get(post)
                if twin and abs(twin.instant - post.instant) >= REPRISE_GAP:
                    twin = twice.get(post, twin)
                _warn(item, twin, like.get(post), linked.get(post), close.get(post))


def _across(these: list[Post], those: list[Post]) -> Iterator[tuple[Post, Post]]:
    if len(these) == len(those) == 1:
        yield from ((these[0], those[0]), (those[0], these[0]))
    else:
        nearest, ours = _Nearest(REACH), set(these)
        nearest.among(sorted(these + those, key=lambda p: (p.instant, p.pk)), ours.__contains__)
        yield from nearest.items()


def _warn(
    item: Item, twin: Post | None, like: Post | None, linked: Post | None, close: Post | None
) -> None:
    """Of the ways in which it repeats, only the worst."""
    post = item.post
    if twin and (_plan(twin) != _plan(post) or abs(twin.instant - post.instant) < REPRISE_GAP):
        text = "Duplicate: this account would post the same words twice. They are also in "
        text += f"{_name(twin, post)}."
        item.warn("Duplicate post", text, grave=True, other=twin.pk)
    elif twin:
        item.warn("The same words", f"The same words as {_name(twin, post)}.", other=twin.pk)
    elif like:
        text = f"Nearly the same words as {_name(like, post)}."
        item.warn("Nearly the same words", text, other=like.pk)
    elif linked:
        item.warn("The same link", f"The same link as {_name(linked, post)}.", other=linked.pk)
    if close and close is not twin:
        item.warn("Too close together", f"Too close to {_name(close, post)}.", other=close.pk)


def _name(other: Post, post: Post) -> str:
    own = other.sequence_id == post.sequence_id
    name = f"“{other.release if own else other.sequence}” ({other.occurrence})"
    if other.account.pk != post.account.pk:
        name += f" on {other.account}, which is this same account"
    return f"{name}, {gap_words(other.instant - post.instant)}"


def gap_words(gap: timedelta) -> str:
    if not (minutes := int(abs(gap).total_seconds() // 60)):
        return "within a minute" if gap else "at the same time"
    if minutes < 120:
        count, unit = minutes, "minute"
    elif minutes < 48 * 60:
        count, unit = round(minutes / 60), "hour"
    else:
        count, unit = round(minutes / (24 * 60)), "day"
    return f"{count} {unit}{'s' if count > 1 else ''} {'later' if gap > timedelta() else 'earlier'}"
