"""What the upload and library scripts ask for."""

from typing import Any

from django.db.models import Q
from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_POST

from campaigns.admin.pages import require
from campaigns.ids import row_id
from campaigns.library import asset_store
from campaigns.models import Asset
from channels.errors import Refused
from channels.text import printable

_PAGE = 24


def asset_json(asset: Asset) -> dict[str, Any]:
    return {
        "id": asset.pk,
        "name": asset.name,
        "alt": asset.alt,
        "thumbnail": asset.thumbnail_url,
        "facts": asset.facts,
        "duration": asset.duration,
    }


def search_view(request: HttpRequest) -> JsonResponse:
    """The newest that match `q`, from `before` back; or the one with this `id`."""
    require(request, "view_asset")
    if "id" in request.GET:
        assets = Asset.objects.filter(pk=row_id(request.GET["id"]))
    else:
        assets = Asset.objects.filter(archived=False)
    if before := row_id(request.GET.get("before")):
        assets = assets.filter(pk__lt=before)
    for word in printable(request.GET.get("q", ""), 200).split():
        assets = assets.filter(Q(name__icontains=word) | Q(alt__icontains=word))
    found = [asset_json(asset) for asset in assets.order_by("-pk")[: _PAGE + 1]]
    return JsonResponse({"assets": found[:_PAGE], "more": len(found) > _PAGE})


@require_POST
def upload_view(request: HttpRequest) -> JsonResponse:
    require(request, "add_asset")
    if "file" not in request.FILES:
        return JsonResponse({"problem": "Choose a file."})
    try:
        return JsonResponse({"asset": asset_json(asset_store(request.FILES.getlist("file")[0]))})
    except Refused as refusal:
        return JsonResponse({"problem": str(refusal)})
