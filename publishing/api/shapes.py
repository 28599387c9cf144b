"""What requests and replies are made of."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any, Self

from django.utils.text import normalize_newlines
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema

from campaigns.clocks import When, when_resolve
from channels.content import Content
from channels.errors import FieldRefused

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_LOCAL = r"[0-9]{4}-[0-9]{2}-[0-9]{2}[Tt ][0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]{1,9})?)?"


def _text(value: str) -> str:
    if _NOT_TEXT.search(value):
        raise ValueError("This has a null character or half a surrogate pair, so it is not text.")
    return normalize_newlines(value)


def _line(value: str) -> str:
    if "\n" in (line := _text(value).strip()):
        raise ValueError("This must be one line.")
    if value and not line:
        raise ValueError("This has nothing but spaces.")
    return line


def _moment(pattern: str, advice: str) -> BeforeValidator:
    def parse(value: Any) -> datetime:
        if isinstance(value, datetime):  # a query's values are checked twice
            return value
        if isinstance(value, str) and re.fullmatch(pattern, value):
            if not 1970 <= int(value[:4]) <= 2200:
                raise ValueError("The year must be from 1970 to 2200.")
            with suppress(ValueError):
                return datetime.fromisoformat(value.upper())
        raise ValueError(advice)

    return BeforeValidator(parse)


def length(most: int, least: int = 0) -> Any:
    """For `Annotated[str, ...]`."""
    return Field(min_length=least or None, max_length=most)


IS_TEXT, IS_LINE = AfterValidator(_text), AfterValidator(_line)
Id = Annotated[int, Field(ge=1, le=2**53 - 1)]
Fingerprint = Annotated[str, length(100), IS_LINE]
Instant = Annotated[
    datetime,
    _moment(
        _LOCAL + r"([Zz]|[+-][0-9]{2}:[0-9]{2})",
        "Give an instant with its offset, such as 2027-03-02T08:00:00Z.",
    ),
]
Local = Annotated[
    datetime,
    _moment(_LOCAL, "Give a date and a time with no offset, such as 2027-03-02T09:00."),
    WithJsonSchema({"type": "string", "pattern": f"^{_LOCAL}$"}),
]


class In(BaseModel):
    """A misspelt field is refused, not dropped."""

    model_config = ConfigDict(extra="forbid", strict=True)


class Out(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    def location(self) -> str:
        """Its address within the API, if it has one."""
        return ""

    def canonical(self) -> str:
        return ""


class TimeIn(In):
    """An instant or a local time, or both if they agree. Always with the zone."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"local": "2099-03-02T09:00", "zone": "Europe/Berlin"}]}
    )

    zone: Annotated[str, length(64), IS_LINE] = Field(description="An IANA name.")
    local: Local | None = None
    instant: Instant | None = None
    second: bool | None = Field(None, description="The later of a local time that occurs twice.")

    def resolve(self) -> When:
        if not self.instant:
            if not self.local:
                raise FieldRefused("time", "Give `local` or `instant`, with the zone.")
            return when_resolve(self.local, self.zone, second=bool(self.second))
        when = when_resolve(self.instant, self.zone)
        # An offset other than UTC's states a local time too.
        if self.instant.utcoffset() and self.instant.replace(tzinfo=None) != when.local:
            raise FieldRefused("time.instant", f"Its offset is not the zone's: it is {when}.")
        second = when.second if self.second is None else self.second
        meant = when_resolve(self.local or when.local, self.zone, second=second)
        if meant.instant != self.instant.astimezone(UTC):
            raise FieldRefused("time.instant", f"It contradicts the local time: it is {when}.")
        return meant


class Time(Out):
    local: str
    zone: str
    instant: datetime
    second: bool

    @classmethod
    def of(cls, when: When) -> Self:
        local = when.local.isoformat()
        return cls(local=local, zone=when.zone, instant=when.instant, second=when.second)


class Attached(Out):
    mime: str
    width: int
    height: int
    alt: str


class Card(Out):
    url: str
    title: str
    description: str
    picture: Attached | None


class Post(Out):
    """Exactly what is sent."""

    parts: list[str]
    first_comment: bool = Field(description="Whether the last part is a first comment.")
    title: str
    url: str
    content_warning: str
    language: str
    visibility: str
    pictures: list[Attached]
    video: Attached | None
    card: Card | None

    @classmethod
    def of(cls, content: Content) -> Self:
        return cls.model_validate(content)
