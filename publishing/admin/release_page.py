"""The release page: where each of its placements stands, and how it got there."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from campaigns.admin.pages import page, require, route, viewer_zone
from campaigns.models import Placement, Release
from campaigns.pauses.covers import covers_load
from campaigns.words.states import release_tallies
from publishing.admin import wholesale, withdrawing
from publishing.admin.grid import release_grids
from publishing.timeline import placement_timeline


def release_view(request: HttpRequest, pk: int) -> HttpResponse:
    require(request, "view_release", "view_placement")
    release = get_object_or_404(Release, pk=pk)
    shown, sequences = release_grids(release, request.GET.get("page", "1"))
    return page(
        request,
        "release/release",
        title=release.title,
        release=release,
        tally=release_tallies(release.placements.all()).get(pk),
        shown=shown,
        sequences=sequences,
        **withdrawing.summary(request, release),
    )


def timeline_view(request: HttpRequest, pk: int) -> HttpResponse:
    """The inside of the release page's side sheet."""
    require(request, "view_placement")
    placement = get_object_or_404(Placement.objects.select_related("account"), pk=pk)
    context = {
        "placement": placement,
        "covers": covers_load(),
        "timeline": placement_timeline(placement),
        "viewer_zone": viewer_zone(request),
    }
    return render(request, "admin/release/sheet.html", context)


urlpatterns = [
    route("releases/<int:pk>/", release_view, "release"),
    route("releases/<int:pk>/withdraw/", withdrawing.withdraw_view, "release_withdraw"),
    route("placements/<int:pk>/timeline/", timeline_view, "placement_timeline"),
    route("sequences/<int:pk>/move/", wholesale.move_view, "sequence_move"),
    route("sequences/<int:pk>/cancel/", wholesale.cancel_view, "sequence_cancel"),
]
