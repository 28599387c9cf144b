"""Whose token it is, and which Pages they run."""

import time
from typing import Any

from channels.sandbox.network import Network
from channels.sandbox.wire import Request

from .dialect import api, enter, pages


@api.route("GET", "/v2/userinfo", "profile")
def userinfo(net: Network, request: Request) -> Any:
    account = enter(net, request, "openid")
    return {"sub": f"m{account.id}", "name": account.name}


@api.route("GET", "/rest/me", "profile")
def me(net: Network, request: Request) -> Any:
    return {"id": f"m{enter(net, request, 'r_basicprofile').id}"}


@api.route("GET", "/rest/organizationAcls", "profile")
def roles(net: Network, request: Request) -> Any:
    run = pages(enter(net, request, "rw_organization_admin"))
    role = {"role": "ADMINISTRATOR", "state": "APPROVED"}
    return {"elements": [role | {"organization": f"urn:li:organization:{id}"} for id in run]}


@api.route("GET", "/rest/organizations/*", "profile")
def organization(net: Network, request: Request, id: str) -> Any:
    if not (name := pages(enter(net, request, "rw_organization_admin")).get(id)):
        raise api.forbidden("organizations")
    return {"id": int(id), "localizedName": name}


@api.route("POST", "/oauth/v2/introspectToken", "oauth")
def introspect(net: Network, request: Request) -> Any:
    token = api.authenticate(net, request).get("token", "")
    if not (account := net.known_as.get(token)) or token not in account.tokens:
        return {"active": False}
    left = api.seconds_left(account, token)
    return {"active": left > 0, "expires_at": round(time.time() + left)}
