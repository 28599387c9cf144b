from uuid import UUID

from django import db
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST, require_safe

from channels.errors import Refused
from channels.models import Account
from publishing.callbacks import MAX_BODY_BYTES, callback_is_signed, callback_receive
from publishing.health import problems


@require_safe
@never_cache
def health(request: HttpRequest) -> JsonResponse:
    try:
        found = problems()
    except db.Error:
        found = ["The database cannot be used."]
    return JsonResponse({"ok": not found, "problems": found}, status=503 if found else 200)


@csrf_exempt
@require_POST
def callback(request: HttpRequest, callback_id: UUID) -> HttpResponse:
    if len(body := request.read(MAX_BODY_BYTES + 1)) > MAX_BODY_BYTES:
        return JsonResponse({"error": f"The body is over {MAX_BODY_BYTES} bytes."}, status=413)
    account = Account.objects.filter(callback_id=callback_id).first()
    if not account or not callback_is_signed(account, body, request.headers):
        return JsonResponse({"error": "The signature is missing, wrong or too old."}, status=401)
    try:
        callback_receive(account, body)
    except Refused as refusal:
        return JsonResponse({"error": str(refusal)}, status=400)
    return HttpResponse(status=204)
