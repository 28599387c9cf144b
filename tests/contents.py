"""Content that suits a network, and what to expect of it, from its provider's declarations."""

from dataclasses import dataclass, replace
from functools import cache

import pytest

from channels.providers.types import Recovery, Send
from tests.factories import (
    add_picture,
    add_video,
    arm,
    armed,
    draft,
    image_bytes,
    make_release,
    video_bytes,
)


def case(kind, *more):
    """One provider's case of a test. Three providers are enough to try a second database."""
    marks = () if kind in ("mastodon", "bluesky", "sandbox") else pytest.mark.network
    return pytest.param(kind, *more, marks=marks)


@cache
def noise_bytes():
    return image_bytes((170, 170), noise=True)  # several chunks


@cache
def clip_bytes():
    return video_bytes((128, 96), seconds=4, rate=5, noise=True)  # some take no less


def release_with(media):
    """`media` is "picture", "video" or None."""
    release = make_release()
    if media == "picture":
        add_picture(release, noise_bytes())
    elif media == "video":
        add_video(release, clip_bytes())
    return release


def media_taken(can):
    """What can be a post's only media."""
    kinds = (("picture", can.max_pictures), ("video", can.video))
    return [kind for kind, taken in kinds if taken and kind in (can.requires or [kind])]


@dataclass(frozen=True)
class Shape:
    """The form of a post."""

    media: str | None = None
    later_parts: int = 0
    first_comment: bool = False

    @classmethod
    def plainest(cls, can):
        return cls(next(iter(can.requires), None))

    @classmethod
    def fullest(cls, can):
        return cls(
            next(iter(can.requires or media_taken(can)), None), +can.threads, can.first_comment
        )

    @classmethod
    def random(cls, can, dice, rare=0.05):
        """Mostly the plainest, with each thing that the network takes now and then."""
        shape = cls.plainest(can)
        if dice.random() < 2 * rare and (choices := can.requires or media_taken(can)):
            shape = replace(shape, media=dice.choice(choices))
        return replace(
            shape,
            later_parts=2 * (can.threads and dice.random() < rare),
            first_comment=can.first_comment and dice.random() < rare,
        )

    def copy(self, text):
        """A rendering's fields. Each part reads differently."""
        return {
            "text": text,
            "thread": [f"{text} part {part + 2}" for part in range(self.later_parts)],
            "first_comment": f"{text} comment" if self.first_comment else "",
        }

    def armed(self, account, text="Why the sea is late", **options):
        return armed(account, release=release_with(self.media), **self.copy(text), **options)

    def armed_on(self, accounts, text="Why the sea is late"):
        """The same post on each account, in one sequence."""
        copy = {"release": release_with(self.media), **self.copy(text)}
        first = draft(accounts[0], **copy)
        rest = [draft(account, sequence=first.sequence, **copy) for account in accounts[1:]]
        arm(first, *rest)
        return [first, *rest]


def as_planned(content, posts):
    """Whether a simulator's posts are this content's first parts, linked, with all their media."""
    last = len(content.parts) - 1
    for part, post in enumerate(posts):
        answers_first = post.extra.get("flat_thread") or (content.first_comment and part == last)
        parent = posts[0 if answers_first else part - 1].id if part else None
        ours = [] if part else [file for file in (*content.pictures, content.video) if file]
        theirs = [file for file in (*post.pictures, post.video) if file]
        if part > last or (post.text, post.reply_to) != (content.parts[part], parent):
            return False
        if [file.data for file in theirs] != [file.read() for file in ours]:
            return False
    return True


def can_find(placement):
    """Whether a post whose answer was lost is found without a person."""
    return placement.account.provider().recovery != Recovery.NOTHING


def send_of(placement):
    """Its next part, or its last if all are out."""
    out = tuple(row.post for row in placement.posts.order_by("part"))
    out = out[: len(placement.frozen.parts) - 1]
    key, created_at = placement.key, placement.created_at
    return Send(key, created_at, placement.frozen, out, placement.handles, placement.instant)


def proves_absence(placement):
    """Whether a post that was lost on its way is sent again without a person."""
    return placement.account.provider().proves_absence(send_of(placement))
