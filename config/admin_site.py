from importlib import import_module
from typing import Any

from django.conf import settings
from django.contrib import admin
from django.http import HttpRequest
from django.template.response import TemplateResponse

_PAGES = [
    "campaigns.admin.calendar",
    "campaigns.admin.pausing",
    "campaigns.admin.media",
    "publishing.admin.release_page",
    "publishing.admin.results",
]
_ORDER = ["Release", "Sequence", "Placement", "Account", "User", "Group"]


class Site(admin.AdminSite):
    site_header = site_title = "Onceward"
    index_title = "Home"
    index_template = "admin/editorial/home.html"
    site_url = None
    enable_nav_sidebar = False

    def get_urls(self) -> list[Any]:
        ours = [url for module in _PAGES for url in import_module(module).urlpatterns]
        return [*ours, *super().get_urls()]

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        from campaigns.admin.pages import viewer_zone

        context = {**super().each_context(request), "viewer_zone": viewer_zone(request)}
        models = [model for app in context["available_apps"] for model in app["models"]]
        rank = {name: index for index, name in enumerate(_ORDER)}
        context["sections"] = [
            {**model, "current": request.path.startswith(model["admin_url"])}
            for model in sorted(models, key=lambda m: rank.get(m["object_name"], len(rank)))
            if model["admin_url"]
        ]
        if port := settings.ONCEWARD_SANDBOX_PORT:
            context["sandbox_url"] = f"http://127.0.0.1:{port}/"
        return context

    def index(self, request: HttpRequest, extra_context: Any = None) -> TemplateResponse:
        # The site is made while the apps are still loading.
        from config.admin_home import home_context

        return super().index(request, home_context(request))
