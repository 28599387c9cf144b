"""The API is loaded by its first request: workers and commands read the URLs too."""

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.urls import re_path
from django.views.decorators.csrf import csrf_exempt


@csrf_exempt  # no cookie authenticates it
def api_view(request: HttpRequest) -> HttpResponseBase:
    from publishing.api.gate import respond

    return respond(request)


urlpatterns = [re_path(r"^v1/", api_view)]
