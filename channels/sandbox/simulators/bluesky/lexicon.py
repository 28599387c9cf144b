"""What a Bluesky post record must look like."""

import re
from datetime import datetime
from typing import Any

from channels.sandbox.text import graphemes
from channels.sandbox.wire import Refusal

POST = "app.bsky.feed.post"
IMAGES, CARD = "app.bsky.embed.images", "app.bsky.embed.external"
VIDEO = "app.bsky.embed.video"
LINK = "app.bsky.richtext.facet#link"
TID = re.compile(r"[2-7a-j][2-7a-z]{12}")
DATETIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")
URI = re.compile(r"\w+:(//)?[^\s/]\S*")
DID = re.compile(r"did:[a-z]+:[\w.:%-]+")
AT_URI = re.compile(rf"at://{DID.pattern}/[\w.]+/[\w.:~-]+")
CID = re.compile(r"b[a-z2-7]{58}")
LANGUAGE = re.compile(r"[a-z]{2,3}(-[A-Za-z0-9]{1,8})*")


def checked_post(value: Any) -> dict[str, Any]:
    record: dict[str, Any] = {"$type": POST, **_object(value, "record")}
    _require(record["$type"] == POST, "$type", f"must be {POST}")
    text = _text(record.get("text"), "text", 300, 3000)
    created_at = _string(record.get("createdAt"), "createdAt", DATETIME)
    try:
        datetime.fromisoformat(created_at)
    except ValueError:
        _require(False, "createdAt", "must be a valid datetime")
    for language in _array(record.get("langs", []), "langs", 3):
        _string(language, "langs", LANGUAGE)
    for facet in _array(record.get("facets", []), "facets"):
        _facet(_object(facet, "facets"), text.encode())
    if "reply" in record:
        for name in "root", "parent":
            reference = _object(_object(record["reply"], "reply").get(name), f"reply/{name}")
            _string(reference.get("uri"), f"reply/{name}/uri", AT_URI)
            _string(reference.get("cid"), f"reply/{name}/cid", CID)
    if "embed" in record:
        _embed(_object(record["embed"], "embed"))
    return record


def _facet(facet: dict[str, Any], text: bytes) -> None:
    index = _object(facet.get("index"), "facets/index")
    start, end = index.get("byteStart"), index.get("byteEnd")
    # A real PDS lets a bad range through, and the post then shows a broken link.
    _require(
        type(start) is int
        and type(end) is int
        and 0 <= start < end <= len(text)
        and all(at == len(text) or text[at] & 0xC0 != 0x80 for at in (start, end)),
        "facets/index",
        "must cover whole characters of the text, in UTF-8 bytes",
    )
    for feature in _array(facet.get("features"), "facets/features"):
        kind = _object(feature, "facets/features").get("$type")
        if kind == LINK:
            _string(feature.get("uri"), "facets/features/uri", URI)
        elif kind == "app.bsky.richtext.facet#mention":
            _string(feature.get("did"), "facets/features/did", DID)
        else:
            _require(kind == "app.bsky.richtext.facet#tag", "facets/features", "has no known $type")
            _text(feature.get("tag"), "facets/features/tag", 64, 640)


def _embed(embed: dict[str, Any]) -> None:
    if embed.get("$type") == IMAGES:
        for image in _array(embed.get("images"), "embed/images", 4):
            _blob(_object(image, "embed/images").get("image"), "embed/images/image", 2_000_000)
            _string(image.get("alt"), "embed/images/alt")
            _aspect_ratio(image, "embed/images/aspectRatio")
        return
    if embed.get("$type") == VIDEO:
        _blob(embed.get("video"), "embed/video", 300_000_000, "video/mp4")
        _text(embed.get("alt", ""), "embed/alt", 1000, 10_000)
        _aspect_ratio(embed, "embed/aspectRatio")
        return
    _require(embed.get("$type") == CARD, "embed", f"must be {IMAGES}, {VIDEO} or {CARD}")
    card = _object(embed.get("external"), "embed/external")
    _string(card.get("uri"), "embed/external/uri", URI)
    _string(card.get("title"), "embed/external/title")
    _string(card.get("description"), "embed/external/description")
    if "thumb" in card:
        _blob(card["thumb"], "embed/external/thumb", 1_000_000)


def _aspect_ratio(holder: dict[str, Any], path: str) -> None:
    if "aspectRatio" in holder:
        sides = [_object(holder["aspectRatio"], path).get(name) for name in ("width", "height")]
        whole = all(type(side) is int and side > 0 for side in sides)
        _require(whole, path, "must have a whole width and height")


def _blob(blob: Any, path: str, limit: int, mime: str = "image/") -> None:
    _require(_object(blob, path).get("$type") == "blob", path, "must be a blob")
    _string(_object(blob.get("ref"), f"{path}/ref").get("$link"), f"{path}/ref", CID)
    _require(type(blob.get("size")) is int, f"{path}/size", "must be an integer")
    _require(blob["size"] <= limit, path, f"is too big (maximum {limit} bytes)")
    if not _string(blob.get("mimeType"), f"{path}/mimeType").startswith(mime):
        raise Refusal(400, "InvalidMimeType", f"Record/{path} must be of type {mime}")


def _text(value: Any, path: str, most_graphemes: int, most_bytes: int) -> str:
    text = _string(value, path)
    _require(len(text.encode()) <= most_bytes, path, f"must not be longer than {most_bytes} bytes")
    fits = len(text) <= most_graphemes or graphemes(text) <= most_graphemes
    _require(fits, path, f"must not be longer than {most_graphemes} graphemes")
    return text


def _string(value: Any, path: str, form: re.Pattern[str] | None = None) -> str:
    _require(isinstance(value, str), path, "must be a string")
    _require(not form or bool(form.fullmatch(value)), path, "is not in the right format")
    return value


def _object(value: Any, path: str) -> dict[str, Any]:
    _require(isinstance(value, dict), path, "must be an object")
    return value


def _array(value: Any, path: str, most: int | None = None) -> list[Any]:
    _require(isinstance(value, list), path, "must be an array")
    _require(not most or len(value) <= most, path, f"must not have more than {most} elements")
    return value


def _require(condition: bool, path: str, rule: str) -> None:
    if not condition:
        raise Refusal(400, "InvalidRequest", f"Invalid {POST} record: Record/{path} {rule}")
