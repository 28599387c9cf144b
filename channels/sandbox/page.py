"""The timeline that a person watches, and its switches."""

import json
import re
import zlib
from typing import Any

from .browser import guard, render
from .faults import Fault
from .files import file_type
from .network import Network
from .records import Account, Post
from .simulators.bluesky.pds import post_uri
from .threads import threads
from .wire import Refusal, Reply, Request, Route, Routes, iso

NEWEST = 100
READERS = 25
WAITING = {
    Fault.LOSE_REPLY: "The next post will go out, and its reply will be lost.",
    Fault.RATE_LIMIT: "The next post will get a 429, as will any in the minute after.",
}


class Pages(Routes):
    def run(self, net: Network, request: Request, route: Route, arguments: list[str]) -> Reply:
        try:
            guard(request)
        except Refusal as refusal:
            return refusal.reply
        return super().run(net, request, route, arguments)


pages = Pages()


@pages.route("GET", "/")
def home(net: Network, request: Request, status: int = 200, **more: Any) -> Reply:
    return _show(net, request, net.timelines[None][-NEWEST:], status, **more)


@pages.route("GET", "/@*")
def account_page(net: Network, request: Request, name: str) -> Reply:
    if name not in net.accounts:
        return home(net, request, 404, error=f"There is no account named {name}.")
    return _show(net, request, net.timelines[name][-NEWEST:], heading=f"Posts by {name}")


@pages.route("GET", "/@*/*")
def post_page(net: Network, request: Request, name: str, id: str) -> Reply:
    if not (post := net.live.get(id)):
        empty = "This post is not here. It was deleted, or never stored."
        return _show(net, request, [], 404, heading="No such post", empty=empty)
    thread = {post.id: post}
    while (parent := net.live.get(post.reply_to or "")) and parent.id not in thread:
        thread[parent.id] = post = parent
    for later in net.timelines[post.account]:
        if later.reply_to in thread:
            thread[later.id] = later
    posts = sorted(thread.values(), key=lambda part: part.number)
    return _show(net, request, posts, heading=f"A post by {net.live[id].account}", chosen=id)


@pages.route("GET", "/profile/*/post/*")
def bluesky_post_page(net: Network, request: Request, did: str, rkey: str) -> Reply:
    account = net.known_as.get(did)
    return post_page(net, request, did, post_uri(account.id if account else did, rkey))


@pages.route("GET", "/pictures/*")
def picture(net: Network, request: Request, id: str) -> Reply:
    if id not in net.uploads:
        raise Refusal(404, "Not found")
    data = net.uploads[id].data
    # Never the uploader's own type, which could make a page of it.
    headers = {
        "Content-Type": file_type(data) or "application/octet-stream",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "max-age=3600",
    }
    # Players ask for a video in pieces.
    asked = re.fullmatch(r"bytes=(\d{1,12})-(\d{0,12})", request.headers.get("Range", ""))
    if asked and (piece := data[int(asked[1]) : int(asked[2] or len(data)) + 1]):
        last = int(asked[1]) + len(piece) - 1
        return Reply(
            206, piece, headers | {"Content-Range": f"bytes {asked[1]}-{last}/{len(data)}"}
        )
    return Reply(200, data, headers)


@pages.route("POST", "/react/*")
def react(net: Network, request: Request, count: str) -> Reply:
    post = net.live.get(str(request.data.get("id")))
    if not post or count not in net.dialects[post.dialect].counts:
        return home(net, request, 404, error="That post is not here, or has no such count.")
    # For each reader who reacts, others have only looked.
    more = {count: 1} | {"views": READERS}
    net.set_counts(post.id, **{name: post.counts[name] + more[name] for name in more})
    return Reply(303, headers={"Location": f"/#post-{post.number}"})


@pages.route("POST", "/control/*")
def control(net: Network, request: Request, action: str) -> Reply:
    name, id = str(request.data.get("name", "")).strip(), str(request.data.get("id", ""))
    try:
        if action == "add":
            net.add_account(str(request.data.get("dialect", "")), name)
        elif action != "delete":
            _switch(net, name, action)
        elif id in net.live:
            net.delete_post(id)
    except ValueError as error:
        return home(net, request, 400, error=str(error))
    return Reply(303, headers={"Location": f"/#account-{name}" if name in net.accounts else "/"})


def _switch(net: Network, name: str, action: str) -> None:
    if name not in net.accounts:
        raise ValueError(f"There is no account named {name}.")
    match action:
        case "lose":
            net.fail(Fault.LOSE_REPLY, account=name)
        case "limit":
            net.fail(Fault.RATE_LIMIT, account=name, seconds=60)
        case "heal":
            net.heal(name)
        case "revoke":
            net.revoke(name)
        case "issue":
            net.add_account(net.accounts[name].dialect, name)
        case _:
            raise ValueError(f"There is no switch named {action}.")


def _show(
    net: Network, request: Request, posts: list[Post], status: int = 200, **more: Any
) -> Reply:
    accounts = [_account(net, account) for account in net.accounts.values()]
    version = f"{net.version}-{zlib.crc32(repr(accounts).encode())}"
    if request.query.get("unless") == version:
        return Reply(204)
    values = {
        "version": version,
        "path": request.path if request.method == "GET" else "/",
        "threads": threads(net, posts),
        "total": len(net.live),
        "shown": len(posts),
        "accounts": accounts,
        "dialects": [(api.name, api.title) for api in net.dialects.values()],
    }
    return render("timeline.html", values | more, status)


def _account(net: Network, account: Account) -> dict[str, Any]:
    waiting = net.waiting_faults(account.name)
    reset = net.limited_until(account.name, "publish")
    api = net.dialects[account.dialect]
    settings = api.settings(net, account)
    return {
        "name": account.name,
        "dialect": account.dialect,
        "network": api.title,
        "credential": api.credential,
        "revoked": not account.secret,
        "waiting": [WAITING.get(fault, f"Next fault: {fault}.") for fault in waiting],
        "limited_until": iso(reset) if reset else "",
        "settings": [(key.replace("_", " ").capitalize(), v) for key, v in settings.items()],
        "json": json.dumps(settings),
    }
