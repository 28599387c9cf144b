"""Telegram's Bot API: one bot and one channel for each account."""

import json
import math
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from channels.sandbox.dialect import Dialect
from channels.sandbox.files import MP4, file_type
from channels.sandbox.network import Network
from channels.sandbox.records import Account, Picture, Post, media
from channels.sandbox.wire import Refusal, Reply, Request

View = Callable[[Network, Request, Account], Any]


@dataclass
class Switches:
    bot_status: str = "administrator"


def _error(status: int, words: str, **more: Any) -> Refusal:
    return Refusal(status, {"ok": False, "error_code": status, "description": words, **more})


def _bad(words: str) -> Refusal:
    return _error(400, f"Bad Request: {words}")


class Telegram(Dialect):
    name, title = "telegram", "Telegram"

    def account_id(self, name: str) -> str:
        return f"-100{super().account_id(name)[:10]}"

    def issue(self, account: Account) -> None:
        account.secret = f"{account.id[4:]}:{secrets.token_urlsafe(26)}"
        account.tokens[account.secret] = []

    def settings(self, net: Network, account: Account) -> dict[str, str]:
        server = net.url + self.prefix
        return {"server": server, "bot_token": account.secret, "chat_id": f"@{account.name}"}

    def token(self, request: Request) -> str:
        return request.path.removeprefix(f"{self.prefix}/bot").partition("/")[0]

    def unauthorized(self) -> Refusal:
        return _error(401, "Unauthorized")

    def rate_limited(self, reset: float) -> Reply:
        wait = math.ceil(reset - time.time())
        words = f"Too Many Requests: retry after {wait}"
        return _error(429, words, parameters={"retry_after": wait}).reply

    def rejected(self) -> Reply:
        return _bad("ENTITIES_TOO_LONG").reply

    def unreadable(self, reason: str) -> Reply:
        return _bad(reason).reply


api = Telegram()


def method(name: str, kind: str) -> Callable[[View], View]:
    def register(view: View) -> View:
        @api.route("POST", f"/bot*/{name}", kind)
        def call(net: Network, request: Request, token: str) -> Any:
            account = api.authorize(request)
            chat = str(request.data.get("chat_id"))
            if name != "getMe" and chat not in (account.id, f"@{account.name}"):
                raise _bad("chat not found")
            if kind == "publish" and net.state(Switches).bot_status != "administrator":
                raise _error(403, "Forbidden: bot is not a member of the channel chat")
            return {"ok": True, "result": view(net, request, account)}

        return view

    return register


@method("getMe", "profile")
def get_me(net: Network, request: Request, account: Account) -> Any:
    return {"id": int(account.id[4:]), "is_bot": True, "username": f"{account.name}_bot"}


@method("getChat", "profile")
def get_chat(net: Network, request: Request, account: Account) -> Any:
    return {"id": int(account.id), "type": "channel", "username": account.name}


@method("getChatMember", "profile")
def get_chat_member(net: Network, request: Request, account: Account) -> Any:
    status = net.state(Switches).bot_status
    return {"status": status, **({"can_post_messages": True} if status == "administrator" else {})}


@method("sendMessage", "publish")
def send_message(net: Network, request: Request, account: Account) -> Any:
    if not (text := _text(request.data, "text", 4096, "message")):
        raise _bad("message text is empty")
    return _publish(net, request, account, text, [])[0]


@method("sendPhoto", "publish")
@method("sendVideo", "publish")
def send_file(net: Network, request: Request, account: Account) -> Any:
    kind = request.path.rpartition("/send")[2].lower()
    caption = _text(request.data, "caption", 1024, "message caption")
    return _publish(net, request, account, caption, [_file(request, account, kind, kind)])[0]


@method("sendMediaGroup", "publish")
def send_album(net: Network, request: Request, account: Account) -> Any:
    items = json.loads(request.data.get("media", "[]"))
    if not 2 <= len(items) <= 10:
        raise _bad("an album takes 2 to 10 items")
    files = [
        _file(request, account, i["type"], i["media"].removeprefix("attach://")) for i in items
    ]
    captions = "".join(_text(item, "caption", 1024, "message caption") for item in items)
    return _publish(net, request, account, captions, files)


@method("deleteMessage", "delete")
def delete_message(net: Network, request: Request, account: Account) -> Any:
    number = request.data.get("message_id")
    post = next((p for p in net.posts(account.name) if number in _numbers(p)), None)
    if not post:
        raise _bad("message to delete not found")
    if net.now() - post.created_at > 48 * 3600:
        raise _bad("message can't be deleted")
    post.extra["messages"] = [other for other in _numbers(post) if other != number]
    if post.extra["messages"]:
        net.save(post)
    else:
        net.delete_post(post.id)
    return True


def _numbers(post: Post) -> list[int]:
    """An album is one post here, and one message for each of its files."""
    return post.extra.get("messages", [post.number])


def _text(fields: dict[str, Any], name: str, limit: int, what: str) -> str:
    if "parse_mode" in fields:
        raise _bad("can't parse entities")  # the real one would turn the text into markup
    text = str(fields.get(name, "")).strip()
    if len(text.encode("utf-16-le")) > 2 * limit:
        raise _bad(f"{what} is too long")
    return text


def _file(request: Request, account: Account, kind: str, field: str) -> Picture:
    if not isinstance(part := request.data.get(field), tuple):
        raise _bad(f"there is no {kind} in the request")
    mime = file_type(part[0])
    if not mime or (mime == MP4) != (kind == "video"):
        raise _bad("IMAGE_PROCESS_FAILED")
    if len(part[0]) > (50 if kind == "video" else 10) * 1024 * 1024:
        raise _error(413, "Request Entity Too Large")
    return Picture(secrets.token_hex(8), account.name, part[0], mime)


def _publish(
    net: Network, request: Request, account: Account, text: str, files: list[Picture]
) -> list[dict[str, Any]]:
    parent = None
    if asked := request.data.get("reply_parameters"):
        parent = net.live.get(str(asked["message_id"]))
        if not parent or parent.account != account.name:
            raise _bad("message to be replied not found")
    post = net.new_post(account, text, reply_to=parent.id if parent else None, **media(files))
    post.extra["messages"] = [post.number, *(net.next_number(net.now()) for _ in files[1:])]
    if not request.phantom:
        for file in files:
            net.save(file)
        net.save(post)
    chat = get_chat(net, request, account)
    return [{"message_id": n, "chat": chat, "date": int(post.created_at)} for n in _numbers(post)]
