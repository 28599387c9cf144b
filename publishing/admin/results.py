from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404
from django.template.response import TemplateResponse

from campaigns.admin.pages import page, require, route, viewer_zone
from channels.models import Account
from publishing.results.reports import period_report

_PERIODS = {"7": "7 days", "30": "30 days", "90": "90 days", "365": "Year"}


def results(request: HttpRequest, pk: int | None = None) -> TemplateResponse:
    require(request, "view_placement")
    account = None if pk is None else get_object_or_404(Account, pk=pk)
    if (days := request.GET.get("days", "30")) not in _PERIODS:
        raise Http404("Results cover 7, 30, 90 or 365 days.")
    return page(
        request,
        "results/page",
        title=f"Results of {account}" if account else "Results",
        account=account,
        days=days,
        periods=_PERIODS,
        report=period_report(int(days), viewer_zone(request), account),
    )


urlpatterns = [
    route("results/", results, "results"),
    route("results/accounts/<int:pk>/", results, "account_results"),
]
