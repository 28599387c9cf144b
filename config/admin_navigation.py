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
# The headings under "More". A model that none names goes under the first if it is editorial, and
# otherwise under the last.
_MORE = {
    "Planning": ["Placement", "SequenceTemplate", "Recurrence", "Pool", "QuietTime", "pause"],
    "In and out": [
        *("import_plan", "Feed", "export", "calendar_feed"),
        *("WebhookEndpoint", "WebhookDelivery"),
    ],
    "Administration": ["User", "Group"],
}
# Each with its name, and the right that it takes.
_OWN_PAGES = {
    "calendar": ("Calendar", "view_placement"),
    "results": ("Results", "view_placement"),
    "pause": ("Pauses", "view_placement"),
    "import_plan": ("Import", "add_placement"),
    "export": ("Export", "view_placement"),
    "calendar_feed": ("Calendar feed", "view_placement"),
}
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

    first, *_, last = _MORE
    pages, headings = {}, {key: heading for heading, keys in _MORE.items() for key in keys}
    for app in apps:
        for model in (model for model in app["models"] if model["admin_url"]):
            pages[key := model["object_name"]] = (model["name"], model["admin_url"])
            headings.setdefault(key, first if app["app_label"] == "campaigns" else last)
    for key, (name, right) in _OWN_PAGES.items():
        if request.user.has_perm(f"campaigns.{right}"):
            pages[key] = (name, reverse(f"admin:{key}"))

    main = [section(name, pages.pop(key)[1]) for key, name in _MAIN.items() if key in pages]
    more: dict[str, list[Section]] = {heading: [] for heading in _MORE}
    for key, heading in headings.items():
        if key in pages:
            more[heading].append(section(*pages[key]))
    return {
        "sections": main,
        "more_sections": {heading: group for heading, group in more.items() if group},
        "in_more": any(s.current for group in more.values() for s in group),
    }
