"""What a post, or a search for one, proves about a placement."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db.models import Q

from campaigns.models import Placement, RemotePost
from campaigns.states import Event, State
from channels.models import Account
from channels.providers.base import Provider
from channels.providers.types import Post, Recovery, Sighting
from publishing.batch import Batch

NAMELESS = Post("")
_ID_UNKNOWN = (
    "Published, id unknown: the network says that it is out, but not which post it is. "
    "Onceward cannot link to it, count it or delete it."
)


def _same_identity(placement: Placement) -> Q:
    return Q(account__in=Account.objects.filter(identity=placement.identity))


def owned_ids(placement: Placement, since: datetime) -> frozenset[str]:
    """Posts that a search need not examine. Its finds are checked again when they are recorded."""
    recent = RemotePost.objects.filter(
        _same_identity(placement), at__gte=since - timedelta(hours=1)
    )
    return frozenset(recent.values_list("remote_id", flat=True))


def has_rival(placement: Placement, provider: Provider) -> bool:
    """Whether a post that reads the same could be another placement's, whose id is not known."""
    others = Placement.objects.filter(_same_identity(placement)).exclude(pk=placement.pk)
    unanswered = Q(state=State.SENDING) | Q(state=State.UNKNOWN, unanswered_since__isnull=False)
    vouched_for = RemotePost.objects.filter(
        _same_identity(placement), remote_id="", at__gte=placement.since - timedelta(hours=1)
    ).exclude(placement=placement)

    def words(row: Placement) -> str:
        return provider.likeness(f"{row.frozen.content_warning} {row.frozen.parts[0]}")

    rivals = [*others.filter(unanswered, parts_out=0), *(post.placement for post in vouched_for)]
    return any(words(rival) == words(placement) for rival in rivals)


@dataclass(frozen=True)
class Verdict:
    """A post that is ours, a doubt for a person, or neither: nothing was found."""

    post: Post | None = None
    doubt: str = ""
    candidates: tuple[Post, ...] = ()

    @property
    def data(self) -> dict[str, Any]:
        return {"candidates": [post.url or post.id for post in self.candidates]}


def judge(batch: Batch, placement: Placement, provider: Provider, sighting: Sighting) -> Verdict:
    batch.learn_owners([*sighting.matches, *sighting.doubtful])
    matches = tuple(post for post in sighting.matches if not batch.owner(placement, post))
    doubtful = tuple(post for post in sighting.doubtful if not batch.owner(placement, post))
    # A key or a handle names one placement, and so does the parent of a reply.
    by_listing = provider.recovery == Recovery.STORED_HANDLE and not placement.unanswered_since
    by_words = by_listing or sighting.is_out or provider.recovery == Recovery.SEARCH
    if len(matches) == 1 and not (
        by_words and not placement.parts_out and has_rival(placement, provider)
    ):
        return Verdict(post=matches[0])
    if sighting.is_out:
        return Verdict(post=NAMELESS)
    if len(matches) > 1:
        return _doubt(f"{len(matches)} posts on the account match it", matches)
    if matches:
        return _doubt("A post matches, but could be another placement's", matches)
    if doubtful:
        return _doubt("A post on the account may be this one, edited or rewritten", doubtful)
    return Verdict()


def _doubt(words: str, posts: tuple[Post, ...]) -> Verdict:
    links = " ".join(post.url or post.id for post in posts[:3])
    return Verdict(doubt=f"{words}, so a person has to decide: {links}", candidates=posts)


def part_published(
    batch: Batch, placement: Placement, post: Post, how: str = "", attempt: UUID | None = None
) -> None:
    """The part in hand is on the network. Go on to the next, or finish."""
    changes, part = batch.changes, placement.parts_out
    how = _ID_UNKNOWN if post is NAMELESS else how
    batch.add_post(placement, post)
    changes.set(
        placement,
        parts_out=part + 1,
        handles={},
        retries=0,
        unanswered_since=None,
        refreshed_at=None,
    )
    if not part:
        changes.set(placement, remote_id=post.id, remote_url=post.url)
    entry: dict[str, Any] = {"attempt": attempt, "data": {"part": part, **vars(post)}}
    if part + 1 >= len(placement.frozen.parts):
        entry |= {"published_at": batch.now, "check_at": batch.now}
        changes.move(placement, State.PUBLISHED, Event.PUBLISHED, how, **entry)
        if post is NAMELESS:
            changes.set(placement, reason=how)
    elif placement.state in (State.SENDING, State.UNKNOWN):
        changes.move(placement, State.QUEUED, Event.PART_PUBLISHED, how, **entry)
    else:
        changes.note(placement, Event.PART_PUBLISHED, how, **entry)


def copy_found(batch: Batch, placement: Placement, post: Post, attempt: UUID | None = None) -> None:
    """Report a duplicate, once."""
    if not placement.ledger.filter(event=Event.COPY_FOUND, data__id=post.id).exists():
        reason = f"The network has a second copy: {post.url or post.id}"
        batch.changes.note(placement, Event.COPY_FOUND, reason, attempt=attempt, data=vars(post))
        batch.changes.set(placement, reason=reason)
