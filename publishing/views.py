from django import db
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from publishing.health import problems


@require_safe
@never_cache
def health(request: HttpRequest) -> JsonResponse:
    try:
        found = problems()
    except db.Error:
        found = ["The database cannot be used."]
    return JsonResponse({"ok": not found, "problems": found}, status=503 if found else 200)
