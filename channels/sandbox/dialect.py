"""What a simulator is. The defaults suit a JSON API with a bearer token."""

import hashlib
import math
import secrets
import time
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING
from urllib.parse import quote

from .network import Network
from .records import Account, Post
from .wire import Refusal, Reply, Request, Route, Routes, as_json

if TYPE_CHECKING:
    from .sandbox import Sandbox


class Dialect(Routes):
    """One network's API: its routes, its accounts, and its own way of saying no."""

    name: str  # its provider's `network`
    title: str
    credential = "token"  # what the page calls an account's secret
    counts: tuple[str, ...] = ()  # those that the page lets a person raise
    at_root = False  # otherwise it answers under /<name>, where no other's paths can clash

    def __init__(self) -> None:
        super().__init__("" if self.at_root else f"/{self.name}")

    def kind(self, route: Route, request: Request) -> str:
        """For one path that serves several kinds of call."""
        return route.kind

    # Accounts

    def account_id(self, name: str) -> str:
        # From the name, so that an account made again after a restart is the same identity.
        return str(int.from_bytes(hashlib.sha256(name.encode()).digest()[:7]))

    def issue(self, account: Account) -> None:
        """Give the account new credentials."""
        account.secret = secrets.token_hex(20)
        account.tokens[account.secret] = ["read", "write"]

    def settings(self, net: Network, account: Account) -> dict[str, str]:
        """What its provider asks for."""
        return {"server": net.url + self.prefix, "access_token": account.secret}

    def token(self, request: Request) -> str:
        return request.token

    def identify(self, net: Network, request: Request) -> Account | None:
        """Whose call this is, for faults and records, even if its credentials are revoked."""
        return net.known_as.get(self.token(request))

    def authorize(self, request: Request) -> Account:
        account = request.account
        if not account or account.dialect != self.name or self.token(request) not in account.tokens:
            raise self.unauthorized()
        return account

    # Posts

    def post_path(self, account: Account, post_id: str) -> str:
        return f"/@{account.name}/{quote(post_id, safe='')}"

    def permalink(self, net: Network, post_id: str) -> Reply:
        """For the address that a provider builds as it would on the real network."""
        if not (post := net.live.get(post_id)):
            raise Refusal(404, "There is no such post")
        return Reply(302, headers={"Location": post.url})

    def written_by_hand(self, account: Account, post: Post) -> None:
        """Give a post whatever the network's own app would have, such as an id in its form."""

    # Saying no

    def unauthorized(self) -> Refusal:
        return Refusal(401, "The access token is invalid")

    def rate_limited(self, reset: float) -> Reply:
        wait = str(math.ceil(reset - time.time()))
        return as_json({"error": "Too many requests"}, 429, {"Retry-After": wait})

    def rejected(self) -> Reply:
        return Refusal(422, "Validation failed: This content is not allowed here").reply

    def serving(self, sandbox: "Sandbox") -> AbstractContextManager[object]:
        """Entered for as long as the sandbox runs, for a network that needs more than HTTP."""
        return nullcontext()
