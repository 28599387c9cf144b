"""Bluesky's tokens. They are signed with the app password, so revoking it ends them all."""

import base64
import hmac
import json
import secrets
import time
from typing import Any

from channels.sandbox.network import Network
from channels.sandbox.records import Account
from channels.sandbox.wire import Refusal, Request

ACCESS, REFRESH = "com.atproto.appPass", "com.atproto.refresh"
REFRESH_SECONDS = 90 * 86400
GRACE_SECONDS = 7200


def issue(net: Network, account: Account) -> dict[str, str]:
    return {
        "accessJwt": _token(account, ACCESS, net.session_seconds),
        "refreshJwt": _token(account, REFRESH, REFRESH_SECONDS),
    }


def rotate(net: Network, request: Request) -> dict[str, str]:
    tokens = issue(net, authorize(request, REFRESH))
    used_at = net.refreshed_at.get(request.token)
    if used_at is not None and (net.single_use_refresh or time.time() - used_at > GRACE_SECONDS):
        raise Refusal(400, "ExpiredToken", "Token has been revoked")
    if net.omit_refresh_token:
        del tokens["refreshJwt"]
    else:
        net.refreshed_at.setdefault(request.token, time.time())
    return tokens


def authorize(request: Request, scope: str = ACCESS) -> Account:
    if not request.token:
        raise Refusal(401, "AuthMissing", "Authentication Required")
    account, said = request.account, claims(request.token)
    if not account or said.get("scope") != scope:
        raise Refusal(400, "InvalidToken", "Token could not be verified")
    signed, _, signature = request.token.rpartition(".")
    if not account.secret or signature != _sign(account, signed):
        if scope == REFRESH:
            raise Refusal(400, "ExpiredToken", "Token has been revoked")
        raise Refusal(400, "InvalidToken", "Token could not be verified")
    if said["exp"] <= time.time() or (scope == ACCESS and said["gen"] != account.generation):
        raise Refusal(400, "ExpiredToken", "Token has expired")
    return account


def claims(token: str) -> dict[str, Any]:
    """What a token says of itself, unchecked."""
    try:
        said = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
    except (IndexError, ValueError):
        return {}
    return said if isinstance(said, dict) else {}


def _token(account: Account, scope: str, seconds: float) -> str:
    header = {"typ": "at+jwt" if scope == ACCESS else "refresh+jwt", "alg": "HS256"}
    said = {
        "scope": scope,
        "sub": account.id,
        "iat": int(time.time()),
        "exp": int(time.time() + seconds),
        "jti": secrets.token_hex(8),
        "gen": account.generation,
    }
    signed = ".".join(_encode(json.dumps(part).encode()) for part in (header, said))
    return f"{signed}.{_sign(account, signed)}"


def _sign(account: Account, signed: str) -> str:
    return _encode(hmac.digest(account.secret.encode(), signed.encode(), "sha256"))


def _encode(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")
