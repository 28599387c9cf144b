"""The list of releases. Adding and changing one is the composer."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from campaigns.admin.base import EditorialAdmin
from campaigns.admin.composer.views import composer_view
from campaigns.admin.lists import ArchivedFilter
from campaigns.models import Media, Placement, Release
from campaigns.words.states import release_tallies


@admin.register(Release)
class ReleaseAdmin(EditorialAdmin):
    change_list_template = "admin/composer/releases.html"
    list_filter = [ArchivedFilter]
    search_fields = ["title", "url"]
    search_help_text = "Search titles and links"
    ordering = ["-pk"]

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet, search_term: str
    ) -> tuple[QuerySet, bool]:
        if request.path == reverse("admin:autocomplete"):
            queryset = queryset.filter(archived=False)
        return super().get_search_results(request, queryset, search_term)

    def changeform_view(
        self, request: HttpRequest, object_id: str | None = None, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        if object_id is None:
            release, may_write = Release(), self.has_add_permission(request)
        else:
            release = self.viewable(request, object_id)
            may_write = self.has_change_permission(request, release)
        if not may_write and (request.method == "POST" or not release.pk):
            raise PermissionDenied
        return composer_view(request, release, self)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        response = super().changelist_view(request, extra_context)
        context = getattr(response, "context_data", {})
        if "cl" in context:
            context["entries"] = _entries(list(context["cl"].result_list))
        return response


def _entries(releases: list[Release]) -> list[tuple[Release, Media | None, list[Any]]]:
    """Each with its first file, and how many of its placements are in each state."""
    media = Media.objects.filter(release__in=releases).select_related("asset")
    covers = {row.release_id: row for row in media.reverse()}
    tallies = release_tallies(Placement.objects.filter(release__in=releases))
    return [(release, covers.get(release.pk), tallies.get(release.pk, [])) for release in releases]
