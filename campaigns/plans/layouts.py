"""Other tools' files, and how each of their rows is said in our columns."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

Cells = dict[str, str]
# Takes a column and its remark, for something in this row that cannot be carried over.
Remark = Callable[[str, str], None]

_BETWEEN = re.compile(r"[\n|]|[,;\s]+(?=https?://)", re.IGNORECASE)
_NO = ("", "false", "no", "0", "falso", "falsch", "faux")
_YES = ("true", "yes", "1", "x", "verdadero", "wahr", "vrai")
_PICTURES = range(1, 11)


def is_no(cell: str) -> bool:
    return cell.strip().lower() in _NO


def is_yes(cell: str) -> bool:
    return cell.strip().lower() in _YES


def addresses_split(cell: str) -> list[str]:
    """A comma parts two addresses only before a scheme: some have commas of their own."""
    return [address for part in _BETWEEN.split(cell) if (address := part.strip().rstrip(","))]


@dataclass(frozen=True)
class Layout:
    name: str
    columns: dict[str, str]  # their heading, and the column that it is or feeds
    finish: Callable[[Cells, Remark], None] = lambda cells, remark: None
    networks: dict[str, str] = field(default_factory=dict)  # by the heading that ticks each


def _publer(cells: Cells, remark: Remark) -> None:
    comment, *more = cells.get("first_comment", "").split("||")
    if "first_comment" in cells:
        cells["first_comment"] = comment.strip()
    if any(map(str.strip, more)):
        remark("first_comment", "has more than one comment, and only the first is imported")
    if (media := cells.get("media", "")) and "://" not in media:
        cells["media"] = media.replace(",", "\n")
    if media.strip() and "||" in cells["text"]:
        cells["text"] = cells["text"].partition("||")[0].strip()
        remark("text", "has captions for single pictures after ||, which are not imported")


def _metricool(cells: Cells, remark: Remark) -> None:
    files = [(cells.get(f"media_{n}", "").strip(), cells.get(f"alt_{n}", "")) for n in _PICTURES]
    cells["media"] = "\n".join(address for address, _ in files if address)
    cells["alt_text"] = "||".join(alt for address, alt in files if address)


BUFFER = Layout("Buffer", {"text": "text", "image_url": "media", "posting_time": "when"})
HOOTSUITE = Layout("Hootsuite", {"date": "when", "message": "text", "link": "link"})
PUBLER = Layout(
    "Publer",
    {
        **{name: name for name in ("text", "link", "title", "alt_text", "time")},
        "date": "date",
        "message": "text",
        "media_url": "media",
        "media_urls": "media",
        "comment": "first_comment",
    },
    _publer,
)
METRICOOL = Layout(
    "Metricool",
    {
        **{name: name for name in ("text", "date", "time")},
        **dict.fromkeys(("first_comment_text", "first_comment"), "first_comment"),
        "youtube_video_title": "title",
        **{f"picture_url_{n}": f"media_{n}" for n in _PICTURES},
        **{f"alt_text{of}_{n}": f"alt_{n}" for n in _PICTURES for of in ("_picture", "")},
    },
    _metricool,
    {
        **{n: n for n in ("facebook", "linkedin", "instagram", "youtube", "threads", "bluesky")},
        **dict.fromkeys(("twitter/x", "twitter", "x", "x_(twitter)"), "x"),
        "facebook_page": "facebook",
    },
)


def layout_of(headings: Collection[str]) -> Layout | None:
    """None for our own, whose rows name their release."""
    names = set(headings)
    if names & {"release", "url"}:
        return None
    if names & {"posting_time", "image_url"}:
        return BUFFER
    if {"date", "time"} <= names and names & {"draft", "picture_url_1", *METRICOOL.networks}:
        return METRICOOL
    return PUBLER if "date" in names and names & {"link", "media_url", "media_urls"} else None
