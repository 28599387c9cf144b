"""The sandbox's own API: it publishes through a stored draft and reports delivery later."""

import secrets
from typing import Any

from channels.sandbox import callbacks
from channels.sandbox.dialect import Dialect
from channels.sandbox.network import Network
from channels.sandbox.records import COUNTS, Account, Draft, Picture, media
from channels.sandbox.text import graphemes
from channels.sandbox.wire import Refusal, Request, iso

MAX_CHARACTERS = 1000


class Native(Dialect):
    name, title, at_root = "sandbox", "Sandbox", True
    counts = COUNTS


api = Native()


@api.route("GET", "/sandbox/v1/me", "profile")
def me(net: Network, request: Request) -> Any:
    account = api.authorize(request)
    return {
        "id": account.id,
        "name": account.name,
        "url": f"{net.url}/@{account.name}",
        "expires_at": iso(net.token_expires_at) if net.token_expires_at else None,
    }


@api.route("PUT", "/sandbox/v1/callback", "profile")
def register_callback(net: Network, request: Request) -> Any:
    account, url, secret = api.authorize(request), _text(request, "url"), _text(request, "secret")
    try:
        callbacks.check(url, secret)
    except ValueError as error:
        raise Refusal(422, str(error)) from error
    account.callback_url, account.callback_secret = url, secret
    net.save(account)
    return {"url": url}


@api.route("POST", "/sandbox/v1/uploads", "upload")
def begin_upload(net: Network, request: Request) -> Any:
    account, size = api.authorize(request), request.data.get("size")
    mime, alt = _text(request, "mime"), _text(request, "alt")
    limit = net.video_size_limit if mime.startswith("video/") else net.image_size_limit
    if type(size) is not int or not 0 < size <= limit:
        raise Refusal(422, f"size must be from 1 to {limit} bytes")
    if not mime:
        raise Refusal(422, "mime is required")
    picture = Picture(f"upload-{secrets.token_hex(8)}", account.name, b"", mime, alt, size)
    net.save(picture)
    return {"id": picture.id}


@api.route("PUT", "/sandbox/v1/uploads/*", "upload")
def add_chunk(net: Network, request: Request, id: str) -> Any:
    picture = _own(net.uploads, api.authorize(request), id)
    try:
        offset = int(request.query["offset"])
    except (KeyError, ValueError):
        raise Refusal(400, "offset must be a number") from None
    held = len(picture.data)
    if not 0 <= offset <= held or offset + len(request.body) > picture.size:
        raise Refusal(416, f"The upload holds {held} of {picture.size} bytes")
    picture.data += request.body[held - offset :]
    net.save(picture)
    return {"received": offset + len(request.body)}


@api.route("POST", "/sandbox/v1/drafts", "upload")
def create_draft(net: Network, request: Request) -> Any:
    account, text = api.authorize(request), _text(request, "text")
    reply_to, uploads = _text(request, "reply_to") or None, request.data.get("uploads") or []
    if not isinstance(uploads, list):
        raise Refusal(422, "uploads must be a list")
    if not text.strip() and not uploads:
        raise Refusal(422, "The text is blank")
    if graphemes(text) > MAX_CHARACTERS:
        raise Refusal(422, f"The text is longer than {MAX_CHARACTERS} characters")
    if reply_to:
        _own(net.live, account, reply_to, 422)
    for id in uploads:
        picture = _own(net.uploads, account, str(id), 422)
        if len(picture.data) < picture.size:
            raise Refusal(422, f"{id} is incomplete")
        if picture.is_video and len(uploads) > 1:
            raise Refusal(422, "A video must be the only upload")
    draft = Draft(f"draft-{secrets.token_hex(8)}", account.name, text, reply_to, uploads)
    net.save(draft)
    return {"id": draft.id}


@api.route("POST", "/sandbox/v1/drafts/*/publish", "publish")
def publish(net: Network, request: Request, id: str) -> Any:
    account = api.authorize(request)
    draft = _own(net.drafts, account, id)
    if draft.post_id:
        raise Refusal(409, "This draft is already published")
    files = [net.uploads[upload] for upload in draft.uploads]
    post = net.new_post(account, draft.text, reply_to=draft.reply_to, **media(files))
    if not request.phantom:
        draft.post_id = post.id
        net.save(post)
        net.save(draft)
        if account.callback_url and net.auto_callbacks:
            callbacks.Callback(account, post.id, "post.delivered").send_soon(net.stopped)
    return {"id": post.id, "url": post.url}


@api.route("GET", "/sandbox/v1/drafts/*", "read")
def get_draft(net: Network, request: Request, id: str) -> Any:
    draft = _own(net.drafts, api.authorize(request), id)
    if not draft.post_id:
        return {"post": None}
    return {"post": {"id": draft.post_id, "url": net.post_url(draft.account, draft.post_id)}}


@api.route("GET", "/sandbox/v1/posts/*", "read")
def get_post(net: Network, request: Request, id: str) -> Any:
    post = _own(net.live, api.authorize(request), id)
    return {
        "id": post.id,
        "url": post.url,
        "text": post.text,
        "reply_to": post.reply_to,
        "created_at": iso(post.created_at),
        "counts": post.counts,
    }


@api.route("DELETE", "/sandbox/v1/posts/*", "delete")
def delete_post(net: Network, request: Request, id: str) -> Any:
    net.delete_post(_own(net.live, api.authorize(request), id).id)
    return {"id": id}


def _own(records: dict[str, Any], account: Account, id: str, status: int = 404) -> Any:
    if id not in records or records[id].account != account.name:
        raise Refusal(status, f"{id} was not found")
    return records[id]


def _text(request: Request, name: str) -> str:
    value = request.data.get(name)
    if not isinstance(value, str | None):
        raise Refusal(422, f"{name} must be text")
    return value or ""
