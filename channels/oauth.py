"""Getting a Mastodon access token by sending a person to sign in at their server."""

import base64
import hashlib
import secrets
from dataclasses import asdict, dataclass, field
from datetime import timedelta
from urllib.parse import urlencode

from django.contrib.sessions.backends.base import SessionBase
from django.utils import timezone

from channels import http, vault
from channels.errors import FieldRefused, Refused
from channels.failures import Credential, Failure, Unknown
from channels.models import OAuthApp
from channels.providers.mastodon.provider import SCOPES, Mastodon
from channels.providers.types import Login

SIGN_IN_WITHIN = timedelta(minutes=30)
_SESSION_KEY = "oauth"
_OPEN_AT_ONCE = 10  # one for each of a person's tabs


@dataclass(frozen=True)
class SignIn:
    """What is kept in a person's session while they are at the server."""

    server: str
    redirect_uri: str
    account_pk: int | None = None  # to reconnect; otherwise the next three describe a new one
    label: str = ""
    zone: str = ""
    enabled: bool = True
    verifier: str = field(default_factory=lambda: secrets.token_urlsafe(48), repr=False)
    began: float = field(default_factory=lambda: timezone.now().timestamp())


def oauth_begin(session: SessionBase, sign_in: SignIn) -> str:
    """The address to send the person to."""
    app = _app(sign_in)
    state = secrets.token_urlsafe(32)
    earlier = list(session.get(_SESSION_KEY, {}).items())[1 - _OPEN_AT_ONCE :]
    session[_SESSION_KEY] = dict([*earlier, (state, vault.seal(asdict(sign_in)))])
    digest = hashlib.sha256(sign_in.verifier.encode()).digest()
    query = {
        "response_type": "code",
        "client_id": app.client_id,
        "redirect_uri": sign_in.redirect_uri,
        "scope": SCOPES,
        "state": state,
        "code_challenge": base64.urlsafe_b64encode(digest).decode().rstrip("="),
        "code_challenge_method": "S256",
        # Or Mastodon answers at once for whoever last agreed, who may be the wrong account.
        "force_login": "true",
    }
    return f"{sign_in.server}/oauth/authorize?{urlencode(query)}"


def oauth_resume(session: SessionBase, state: str) -> SignIn:
    """The sign-in that this session began under `state`. It is handed out once."""
    waiting = dict(session.get(_SESSION_KEY, {}))
    if sealed := waiting.pop(state, None):
        session[_SESSION_KEY] = waiting
        session.save()  # now: the calls that follow can take long, or fail
    if not sealed or not (kept := vault.salvage(sealed)):
        raise Refused("This sign-in was already used, or began in another browser. Start again.")
    sign_in = SignIn(**kept)
    if timezone.now().timestamp() - sign_in.began > SIGN_IN_WITHIN.total_seconds():
        raise Refused("This sign-in took too long. Start again.")
    return sign_in


def oauth_token(sign_in: SignIn, code: str) -> str:
    """Trade the server's code for a token. snac gives one for any code, so check it before use."""
    app = _registered(sign_in)
    if not app or not (client := vault.salvage(app.sealed)):
        raise Refused("Onceward's registration with the server has changed. Start again.")
    grant = {"code": code, "code_verifier": sign_in.verifier}
    provider = Mastodon(Login(sign_in.server, secrets=client | grant))

    def trade() -> str:
        reply = _ask_for_token(app, grant_type="authorization_code", **client, **grant)
        if reply.status in (400, 401):
            said = reply.field("error") or f"status {reply.status}"
            raise Credential(f"The server refused the sign-in ({said}). Start again.")
        if reply.status != 200:
            raise provider.unclear(reply)
        granted = set((reply.field("scope") or SCOPES).split())
        if missing := [s for s in SCOPES.split() if granted.isdisjoint({s, s.partition(":")[0]})]:
            raise Credential(f"The server did not grant {', '.join(missing)}.")
        return provider.required(reply, "access_token")

    if isinstance(token := provider.guarded(trade), Failure):
        raise Refused(token.reason)
    return token


def _app(sign_in: SignIn) -> OAuthApp:
    app = _registered(sign_in)
    if app and _is_remembered(app):
        return app
    provider = Mastodon(Login(sign_in.server))

    def register() -> tuple[str, str]:
        body = {"client_name": "Onceward", "redirect_uris": sign_in.redirect_uri, "scopes": SCOPES}
        reply = provider.request("POST", "/api/v1/apps", data=body, keep_alive=False)
        if reply.status in (404, 405):
            raise Unknown("This address does not answer as a Mastodon server.")
        if 400 <= reply.status < 500:
            said = reply.field("error") or f"status {reply.status}"
            raise Unknown(f"The server would not register Onceward ({said}).")
        return provider.required(reply, "client_id"), provider.required(reply, "client_secret")

    if isinstance(client := provider.guarded(register), Failure):
        raise FieldRefused("server", client.reason)
    return OAuthApp.objects.update_or_create(
        server=sign_in.server,
        redirect_uri=sign_in.redirect_uri,
        defaults={"client_id": client[0], "sealed": vault.seal({"client_secret": client[1]})},
    )[0]


def _registered(sign_in: SignIn) -> OAuthApp | None:
    return OAuthApp.objects.filter(server=sign_in.server, redirect_uri=sign_in.redirect_uri).first()


def _is_remembered(app: OAuthApp) -> bool:
    """Asked beforehand: a server that has forgotten the app never sends the person back."""
    if not (client := vault.salvage(app.sealed)):
        return False
    reply = Mastodon(Login(app.server, secrets=client)).guarded(
        lambda: _ask_for_token(app, grant_type="client_credentials", scope=SCOPES, **client)
    )
    if isinstance(reply, Failure):
        raise FieldRefused("server", reply.reason)
    return reply.status != 401 and reply.field("error") != "invalid_client"


def _ask_for_token(app: OAuthApp, **fields: str) -> http.Reply:
    fields |= {"client_id": app.client_id, "redirect_uri": app.redirect_uri}
    return http.request("POST", f"{app.server}/oauth/token", data=fields, keep_alive=False)
