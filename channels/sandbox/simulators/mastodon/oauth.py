"""Mastodon's OAuth: register an app, let a person pick an account, trade the code for a token."""

import base64
import hashlib
import secrets
import time
from typing import Any
from urllib.parse import quote, urlencode

from channels.sandbox.browser import guard, render
from channels.sandbox.network import Network
from channels.sandbox.wire import Refusal, Reply, Request

from .statuses import api

CODE_SECONDS = 600


@api.route("POST", "/api/v1/apps", "oauth")
def register(net: Network, request: Request) -> Any:
    name, uris = request.data.get("client_name"), request.data.get("redirect_uris")
    if not name or not uris:
        raise Refusal(422, "Validation failed: Name and redirect URI can't be blank")
    app: dict[str, Any] = {
        "id": str(len(net.apps) + 1),
        "name": name,
        "redirect_uris": uris if isinstance(uris, list) else str(uris).split(),
        "scopes": str(request.data.get("scopes") or "read").split(),
        "client_id": secrets.token_urlsafe(),
        "client_secret": secrets.token_urlsafe(),
    }
    net.apps[app["client_id"]] = app
    return app


@api.route("GET", "/oauth/authorize", "oauth")
def ask(net: Network, request: Request) -> Reply:
    guard(request)
    app, scopes = _check(net, request.query)
    names = [account.name for account in net.accounts.values() if account.dialect == "mastodon"]
    context = {"app": app["name"], "scopes": scopes, "names": names}
    return render("consent.html", context | {"fields": list(request.query.items())})


@api.route("POST", "/oauth/authorize", "oauth")
def consent(net: Network, request: Request) -> Reply:
    guard(request)
    fields = request.query | {name: str(value) for name, value in request.data.items()}
    _, scopes = _check(net, fields)
    account = net.accounts.get(fields.get("account", ""))
    if "deny" in fields:
        answer = {"error": "access_denied"}
    elif account and account.dialect == "mastodon":
        answer = {"code": secrets.token_urlsafe()}
        net.codes[answer["code"]] = fields | {"scopes": scopes, "at": time.time()}
    else:
        raise Refusal(400, "invalid_request", "Pick one of the sandbox's Mastodon accounts.")
    target = quote(fields["redirect_uri"], safe="%/:?&=@[]+,;")
    query = urlencode(answer | {"state": fields["state"]})
    return Reply(302, headers={"Location": f"{target}{'&' if '?' in target else '?'}{query}"})


@api.route("POST", "/oauth/token", "oauth")
def token(net: Network, request: Request) -> Any:
    fields = {name: str(value) for name, value in request.data.items()}
    app = net.apps.get(fields.get("client_id", ""))
    if not app or app["client_secret"] != fields.get("client_secret"):
        raise Refusal(401, "invalid_client")
    if fields.get("grant_type") != "authorization_code":
        raise Refusal(400, "unsupported_grant_type")
    grant = net.codes.pop(fields.get("code", ""), None)
    digest = hashlib.sha256(fields.get("code_verifier", "").encode()).digest()
    if (
        not grant
        or time.time() - grant["at"] > CODE_SECONDS
        or any(grant[name] != fields.get(name) for name in ("client_id", "redirect_uri"))
        or grant["code_challenge"] != base64.urlsafe_b64encode(digest).decode().rstrip("=")
    ):
        raise Refusal(400, "invalid_grant")
    account, access_token = net.accounts[grant["account"]], secrets.token_hex(20)
    account.tokens[access_token] = grant["scopes"]
    net.save(account)
    return {
        "access_token": access_token,
        "token_type": "Bearer",
        "scope": " ".join(grant["scopes"]),
        "created_at": int(time.time()),
    }


def _check(net: Network, fields: dict[str, str]) -> tuple[dict[str, Any], list[str]]:
    app = net.apps.get(fields.get("client_id", ""))
    if not app:
        raise Refusal(401, "invalid_client", "No app is registered with that client_id.")
    if fields.get("redirect_uri") not in app["redirect_uris"]:
        raise Refusal(400, "invalid_redirect_uri", "The app did not register that redirect_uri.")
    if fields.get("response_type") != "code":
        raise Refusal(400, "unsupported_response_type")
    if not fields.get("state"):
        raise Refusal(400, "invalid_request", "state is missing.")
    if not fields.get("code_challenge") or fields.get("code_challenge_method") != "S256":
        raise Refusal(400, "invalid_request", "A code_challenge made with S256 is required.")
    scopes = fields.get("scope", "read").split()
    if not set(scopes) <= set(app["scopes"]):
        raise Refusal(400, "invalid_scope", "The app did not register those scopes.")
    return app, scopes
