"""Showing stored pictures and video to staff."""

import mimetypes
import re

from django.core.exceptions import PermissionDenied
from django.core.files.storage import default_storage
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.utils.cache import patch_cache_control

_RIGHTS = ("view_release", "change_release", "view_asset", "change_asset")
_RANGE = re.compile(r"bytes=(?:([0-9]{1,18})-([0-9]{0,18})|-([0-9]{1,18}))")
# A player asks again for the rest. Sending all of it would hold a thread while it is paused.
_MOST = 4_000_000


def file_view(request: HttpRequest, path: str) -> HttpResponseBase:
    if not any(request.user.has_perm(f"campaigns.{right}") for right in _RIGHTS):
        raise PermissionDenied
    if not default_storage.exists(path):
        raise Http404
    asked = _RANGE.fullmatch(request.headers.get("Range", ""))
    response = _part(path, *asked.groups()) if asked else FileResponse(default_storage.open(path))
    response["Accept-Ranges"] = "bytes"
    patch_cache_control(response, private=True, max_age=3600)
    return response


def _part(path: str, first: str, last: str, tail: str) -> HttpResponse:
    size = default_storage.size(path)
    start = max(0, size - int(tail)) if tail else int(first)
    end = min(int(last or size), size - 1, start + _MOST - 1)
    if start > end:
        return HttpResponse(status=416, headers={"Content-Range": f"bytes */{size}"})
    with default_storage.open(path) as file:
        file.seek(start)
        return HttpResponse(
            file.read(end - start + 1),
            mimetypes.guess_type(path)[0],
            status=206,
            headers={"Content-Range": f"bytes {start}-{end}/{size}"},
        )
