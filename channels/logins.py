"""From the settings that a person gave, and those that are stored, to one account's login."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from channels import vault
from channels.errors import FieldRefused
from channels.models import Account
from channels.providers.base import Provider
from channels.providers.types import Login

_OURS = ("callback_secret", "given")  # stored among the secrets, and never asked for


def login_merge(kind: type[Provider], existing: Account | None, given: Mapping[str, Any]) -> Login:
    asked = {setting.name: setting for setting in kind.asks_for}
    typed = {name: text for name in given if (text := _typed(kind, name, given[name]))}
    stored: dict[str, Any] = {}
    if existing:
        stored = {"server": existing.server, **existing.settings, **vault.salvage(existing.sealed)}
    server = typed.get("server") or stored.get("server") or asked["server"].default
    if not server:
        raise FieldRefused("server", f"{kind.title} needs the server's address.")
    moved = (server := kind.server_url(server)) != (stored.get("server") or server)

    settings: dict[str, str] = {}
    secrets = {name: stored[name] for name in _OURS if name in stored and not moved}
    new = {name: value for name, value in typed.items() if asked[name].secret}
    if new and kind.can_refresh:
        digest = hashlib.sha256(json.dumps(new, sort_keys=True).encode()).hexdigest()
        if secrets.get("given") == digest:
            # The same file again. Its tokens may have been renewed since, which spent them.
            typed = {name: value for name, value in typed.items() if name not in new}
        secrets["given"] = digest
    for name, setting in asked.items():
        if name == "server":
            continue
        if setting.secret and moved and name in stored and name not in typed:
            raise FieldRefused(name, "The server has changed, so this must be given again.")
        if value := typed.get(name) or stored.get(name) or setting.default:
            (secrets if setting.secret else settings)[name] = value
        elif setting.required:
            raise FieldRefused(name, f"{kind.title} needs the {setting.label.lower()}.")
    login = Login(server, settings, secrets)
    kind.login_check(login)
    return login


def _typed(kind: type[Provider], name: str, value: Any) -> str:
    if name not in (names := {setting.name: setting.default for setting in kind.asks_for}):
        raise FieldRefused(name, f"{kind.title} has no such setting. It takes: {', '.join(names)}.")
    if type(value) is bool and names[name] in ("yes", "no"):
        return "yes" if value else "no"
    text = str(value) if type(value) is int and not name.endswith(("token", "server")) else value
    if not isinstance(text, str) or len(text) > 4000 or not text.strip().isprintable():
        raise FieldRefused(name, "This must be one line of text.")
    return text.strip()
