"""The sections of the desk, as far as this user may see them."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest
from django.urls import reverse

# A model's name, or the URL name of a page of our own. Any other model is listed under "More".
_MAIN = {
    "calendar": "Calendar",
    "Release": "Releases",
    "Sequence": "Sequences",
    "Queue": "Queues",
    "Asset": "Media",
    "results": "Results",
    "Account": "Accounts",
}
_OWN_PAGES = ("calendar", "results")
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

    models = [model for app in apps for model in app["models"] if model["admin_url"]]
    urls = {model["object_name"]: model["admin_url"] for model in models}
    if request.user.has_perm("campaigns.view_placement"):
        urls |= {name: reverse(f"admin:{name}") for name in _OWN_PAGES}
    main = [section(name, urls[key]) for key, name in _MAIN.items() if key in urls]
    more = [section(m["name"], m["admin_url"]) for m in models if m["object_name"] not in _MAIN]
    more.sort(key=lambda section: section.name)
    return {"sections": main, "more_sections": more, "in_more": any(s.current for s in more)}
