"""Connecting an account by sending a person to sign in at its network."""

import secrets
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from datetime import datetime, timedelta
from typing import Any, TypeVar

from django.contrib.sessions.backends.base import SessionBase
from django.utils import timezone

from channels import vault
from channels.errors import FieldRefused, Refused
from channels.failures import Failure
from channels.models import OAuthApp
from channels.providers import provider_for
from channels.providers.oauth import Choice, OAuthProvider
from channels.providers.types import Login, Session

T = TypeVar("T")
SIGN_IN_WITHIN = timedelta(minutes=30)
_SESSION_KEY = "oauth"
_OPEN_AT_ONCE = 10  # one for each of a person's tabs


@dataclass(frozen=True)
class SignIn:
    """What is kept, sealed, in a person's session while they are at the network."""

    network: str
    server: str
    redirect_uri: str
    way: str = ""  # one of its provider's `other_ways`
    account_pk: int | None = None  # to reconnect; otherwise the next three describe a new one
    label: str = ""
    zone: str = ""
    enabled: bool = True
    settings: dict[str, str] = field(default_factory=dict)  # such as the API's version
    verifier: str = field(default_factory=lambda: secrets.token_urlsafe(48), repr=False)
    began: float = field(default_factory=lambda: timezone.now().timestamp())
    offered: list[dict[str, Any]] = field(default_factory=list, repr=False)  # see `packed`


def oauth_provider(network: str) -> type[OAuthProvider] | None:
    kind = provider_for(network)
    return kind if kind and issubclass(kind, OAuthProvider) else None


def oauth_begin(
    session: SessionBase, sign_in: SignIn, client_id: str = "", secret: str = ""
) -> str:
    """The address to send the person to. App credentials that are left out are the stored ones."""
    provider = _provider(sign_in, app := _app(sign_in))
    if secret:
        app = _app_store(sign_in, client_id, secret)
    elif provider.oauth.guide:
        if not provider.login.secrets or not app or app.client_id != client_id:
            raise FieldRefused("client_secret", "Give the secret that goes with this client ID.")
    elif not provider.login.secrets or not _ask(provider, provider.is_registered, sign_in):
        app = _app_store(sign_in, *_ask(provider, provider.register, sign_in))
    state = oauth_keep(session, sign_in)
    return _provider(sign_in, app).authorization_url(sign_in.redirect_uri, state, sign_in.verifier)


def _ask(provider: OAuthProvider, question: Callable[[str], T], sign_in: SignIn) -> T:
    if isinstance(answer := provider.guarded(lambda: question(sign_in.redirect_uri)), Failure):
        raise FieldRefused("server", answer.reason)
    return answer


def oauth_keep(session: SessionBase, sign_in: SignIn) -> str:
    """Returns the state under which `oauth_resume` finds it."""
    state = secrets.token_urlsafe(32)
    earlier = list(session.get(_SESSION_KEY, {}).items())[1 - _OPEN_AT_ONCE :]
    session[_SESSION_KEY] = dict([*earlier, (state, vault.seal(asdict(sign_in)))])
    return state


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


def oauth_choices(sign_in: SignIn, code: str) -> list[Choice]:
    """Trade the code. snac gives a token for any code, so check the account before storing it."""
    provider = _provider(sign_in, _app(sign_in), code=code, verifier=sign_in.verifier)
    if "client_secret" not in provider.login.secrets:
        raise Refused("Onceward's registration with the server has changed. Start again.")
    found = provider.guarded(lambda: provider.sign_in(code, sign_in.redirect_uri, sign_in.verifier))
    if isinstance(found, Failure):
        raise Refused(f"{found.reason} Start again.")
    if not found:
        raise Refused(f"This sign-in may not publish to anything on {provider.title}.")
    return found


def oauth_settings(sign_in: SignIn, choice: Choice) -> dict[str, str]:
    """As `account_propose` takes them. The account keeps its own copy of the app's credentials."""
    provider = _provider(sign_in, _app(sign_in))
    login = provider.login
    known = {**login.settings, **login.secrets, **choice.settings, **choice.session.secrets}
    return {s.name: known[s.name] for s in provider.asks_for if s.name in known} | {
        "server": sign_in.server
    }


def packed(choice: Choice) -> dict[str, Any]:
    session = choice.session
    times = [at and at.isoformat() for at in (session.refresh_at, session.expires_at)]
    return {**vars(choice), "session": [dict(session.secrets), *times]}


def unpacked(data: dict[str, Any]) -> Choice:
    tokens, *times = data["session"]
    session = Session(tokens, *(at and datetime.fromisoformat(at) for at in times))
    return Choice(**{**data, "session": session})


def _app(sign_in: SignIn) -> OAuthApp | None:
    return OAuthApp.objects.filter(**_app_key(sign_in)).first()


def _app_key(sign_in: SignIn) -> dict[str, Any]:
    network = app_network(sign_in.network, sign_in.way)
    return {"network": network, "server": sign_in.server, "redirect_uri": sign_in.redirect_uri}


def app_network(network: str, way: str) -> str:
    """What an app is stored under: each way of signing in has its own."""
    return f"{network} {way}".strip()


def _app_store(sign_in: SignIn, client_id: str, secret: str) -> OAuthApp:
    values = {"client_id": client_id, "sealed": vault.seal({"client_secret": secret})}
    return OAuthApp.objects.update_or_create(defaults=values, **_app_key(sign_in))[0]


def _provider(sign_in: SignIn, app: OAuthApp | None, **to_hide: str) -> OAuthProvider:
    if not (kind := oauth_provider(sign_in.network)):
        raise Refused(f"There is no signing in to {sign_in.network}.")
    login = Login(sign_in.server)
    if app:
        hidden = vault.salvage(app.sealed) | to_hide
        login = Login(sign_in.server, {"client_id": app.client_id, **sign_in.settings}, hidden)
    provider = kind(login)
    provider.oauth = kind.other_ways.get(sign_in.way, kind.oauth)
    return provider
