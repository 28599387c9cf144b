"""X's media upload."""

from dataclasses import dataclass, field
from typing import Any

from channels.sandbox.files import MP4, file_type
from channels.sandbox.network import Network
from channels.sandbox.records import Account, Picture
from channels.sandbox.wire import Request

from .dialect import Switches, api, enter, invalid

MOST_BYTES = 5 * 1024 * 1024  # of a picture, and of a chunk
LIFE_SECONDS = 86_400


@dataclass
class Upload:
    file: Picture
    began: float
    state: str = "open"
    chunks: dict[int, bytes] = field(default_factory=dict)


class Uploads(dict[str, Upload]):
    pass


@api.route("POST", "/2/media/upload", "upload")
def whole(net: Network, request: Request) -> Any:
    account, data = enter(net, request, "media.write"), _bytes(request)
    mime = file_type(data) or ""
    if request.data.get("media_category") != "tweet_image" or not mime.startswith("image/"):
        raise invalid("media type unrecognized.")
    upload = _begin(net, account, data, mime)
    upload.state = "succeeded"
    return _described(upload)


@api.route("POST", "/2/media/upload/initialize", "upload")
def initialize(net: Network, request: Request) -> Any:
    account, fields = enter(net, request, "media.write"), request.data
    if (fields.get("media_type"), fields.get("media_category")) != (MP4, "tweet_video"):
        raise invalid("media_type does not suit media_category.")
    upload = _begin(net, account, b"", MP4)
    upload.file.size, upload.file.polls_left = fields.get("total_bytes", 0), net.media_ready_after
    return _described(upload)


@api.route("POST", "/2/media/upload/*/append", "upload")
def append(net: Network, request: Request, id: str) -> Any:
    upload = find(net, enter(net, request, "media.write"), id, "open")
    upload.chunks[int(request.data["segment_index"])] = _bytes(request)
    return {"data": {"expires_at": int(upload.began + LIFE_SECONDS) * 1000}}


@api.route("POST", "/2/media/upload/*/finalize", "upload")
def finalize(net: Network, request: Request, id: str) -> Any:
    upload = find(net, enter(net, request, "media.write"), id, "open")
    data = b"".join(upload.chunks.get(index, b"") for index in range(len(upload.chunks)))
    if len(data) != upload.file.size:
        raise invalid("Segments do not add up to provided total file size.")
    upload.file.data, upload.state = data, "in_progress"
    return _progress(net, upload)


@api.route("GET", "/2/media/upload", "upload")
def status(net: Network, request: Request) -> Any:
    account = enter(net, request, "media.write")
    return _progress(net, find(net, account, request.query.get("media_id", "")))


@api.route("POST", "/2/media/metadata", "upload")
def describe(net: Network, request: Request) -> Any:
    upload = find(net, enter(net, request, "media.write"), request.data.get("id", ""))
    if len(alt := request.data.get("metadata", {}).get("alt_text", {}).get("text", "")) > 1000:
        raise invalid("alt_text is too long.")
    upload.file.alt = alt
    return {"data": {"id": upload.file.id}}


def find(net: Network, account: Account, id: str, state: str = "") -> Upload:
    upload = net.state(Uploads).get(id)
    if (
        not upload
        or upload.file.account != account.name
        or state not in ("", upload.state)
        or net.now() - upload.began > LIFE_SECONDS
    ):
        raise invalid("Your media IDs are invalid.")
    return upload


def _bytes(request: Request) -> bytes:
    if not isinstance(part := request.data.get("media"), tuple) or len(part[0]) > MOST_BYTES:
        raise invalid("media is missing or too large.")
    return part[0]


def _begin(net: Network, account: Account, data: bytes, mime: str) -> Upload:
    file = Picture(str(net.next_number(net.now())), account.name, data, mime)
    return net.state(Uploads).setdefault(file.id, Upload(file, net.now()))


def _progress(net: Network, upload: Upload) -> dict[str, Any]:
    if upload.file.polls_left:
        upload.file.polls_left -= 1
    elif upload.state == "in_progress":
        is_video = file_type(upload.file.data) == MP4
        upload.state = net.state(Switches).processed if is_video else "failed"
    return _described(upload, processing_info={"state": upload.state, "check_after_secs": 60})


def _described(upload: Upload, **more: Any) -> dict[str, Any]:
    return {"data": {"id": upload.file.id, "expires_after_secs": LIFE_SECONDS, **more}}
