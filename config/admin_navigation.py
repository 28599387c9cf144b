"""The sections of the desk, as far as this user may see them."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest
from django.urls import NoReverseMatch, reverse

# Name, URL name, and the right that its page asks for. Any other model is listed under "More".
_MAIN = [
    ("Calendar", "calendar", "campaigns.view_placement"),
    ("Releases", "campaigns_release_changelist", "campaigns.view_release"),
    ("Sequences", "campaigns_sequence_changelist", "campaigns.view_sequence"),
    ("Media", "campaigns_asset_changelist", "campaigns.view_asset"),
    ("Results", "results", "campaigns.view_placement"),
    ("Accounts", "channels_account_changelist", "channels.view_account"),
]
# Pages that belong to a section without being under its address.
_WITHIN = {"release": "Releases"}


@dataclass(frozen=True)
class Section:
    name: str
    url: str
    current: bool


def navigation(request: HttpRequest, apps: list[dict[str, Any]]) -> dict[str, Any]:
    """`apps` is the admin's own list, which has only the models that the user may see."""
    within = _WITHIN.get(getattr(request.resolver_match, "url_name", ""))

    def section(name: str, url: str) -> Section:
        return Section(name, url, request.path.startswith(url) or name == within)

    models = {m["admin_url"]: m["name"] for app in apps for m in app["models"] if m["admin_url"]}
    main = []
    for name, url_name, right in _MAIN:
        try:
            url = reverse(f"admin:{url_name}")
        except NoReverseMatch:
            continue
        if models.pop(url, None) or request.user.has_perm(right):
            main.append(section(name, url))
    more = sorted((section(name, url) for url, name in models.items()), key=lambda s: s.name)
    return {"sections": main, "more_sections": more, "in_more": any(s.current for s in more)}
