"""OAuth 2 for any simulator: the consent page, the trade of its code, and renewal."""

import base64
import hashlib
import math
import secrets
import time
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import quote, unquote, urlencode

from .browser import guard, render
from .dialect import Dialect
from .network import Network
from .records import Account
from .wire import Refusal, Reply, Request, Route, Unreadable

_RENEWS = "(refresh)"  # among a token's scopes: it is good for nothing else


@dataclass(frozen=True)
class App:
    name: str
    secret: str
    scopes: tuple[str, ...]
    redirect_uris: tuple[str, ...] | None = None  # None takes any


class SignInDialect(Dialect):
    """A network with an app ready made: its ID is `sandbox`, and its secret `sandbox-secret`."""

    client = {"client_id": "sandbox", "client_secret": "sandbox-secret"}
    authorize_path: str
    token_path: str
    scopes: tuple[str, ...] = ()  # all that an app may ask for
    pkce = False  # whether it is required. A challenge that is sent is always checked.
    client_auth: tuple[Literal["form", "basic"], ...] = ("form",)
    code_seconds: float = 600
    access_seconds: float | None = None
    refresh: Literal["none", "reusable", "single-use"] = "none"

    def __init__(self) -> None:
        super().__init__()
        self.route("GET", self.authorize_path, "oauth")(self._ask)
        self.route("POST", self.authorize_path, "oauth")(self._consent)
        self.route("POST", self.token_path, "oauth")(self.trade)

    def kind(self, route: Route, request: Request) -> str:
        return "refresh" if _refresh_token(request) else route.kind

    def app(self, net: Network, client_id: str) -> App | None:
        ours = App("Onceward", self.client["client_secret"], self.scopes)
        return ours if client_id == self.client["client_id"] else None

    # Tokens

    def issue(self, account: Account) -> None:
        self.grant(account, list(self.scopes), self.access_seconds)
        if self.refresh != "none":
            self._grant_refresh(account, list(self.scopes))

    def settings(self, net: Network, account: Account) -> dict[str, str]:
        settings = super().settings(net, account)
        if self.refresh != "none":
            settings |= {**self.client, "refresh_token": account.extra["refresh_token"]}
        return settings

    def grant(self, account: Account, scopes: list[str], seconds: float | None) -> str:
        """A new access token, which `expire_sessions` ends if it can be renewed. Not yet saved."""
        account.secret = token = secrets.token_hex(20)
        account.tokens[token] = scopes
        if seconds:
            lives = account.extra.setdefault("lives", {})
            lives[token] = [time.time() + seconds, account.generation]
        return token

    def _grant_refresh(self, account: Account, scopes: list[str]) -> str:
        account.extra["refresh_token"] = token = secrets.token_hex(20)
        account.tokens[token] = [_RENEWS, *scopes]
        return token

    def seconds_left(self, account: Account, token: str) -> float:
        end, generation = account.extra.get("lives", {}).get(token, (math.inf, account.generation))
        ended_early = self.refresh != "none" and generation != account.generation
        return 0 if ended_early else end - time.time()

    def identify(self, net: Network, request: Request) -> Account | None:
        return net.known_as.get(_refresh_token(request) or self.token(request))

    def authorize(self, request: Request, scope: str = "") -> Account:
        account, token = super().authorize(request), self.token(request)
        if _RENEWS in account.tokens[token] or self.seconds_left(account, token) <= 0:
            raise self.unauthorized()
        if scope and scope not in account.tokens[token]:
            raise self.forbidden(scope)
        return account

    def forbidden(self, scope: str) -> Refusal:
        return Refusal(403, "insufficient_scope")

    def oauth_refusal(self, error: str) -> Refusal:
        """The token endpoint's no, given the standard's name for it."""
        return Refusal(401 if error == "invalid_client" else 400, error)

    # The consent page

    def _ask(self, net: Network, request: Request) -> Reply:
        guard(request)
        app, scopes = self._check(net, request.query)
        names = [account.name for account in net.accounts.values() if account.dialect == self.name]
        context = {"app": app.name, "scopes": scopes, "names": names, "network": self.title}
        fields = list(request.query.items())
        return render("consent.html", context | {"fields": fields, "action": request.path})

    def _consent(self, net: Network, request: Request) -> Reply:
        guard(request)
        fields = _fields(request)
        _, scopes = self._check(net, fields)
        account = net.accounts.get(fields.get("account", ""))
        if "deny" in fields:
            answer = {"error": "access_denied"}
        elif account and account.dialect == self.name:
            answer = {"code": secrets.token_urlsafe()}
            net.codes[answer["code"]] = fields | {"scopes": scopes, "at": time.time()}
        else:
            raise Refusal(400, "invalid_request", f"Pick one of the {self.title} accounts.")
        target = quote(fields["redirect_uri"], safe="%/:?&=@[]+,;")
        query = urlencode(answer | {"state": fields["state"]})
        return Reply(302, headers={"Location": f"{target}{'&' if '?' in target else '?'}{query}"})

    def _check(self, net: Network, fields: dict[str, str]) -> tuple[App, list[str]]:
        if not (app := self.app(net, fields.get("client_id", ""))):
            raise Refusal(401, "invalid_client", "No app is registered with that client_id.")
        uri = fields.get("redirect_uri")
        if not uri or uri not in (app.redirect_uris or (uri,)):
            raise Refusal(400, "invalid_redirect_uri", "The app did not register that address.")
        if fields.get("response_type") != "code":
            raise Refusal(400, "unsupported_response_type")
        if not fields.get("state"):
            raise Refusal(400, "invalid_request", "state is missing.")
        challenged = fields.get("code_challenge") and fields.get("code_challenge_method") == "S256"
        if self.pkce and not challenged:
            raise Refusal(400, "invalid_request", "A code_challenge made with S256 is required.")
        scopes = fields.get("scope", "").replace(",", " ").split() or list(app.scopes[:1])
        if not set(scopes) <= set(app.scopes):
            raise Refusal(400, "invalid_scope", "The app did not register those scopes.")
        return app, scopes

    # The token endpoint

    def trade(self, net: Network, request: Request) -> Any:
        fields = self.authenticate(net, request)
        grant_type = fields.get("grant_type")
        if grant_type == "authorization_code":
            account, scopes = self.redeem(net, fields)
        elif grant_type == "refresh_token" and self.refresh != "none":
            account, scopes = self._renew(net, fields.get("refresh_token", ""))
        else:
            raise self.oauth_refusal("unsupported_grant_type")
        answer: dict[str, Any] = {
            "access_token": self.grant(account, scopes, self.access_seconds),
            "token_type": "Bearer",
            "scope": " ".join(scopes),
        }
        if self.access_seconds:
            answer["expires_in"] = self.access_seconds
        first = grant_type == "authorization_code"
        if self.refresh == "single-use" or (self.refresh == "reusable" and first):
            answer["refresh_token"] = self._grant_refresh(account, scopes)
        net.save(account)
        return answer

    def authenticate(self, net: Network, request: Request) -> dict[str, str]:
        """The request's fields, with `client_id`, once the app has shown its secret."""
        fields = _fields(request)
        scheme, _, encoded = request.headers.get("Authorization", "").partition(" ")
        if basic := scheme.lower() == "basic":
            pair = base64.b64decode(encoded).decode().split(":", 1)
            fields |= zip(("client_id", "client_secret"), map(unquote, pair), strict=False)
        app = self.app(net, fields.get("client_id", ""))
        known = app and app.secret == fields.get("client_secret")
        if not known or ("basic" if basic else "form") not in self.client_auth:
            raise self.oauth_refusal("invalid_client")
        return fields

    def redeem(self, net: Network, fields: dict[str, str]) -> tuple[Account, list[str]]:
        """Whose code it is, and for what. It works once."""
        grant = net.codes.pop(fields.get("code", ""), None)
        digest = hashlib.sha256(fields.get("code_verifier", "").encode()).digest()
        challenge = base64.urlsafe_b64encode(digest).decode().rstrip("=")
        if (
            not grant
            or time.time() - grant["at"] > self.code_seconds
            or any(grant[name] != fields.get(name) for name in ("client_id", "redirect_uri"))
            or grant.get("code_challenge", challenge) != challenge
            or net.accounts[grant["account"]].dialect != self.name
        ):
            raise self.oauth_refusal("invalid_grant")
        return net.accounts[grant["account"]], grant["scopes"]

    def _renew(self, net: Network, token: str) -> tuple[Account, list[str]]:
        account = net.known_as.get(token)
        if (
            not account
            or account.dialect != self.name
            or _RENEWS not in account.tokens.get(token, ())
        ):
            raise self.oauth_refusal("invalid_grant")
        scopes = (
            account.tokens.pop(token) if self.refresh == "single-use" else account.tokens[token]
        )
        return account, scopes[1:]


def _fields(request: Request) -> dict[str, str]:
    return request.query | {name: str(value) for name, value in request.data.items()}


def _refresh_token(request: Request) -> str:
    if request.headers.get_content_type() != "application/x-www-form-urlencoded":
        return ""
    try:
        return str(request.data.get("refresh_token", ""))
    except Unreadable:
        return ""
