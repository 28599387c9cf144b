"""The Graph API's errors, parameters, listings and objects."""

import json
import math
import re
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from channels.sandbox.network import Network
from channels.sandbox.records import Account, Post
from channels.sandbox.sign_in import SignInDialect
from channels.sandbox.wire import Refusal, Reply, Request, Unreadable

SIXTY_DAYS = 60 * 86_400
Row = dict[str, Any]


class Switches:
    """For tests, through `net.state(Switches)`."""

    renewal_age: float = 0  # Meta's is a day
    listing_lag: float = 0
    daily_posts = 100_000
    retired = ("v12.0",)


def error(code: int, message: str, subcode: int | None = None, **more: Any) -> Refusal:
    body = {"message": message, "type": "OAuthException", "code": code, "fbtrace_id": "A1b2"}
    return Refusal(400, {"error": body | ({"error_subcode": subcode} if subcode else {}) | more})


def invalid(message: str) -> Refusal:
    return error(100, f"(#100) {message}")


def missing(id: str) -> Refusal:
    return error(100, f"Unsupported request. Object with ID '{id}' does not exist", 33)


def wrong_secret() -> Refusal:
    return error(1, "Error validating client secret.")


def given(request: Request) -> dict[str, Any]:
    return request.query | request.data


def stamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%S+0000")


def chosen(request: Request, row: Row) -> Row:
    """Only the fields that are asked for, and of those only the ones that have a value."""
    names = re.sub(r"\{[^}]*\}|\.\w+\([^)]*\)", "", request.query.get("fields", "id")).split(",")
    if unknown := [name for name in names if name not in row]:
        raise invalid(f"Tried accessing nonexisting field ({unknown[0]})")
    return {name: row[name] for name in ("id", *names) if row[name] not in (None, "")}


def listed(net: Network, request: Request, posts: list[Post], row: Callable[[Post], Row]) -> Row:
    shown_by = net.now() - net.state(Switches).listing_lag
    before = int(request.query.get("after", 2**63))
    left = [p for p in reversed(posts) if p.number < before and p.created_at <= shown_by]
    page = left[: min(int(request.query.get("limit", 25)), net.page_size)]
    body: Row = {"data": [chosen(request, row(post)) for post in page]}
    if page:
        body["paging"] = {"cursors": {"after": str(page[-1].number)}}
        if len(left) > len(page):
            body["paging"]["next"] = f"{net.url}{request.path}?after={page[-1].number}"
    return body


def insights(request: Request, figures: dict[str, int]) -> Row:
    names = request.query.get("metric", "").split(",")
    if not figures.keys() >= set(names):
        raise invalid("The value must be a valid insights metric")
    rows = [{"name": n, "period": "lifetime", "values": [{"value": figures[n]}]} for n in names]
    return {"data": rows}


def movie_seconds(data: bytes) -> float:
    header = data[data.find(b"mvhd") + 4 :][:32]
    scale, length = (header[20:24], header[24:32]) if header[0] else (header[12:16], header[16:20])
    return int.from_bytes(length) / max(1, int.from_bytes(scale))


class Graph(SignInDialect):
    access_seconds = 3600
    throttle_code = 4

    def issue(self, account: Account) -> None:
        self.grant(account, list(self.scopes), SIXTY_DAYS)

    def token(self, request: Request) -> str:
        try:
            return request.token or str(given(request).get("access_token", ""))
        except Unreadable:
            return ""

    def seconds_left(self, account: Account, token: str) -> float:
        """`expire_sessions` has no hold on these: Meta has no short sessions to renew."""
        return account.extra.get("lives", {}).get(token, [math.inf])[0] - time.time()

    def caller(
        self, net: Network, request: Request, version: str, id: str = "me", scope: str = ""
    ) -> Account:
        if version in net.state(Switches).retired:
            raise error(2635, "(#2635) You are calling a deprecated version of the API.")
        if not re.fullmatch(r"v\d+\.\d", version):
            raise error(2500, "Unknown path components")
        account = self.authorize(request, scope)
        if id not in ("me", account.id):
            raise missing(id)
        return account

    def own_post(self, net: Network, account: Account, id: str) -> Post:
        if not (post := net.live.get(id)) or post.account != account.name:
            raise missing(id)
        return post

    def store(self, net: Network, request: Request, post: Post) -> Row:
        if not request.phantom:
            net.save(post)
        return {"id": post.id}

    # Saying no

    def unauthorized(self) -> Refusal:
        return error(190, "Error validating access token: The session has been invalidated.", 460)

    def forbidden(self, scope: str) -> Refusal:
        return error(200, f"(#200) Requires {scope} permission")

    def oauth_refusal(self, error: str) -> Refusal:
        return (
            wrong_secret() if error == "invalid_client" else invalid("Invalid verification code.")
        )

    def rate_limited(self, reset: float) -> Reply:
        # In minutes, so a drill's limit of a second or two is 0.
        use = {"estimated_time_to_regain_access": math.ceil((reset - time.time() - 5) / 60)}
        reply = error(self.throttle_code, "Request limit reached", is_transient=True).reply
        reply.headers["X-Business-Use-Case-Usage"] = json.dumps({"1": [{"call_count": 100} | use]})
        return reply

    def rejected(self) -> Reply:
        return invalid("Invalid parameter").reply

    def unreadable(self, reason: str) -> Reply:
        return invalid(reason).reply
