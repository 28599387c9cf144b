"""Serving a file, with no login, to the network that it is being sent to."""

from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.views.decorators.http import require_safe
from whitenoise.middleware import WhiteNoiseMiddleware  # type: ignore[import-untyped]
from whitenoise.responders import NotARegularFileError, StaticFile  # type: ignore[import-untyped]

from campaigns.models import Placement
from campaigns.states import ARMED, IN_DOUBT, State
from channels.media_folder import on_disk
from channels.outgoing import outgoing_is_signed

_TYPES = ("image/jpeg", "image/png", "video/mp4")  # none that a browser would run
_GOING = (
    *ARMED,
    *IN_DOUBT,
    State.PUBLISHED,
)  # a webhook's receiver downloads after it has answered


@require_safe
def outgoing_view(request: HttpRequest, key: str, path: str) -> HttpResponseBase:
    if not outgoing_is_signed(key, path, request.GET.get("signature", "")):
        raise Http404
    going = Placement.objects.filter(key=key, state__in=_GOING, withdrawn=False)
    if not (placement := going.first()):
        raise Http404
    files = (*placement.frozen.pictures, placement.frozen.video)
    if not (file := next((f for f in files if f and f.path == path and f.mime in _TYPES), None)):
        raise Http404
    headers = [
        ("Content-Type", file.mime),
        ("Cache-Control", "no-store"),
        ("Accept-Ranges", "bytes"),
    ]
    try:
        # WhiteNoise streams whole ranges. The library's own view cuts them short, for players.
        return WhiteNoiseMiddleware.serve(StaticFile(str(on_disk(path)), headers), request)
    except NotARegularFileError:
        raise Http404 from None
