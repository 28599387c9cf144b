from django.http import HttpRequest, HttpResponse, HttpResponseNotFound
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from publishing.subscriptions.addresses import subscription_at
from publishing.subscriptions.events import schedule_ics


@require_safe
@never_cache
def feed_view(request: HttpRequest) -> HttpResponse:
    if not (subscription := subscription_at(request.GET.get("key", ""))):
        return HttpResponseNotFound("There is no calendar at this address.", "text/plain")
    body = schedule_ics(subscription.account, request.build_absolute_uri("/").rstrip("/"))
    return HttpResponse(body, "text/calendar; charset=utf-8", headers={"X-Robots-Tag": "noindex"})
