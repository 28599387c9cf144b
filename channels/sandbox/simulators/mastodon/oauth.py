"""Mastodon lets anyone register an app."""

import secrets
from typing import Any

from channels.sandbox.network import Network
from channels.sandbox.wire import Refusal, Request

from .statuses import api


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
