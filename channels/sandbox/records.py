"""What the sandbox remembers."""

from dataclasses import dataclass, field
from typing import Any

COUNTS = ("likes", "reposts", "replies", "views")


@dataclass
class Account:
    id: str
    name: str
    dialect: str
    # The access token or app password; empty once revoked.
    secret: str = ""
    # Every bearer token that works, with its scopes.
    tokens: dict[str, list[str]] = field(default_factory=dict)
    # Bluesky access tokens of an earlier generation count as expired.
    generation: int = 0
    callback_url: str = ""
    callback_secret: str = ""
    # Whatever else one network keeps of an account, as JSON.
    extra: dict[str, Any] = field(default_factory=dict)

    @property
    def handle(self) -> str:
        return f"{self.name.lower()}.test"


@dataclass
class Picture:
    """An upload, which may be a video."""

    id: str
    account: str
    data: bytes = field(repr=False)
    mime: str
    alt: str = ""
    # The size promised for a chunked upload.
    size: int = 0
    polls_left: int = 0
    attached: bool = False

    @property
    def is_video(self) -> bool:
        return self.mime.startswith("video/")


@dataclass
class Post:
    account: str
    dialect: str
    text: str
    created_at: float
    id: str = ""
    # Unique, and ordered by time, as Mastodon's ids are.
    number: int = 0
    url: str = ""
    content_warning: str = ""
    sensitive: bool = False
    visibility: str = "public"
    language: str | None = None
    reply_to: str | None = None
    pictures: list[Picture] = field(default_factory=list)
    video: Picture | None = None
    card: dict[str, Any] | None = None
    record: dict[str, Any] | None = None
    key: str | None = None
    edited_at: float | None = None
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(COUNTS, 0))
    # Whatever else one network keeps of a post, as JSON.
    extra: dict[str, Any] = field(default_factory=dict)


def media(files: list[Picture]) -> dict[str, Any]:
    """Uploads, sorted into a post's fields."""
    video = next((file for file in files if file.is_video), None)
    return {"pictures": [file for file in files if not file.is_video], "video": video}


@dataclass
class Draft:
    id: str
    account: str
    text: str
    reply_to: str | None
    uploads: list[str]
    post_id: str | None = None


@dataclass
class Call:
    kind: str
    account: str | None
    path: str
    # What the client was told; None while, or if, it was told nothing.
    status: int | None
    at: float
