"""What is sent: the payload that arming freezes, in no network's own format."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from django.core.files import File
from django.core.files.storage import default_storage

from channels.failures import Rejected

_CHUNK_BYTES = 1024 * 1024


@dataclass(frozen=True)
class StoredFile:
    path: str  # in media storage, named by its content, and never rewritten
    mime: str
    size: int
    width: int
    height: int
    alt: str = ""

    @property
    def url(self) -> str:
        return default_storage.url(self.path)

    def read(self, offset: int = 0, length: int = -1) -> bytes:
        with self._opened() as file:
            file.seek(offset)
            return file.read(length)

    def chunks(self, offset: int = 0, length: int = _CHUNK_BYTES) -> Iterator[bytes]:
        """For sending: half a file must not go out as the whole."""
        with self._opened() as file:
            if file.size != self.size:
                raise Rejected("One of its files has changed in the media folder.")
            file.seek(offset)
            yield from iter(lambda: file.read(length), b"")

    @contextmanager
    def _opened(self) -> Iterator[File]:
        try:
            with default_storage.open(self.path) as file:
                yield file
        except OSError:
            raise Rejected("One of its files is missing from the media folder.") from None


@dataclass(frozen=True)
class Picture(StoredFile):
    pass


@dataclass(frozen=True)
class Video(StoredFile):
    seconds: float = 0
    poster: Picture | None = None


@dataclass(frozen=True)
class Card:
    url: str
    title: str
    description: str
    picture: Picture | None = None


@dataclass(frozen=True)
class Entry:
    """One release in a digest."""

    title: str
    summary: str
    url: str

    def __str__(self) -> str:
        return "\n".join(filter(None, [self.title, self.summary, self.url]))


@dataclass(frozen=True)
class Content:
    parts: tuple[str, ...]  # more than one makes a thread; media and card go with the first
    content_warning: str = ""
    language: str = ""
    visibility: str = "public"
    pictures: tuple[Picture, ...] = ()
    card: Card | None = None
    video: Video | None = None
    first_comment: bool = False  # the last part answers the first, and is no part of the thread
    title: str = ""  # a video's title, or an email's subject, on a network that has one
    url: str = ""  # the release's canonical URL, for a network that takes it apart from the text
    entries: tuple[Entry, ...] = ()  # a digest's, which its text ends with

    def with_entries(self, entries: tuple[Entry, ...]) -> Self:
        text = "\n\n".join(filter(None, [self.parts[0].strip(), *map(str, entries)]))
        return replace(self, parts=(text, *self.parts[1:]), entries=entries)

    @property
    def introduction(self) -> str:
        """The text, less its entries."""
        return self.parts[0].removesuffix("\n\n".join(map(str, self.entries))).strip()

    def is_comment(self, part: int) -> bool:
        return self.first_comment and 0 < part == len(self.parts) - 1

    def part_name(self, part: int) -> str:
        """What messages call a part, at the start of a sentence."""
        if self.is_comment(part):
            return "The first comment"
        return f"Part {part + 1}" if len(self.parts) - self.first_comment > 1 else "The text"

    def to_json(self) -> dict[str, Any]:
        return {
            **vars(self),
            "parts": list(self.parts),
            "pictures": [dict(vars(picture)) for picture in self.pictures],
            "card": self.card and asdict(self.card),
            "video": self.video and asdict(self.video),
            "entries": [asdict(entry) for entry in self.entries],
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        if card := data["card"]:
            card = Card(**{**card, "picture": card["picture"] and Picture(**card["picture"])})
        if video := data["video"]:
            video = Video(**{**video, "poster": video["poster"] and Picture(**video["poster"])})
        pictures = tuple(Picture(**picture) for picture in data["pictures"])
        built = {"parts": tuple(data["parts"]), "pictures": pictures, "card": card, "video": video}
        built["entries"] = tuple(Entry(**entry) for entry in data.get("entries", ()))
        return cls(**data | built)
