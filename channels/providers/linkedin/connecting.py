"""Signing in to LinkedIn, as a member or for a Page."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from channels import http
from channels.failures import Credential, Failure, Rejected
from channels.providers.base import segment
from channels.providers.linkedin.api import API_VERSION, Api
from channels.providers.oauth import ACCESS_TOKEN, CLIENT, REFRESH_TOKEN, Choice, OAuth
from channels.providers.types import Profile, Session, Setting

SITE = "https://www.linkedin.com"
_CREATE = "Create an app at https://www.linkedin.com/developers/apps, and have your Page verify it."
_COPY = "Under Auth, add the redirect address below, and copy the client ID and secret."
_MEMBER = OAuth(
    f"{SITE}/oauth/v2/authorization",
    f"{SITE}/oauth/v2/accessToken",
    ("openid", "profile", "w_member_social"),
    guide=(
        _CREATE,
        "Under Products, add Share on LinkedIn, and Sign In with LinkedIn using OpenID Connect.",
        _COPY,
    ),
    label="Your own profile",
)
_PAGE = replace(
    _MEMBER,
    scopes=(
        "w_organization_social",
        "r_organization_social",
        "rw_organization_admin",
        "w_organization_social_feed",
        "r_organization_social_feed",
    ),
    guide=(
        _CREATE,
        "Under Products, request the Community Management API. LinkedIn vets the request, and "
        "takes it only from an app that has no other product.",
        _COPY,
    ),
    label="A Page",
)
_ORGANIZATION = "urn:li:organization:"
_MAY_POST = ("ADMINISTRATOR", "CONTENT_ADMINISTRATOR", "CONTENT_ADMIN")
_ROLES_A_PAGE = 100


class Connecting(Api):
    asks_for = (
        replace(ACCESS_TOKEN, help="It lasts 60 days."),
        Setting(
            "organization",
            "Page ID",
            "The number in the address of the Page's admin view. Blank for a member's own profile.",
            required=False,
        ),
        *CLIENT,
        replace(REFRESH_TOKEN, help="LinkedIn gives one to approved partners only."),
        Setting(
            "api_version",
            "API version",
            "A year and month. LinkedIn retires each after about a year.",
            default=API_VERSION,
        ),
        Setting("server", "Server", default="https://api.linkedin.com"),
    )
    can_refresh = True
    oauth = _MEMBER
    other_ways = {"page": _PAGE}

    @classmethod
    def way_of(cls, settings: Mapping[str, Any]) -> str:
        return "page" if settings.get("organization") else ""

    def choices(self, session: Session) -> list[Choice]:
        if self.oauth is _MEMBER:
            return super().choices(session)
        signed_in = type(self)(replace(self.login, secrets=session.secrets))
        return [
            Choice(signed_in._page(page).name, session, {"organization": page})
            for page in signed_in._pages()
        ]

    def connect(self) -> Profile:
        if not re.fullmatch(r"20\d{4}(\.\d\d)?", self.version):
            raise Rejected(f"The API version must be a year and month, such as {API_VERSION}.")
        if not (typed := self.login.settings.get("organization")):
            return replace(self._member(), session=self._expiry())
        if not (page := typed.removeprefix(_ORGANIZATION)).isdecimal():
            raise Rejected("The Page ID must be a number, as in linkedin.com/company/1234/admin.")
        if page not in self._pages():
            raise Credential(f"This member may not post for the Page {page}.")
        return replace(self._page(page), session=self._expiry())

    def _member(self) -> Profile:
        reply = self.ok(self.call("GET", "/v2/userinfo"))
        urn = f"urn:li:person:{self.required(reply, 'sub')}"
        # That call has no version. This one is refused whatever happens, but for its version first.
        if (probe := self.call("GET", "/rest/me")).status == 426:
            raise self.failure(probe)
        return Profile(urn, urn, reply.field("name") or urn, "", {"member": True})

    def _pages(self) -> list[str]:
        roles: list[dict[str, Any]] = []
        path = f"/rest/organizationAcls?q=roleAssignee&state=APPROVED&count={_ROLES_A_PAGE}"
        for start in range(0, 10 * _ROLES_A_PAGE, _ROLES_A_PAGE):
            roles += (more := self.elements(self.call("GET", f"{path}&start={start}", finder=True)))
            if len(more) < _ROLES_A_PAGE:
                break
        urns = (
            role.get("organization") or role["organizationTarget"]
            for role in roles
            if role.get("role", _MAY_POST[0]) in _MAY_POST
        )
        return list(dict.fromkeys(urn.rpartition(":")[2] for urn in urns))

    def _page(self, page: str) -> Profile:
        reply = self.call("GET", f"/rest/organizations/{segment(page)}")
        # Only its full administrators may read its name.
        name = "" if reply.status in (403, 404) else self.ok(reply).field("localizedName")
        url, urn = self.page(f"{SITE}/company/{segment(page)}/"), _ORGANIZATION + page
        return Profile(urn, urn, name or f"Page {page}", url)

    def _expiry(self) -> Session:
        """When a token that cannot be renewed ends. Only its own app may ask."""
        secrets, client_id = self.login.secrets, self.login.settings.get("client_id")
        if client_id and "client_secret" in secrets and "refresh_token" not in secrets:
            app = {"client_id": client_id, "client_secret": secrets["client_secret"]}
            url = self.address(f"{SITE}/oauth/v2/introspectToken")
            with suppress(Failure, ValueError, OverflowError):
                reply = http.request("POST", url, data=app | {"token": secrets["access_token"]})
                at = datetime.fromtimestamp(int(reply.field("expires_at")), UTC)
                return Session(expires_at=at)
        return Session()
