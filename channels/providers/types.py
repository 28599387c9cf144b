"""What the engine and a provider say to each other."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal, Self
from uuid import UUID, uuid5

from channels.content import Content, Picture, Video


class Recovery(StrEnum):
    """How a provider finds out what became of an unanswered call."""

    NATIVE_KEY = "native key"
    STORED_HANDLE = "stored handle"
    SEARCH = "search"
    NOTHING = "nothing"


@dataclass(frozen=True)
class VideoLimits:
    max_bytes: int
    max_seconds: float
    max_side: int
    max_pixels: int | None = None  # width times height
    alt_length: int | None = None  # where it differs from a picture's
    with_pictures: bool = False
    min_seconds: float = 0


@dataclass(frozen=True)
class Abilities:
    max_length: int
    max_pictures: int
    picture_bytes: int
    picture_side: int
    alt_length: int
    content_warning: bool = False
    language: bool = False
    visibilities: tuple[str, ...] = ("public",)
    card: Literal["supplied", "fetched", "none"] = "none"  # who makes the link card: we, or they
    video: VideoLimits | None = None
    requires: tuple[Literal["picture", "video"], ...] = ()  # a post must have one of these
    drops_alt: tuple[Literal["picture", "video"], ...] = ()  # it has no alt text for these
    threads: bool = True
    first_comment: bool = True
    title_length: int = 0  # 0 where posts have no title
    canonical: bool = False  # whether it is given `Content.url`
    deletes: bool = False
    counts: tuple[str, ...] = ()  # the members of `Counts` that it exposes
    readings: int | None = None  # how often they are read at most, where reads cost money
    jpeg_only: bool = False
    picture_ratios: tuple[float, float] | None = None  # width to height: the least and the most
    one_shape: bool = False  # it would crop a post's pictures to the shape of the first


@dataclass(frozen=True)
class Setting:
    """One thing that a person gives to connect an account."""

    name: str
    label: str
    help: str = ""
    secret: bool = False
    default: str = ""
    required: bool = True


@dataclass(frozen=True)
class Login:
    """An account as its provider sees it."""

    server: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    secrets: Mapping[str, Any] = field(default_factory=dict, repr=False)
    remote_id: str = ""
    facts: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Session:
    """Secrets that the network issued. They are merged into the stored ones."""

    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    refresh_at: datetime | None = None
    expires_at: datetime | None = None  # when only a person can renew them


@dataclass(frozen=True)
class Profile:
    remote_id: str
    identity: str  # the same for one identity wherever it is reached, and for no other
    name: str
    url: str
    facts: Mapping[str, Any] = field(default_factory=dict)  # such as the server's own limits
    session: Session = field(default_factory=Session)


@dataclass(frozen=True)
class Post:
    """One post on the network."""

    id: str
    url: str = ""
    ref: str = ""  # whatever else a reply to it has to quote


@dataclass(frozen=True)
class Counts:
    """A post's results. None is what the network does not report, which is not 0."""

    likes: int | None = None
    reposts: int | None = None
    replies: int | None = None
    views: int | None = None


@dataclass(frozen=True)
class Progress:
    """A step that published nothing. Its handles are stored before the next one starts."""

    handles: Mapping[str, Any]
    wait: float = 0


@dataclass(frozen=True)
class Send:
    """The next part of a placement to go out."""

    key: UUID
    created_at: datetime
    content: Content
    out: tuple[Post, ...]  # the earlier parts of the thread
    handles: Mapping[str, Any]
    since: datetime  # the earliest that this part can have been published; the same on a replay

    @property
    def part(self) -> int:
        return len(self.out)

    @property
    def text(self) -> str:
        return self.content.parts[self.part]

    @property
    def pictures(self) -> tuple[Picture, ...]:
        return () if self.out else self.content.pictures

    @property
    def video(self) -> Video | None:
        return None if self.out else self.content.video

    @property
    def files(self) -> dict[str, Picture | Video]:
        """This part's media in order, by names that suit a step and its handle."""
        pictures = {f"picture {n}": picture for n, picture in enumerate(self.pictures, 1)}
        return {**pictures, **({"video": self.video} if self.video else {})}

    @property
    def parent(self) -> Post | None:
        """The post that this part answers: the one before, or for a first comment the first."""
        if not self.out:
            return None
        return self.out[0 if self.content.is_comment(self.part) else -1]

    @property
    def part_key(self) -> UUID:
        return uuid5(self.key, str(self.part)) if self.out else self.key


@dataclass(frozen=True)
class Step:
    name: str
    call: Callable[[], "Post | Progress | Sighting"]  # a Sighting if it turns out to be out
    publishes: bool = False
    uploads: bool = False  # the call that publishes carries the files too, and needs their time


@dataclass(frozen=True)
class Sighting:
    """The result of a complete search. One that cannot be completed raises a Failure instead."""

    matches: tuple[Post, ...] = ()
    doubtful: tuple[Post, ...] = ()  # could be ours, but cannot be shown to be
    is_out: bool = False  # the network says that it is published, and only its words say which
    blind: bool = False  # nothing was looked at, but the receiver drops a repeat

    @classmethod
    def of(cls, seen: Mapping[Post, bool | None]) -> Self:
        """From whether each post is this one, which is None where that cannot be told."""
        return cls(
            tuple(post for post, same in seen.items() if same),
            tuple(post for post, same in seen.items() if same is None),
        )

    @property
    def candidates(self) -> tuple[Post, ...]:
        return (*self.matches, *self.doubtful)
