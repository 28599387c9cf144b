"""Slack's Web API: one bot and one channel for each account. Errors come with the status 200."""

import html
import json
import math
import re
import secrets
import time
from dataclasses import dataclass, field
from typing import Any

from channels.sandbox.dialect import Dialect
from channels.sandbox.files import file_type
from channels.sandbox.network import Network
from channels.sandbox.records import Account, Picture, Post, media
from channels.sandbox.text import URL
from channels.sandbox.wire import Refusal, Reply, Request, as_json


@dataclass
class Workspace:
    sharing_seconds: float = 0  # how long after its answer a file is seen in the channel
    files: dict[str, dict[str, Any]] = field(default_factory=dict)


def _error(code: str) -> Refusal:
    return Refusal(200, {"ok": False, "error": code})


class Slack(Dialect):
    name, title = "slack", "Slack"
    counts = ("likes", "replies")

    def issue(self, account: Account) -> None:
        account.secret = f"xoxb-{secrets.token_hex(16)}"
        account.tokens[account.secret] = []

    def settings(self, net: Network, account: Account) -> dict[str, str]:
        server = net.url + self.prefix
        return {"server": server, "bot_token": account.secret, "channel_id": f"C{account.id}"}

    def identify(self, net: Network, request: Request) -> Account | None:
        upload = net.uploads.get(request.path.partition("/upload/v1/")[2])
        return net.accounts[upload.account] if upload else super().identify(net, request)

    def written_by_hand(self, account: Account, post: Post) -> None:
        post.id = _ts(post)
        post.extra["by_hand"] = True

    def unauthorized(self) -> Refusal:
        return _error("invalid_auth")

    def rate_limited(self, reset: float) -> Reply:
        wait = str(math.ceil(reset - time.time()))
        return as_json({"ok": False, "error": "ratelimited"}, 429, {"Retry-After": wait})

    def rejected(self) -> Reply:
        return _error("invalid_blocks").reply

    def unreadable(self, reason: str) -> Reply:
        return _error("invalid_json").reply


api = Slack()


def _ts(post: Post) -> str:
    seconds, milliseconds = divmod(post.number >> 16, 1000)
    return f"{seconds}.{milliseconds:03}{post.number & 0xFFFF:03}"


def _member(request: Request, name: str = "channel") -> Account:
    account = api.authorize(request)
    if (request.query | request.data).get(name) != f"C{account.id}":
        raise _error("channel_not_found")
    return account


def _shown(net: Network, account: Account) -> list[Post]:
    return [p for p in net.posts(account.name) if p.extra.get("shared_at", 0) <= net.now()]


def _at(net: Network, account: Account, ts: str | None, error: str) -> Post:
    if not (post := next((post for post in _shown(net, account) if _ts(post) == ts), None)):
        raise _error(error)
    return post


@api.route("GET", "/api/auth.test", "profile")
def auth_test(net: Network, request: Request) -> Any:
    id = api.authorize(request).id
    return {
        "ok": True,
        "url": f"{net.url}/",
        "team_id": "T1",
        "user_id": f"U{id}",
        "bot_id": f"B{id}",
    }


@api.route("GET", "/api/conversations.info", "profile")
def channel_info(net: Network, request: Request) -> Any:
    account = _member(request)
    return {"ok": True, "channel": {"id": f"C{account.id}", "name": account.name}}


@api.route("POST", "/api/chat.postMessage", "publish")
def post_message(net: Network, request: Request) -> Any:
    account, body = _member(request), request.data
    if not (text := body.get("text", "")).strip():
        raise _error("no_text")
    if len(text) > 4000:
        raise _error("msg_too_long")  # the real one would split it
    root = body.get("thread_ts") and _at(net, account, body["thread_ts"], "cannot_reply_to_message")
    seen = _as_seen(text, body.get("mrkdwn", True))
    post = net.new_post(account, seen, reply_to=root.id if root else None)
    post.id = _ts(post)
    pings = "<!" in text or bool(body.get("link_names"))
    post.extra = {"text": text, "pings": pings, "flat_thread": True}
    # It drops a tag that it does not like, and posts all the same.
    if re.fullmatch(r"[\w-]+", body.get("metadata", {}).get("event_type", "")):
        post.extra["metadata"] = body["metadata"]
    if not request.phantom:
        net.save(post)
    return {"ok": True, "channel": body["channel"], "ts": post.id}


def _as_seen(text: str, markup: bool) -> str:
    text = re.sub(r"<[^>]*>", "", text)
    return html.unescape(re.sub(r"([*_~`])(\S.*?)\1", r"\2", text) if markup else text)


@api.route("GET", "/api/files.getUploadURLExternal", "upload")
def begin_upload(net: Network, request: Request) -> Any:
    account, query = api.authorize(request), request.query
    if not query.get("filename") or not query.get("length", "").isdecimal():
        raise _error("invalid_arguments")
    if len(alt := query.get("alt_txt", "")) > 1000:
        raise _error("alt_txt_too_large")
    id = f"F{secrets.token_hex(5).upper()}"
    net.save(Picture(id, account.name, b"", "", alt, int(query["length"])))
    net.state(Workspace).files[id] = {"name": query["filename"], "created": int(net.now())}
    return {"ok": True, "file_id": id, "upload_url": f"https://files.slack.com/upload/v1/{id}"}


@api.route("POST", "/upload/v1/*", "upload")
def upload(net: Network, request: Request, id: str) -> Reply:
    if not (file := net.uploads.get(id)) or len(request.body) != file.size:
        return Reply(400, b"Bad upload")
    file.data, file.mime = request.body, file_type(request.body) or ""
    net.save(file)
    return Reply(200, f"OK - {file.size}".encode())


@api.route("POST", "/api/files.completeUploadExternal", "publish")
def share(net: Network, request: Request) -> Any:
    account, body = _member(request, "channel_id"), request.data
    found = [net.uploads.get(file["id"]) for file in body["files"]]
    files = [f for f in found if f and f.data and f.account == account.name and not f.attached]
    if not files or len(files) < len(found):
        raise _error("file_not_found")
    if "initial_comment" in body:
        text = _as_seen(body["initial_comment"], markup=True)
    else:
        sections = [s for block in json.loads(body.get("blocks", "[]")) for s in block["elements"]]
        pieces = [piece for section in sections for piece in section["elements"]]
        if any(not (piece.get("text") or piece.get("url")) for piece in pieces):
            raise _error("invalid_blocks")
        text = "".join(piece.get("text") or piece["url"] for piece in pieces)
    post = net.new_post(account, text, id=files[0].id, **media(files))
    post.extra["shared_at"] = net.now() + net.state(Workspace).sharing_seconds
    for file in files:
        file.attached = True
        net.save(file)
    if not request.phantom:
        net.save(post)
    return {"ok": True, "files": [{"id": file.id} for file in files]}


def _file(net: Network, request: Request) -> Picture:
    account, file = api.authorize(request), net.uploads.get((request.query | request.data)["file"])
    if not file or file.account != account.name:
        raise _error("file_not_found")
    if not file.data or (file.attached and not _holder(net, file)):
        raise _error("file_deleted")
    return file


def _holder(net: Network, file: Picture) -> Post | None:
    return next((p for p in net.posts(file.account) if file in (*p.pictures, p.video)), None)


@api.route("GET", "/api/files.info", "read")
def file_info(net: Network, request: Request) -> Any:
    file, shares = _file(net, request), {}
    account = net.accounts[file.account]
    if (post := _holder(net, file)) and post in _shown(net, account):
        shares = {"public": {f"C{account.id}": [{"ts": _ts(post)}]}}
    known = net.state(Workspace).files.get(file.id, {"created": 0})
    return {"ok": True, "file": {"id": file.id, **known, "shares": shares}}


@api.route("POST", "/api/files.delete", "delete")
def delete_file(net: Network, request: Request) -> Any:
    file = _file(net, request)
    if (post := _holder(net, file)) and post not in _shown(net, net.accounts[file.account]):
        net.delete_post(post.id)
    file.data = b""
    net.save(file)
    return {"ok": True}


@api.route("POST", "/api/chat.delete", "delete")
def delete_message(net: Network, request: Request) -> Any:
    net.delete_post(_at(net, _member(request), request.data.get("ts"), "message_not_found").id)
    return {"ok": True}


@api.route("GET", "/api/conversations.history", "read")
def history(net: Network, request: Request) -> Any:
    posts = [post for post in _shown(net, _member(request)) if not post.reply_to]
    return _page(net, request, posts[::-1])


@api.route("GET", "/api/conversations.replies", "read")
def replies(net: Network, request: Request) -> Any:
    account = _member(request)
    root = _at(net, account, request.query.get("ts"), "thread_not_found")
    return _page(net, request, [root, *(p for p in _shown(net, account) if p.reply_to == root.id)])


def _page(net: Network, request: Request, posts: list[Post]) -> Any:
    query = request.query
    posts = [post for post in posts if post.created_at > float(query.get("oldest", 0))]
    start = int(query.get("cursor", 0))
    end = start + min(int(query.get("limit", 100)), net.page_size)
    tags = query.get("include_all_metadata") in ("true", "1")
    return {
        "ok": True,
        "messages": [_message(net, post, tags) for post in posts[start:end]],
        "response_metadata": {"next_cursor": str(end) if end < len(posts) else ""},
    }


def _message(net: Network, post: Post, tags: bool) -> dict[str, Any]:
    id, text = net.accounts[post.account].id, post.extra.get("text", html.escape(post.text, False))
    message: dict[str, Any] = {"ts": _ts(post), "text": URL.sub(r"<\1>", text), "user": "U1"}
    if not post.extra.get("by_hand"):
        message |= {"user": f"U{id}", "bot_id": f"B{id}"}
    if files := [file.id for file in (*post.pictures, post.video) if file]:
        message["files"] = [{"id": f, **net.state(Workspace).files.get(f, {})} for f in files]
    if tags and "metadata" in post.extra:
        message["metadata"] = post.extra["metadata"]
    if post.counts["likes"]:
        message["reactions"] = [{"name": "+1", "count": post.counts["likes"]}]
    if post.counts["replies"]:
        message["reply_count"] = post.counts["replies"]
    return message
