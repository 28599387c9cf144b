from datetime import UTC, datetime
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import Count, OuterRef, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.defaultfilters import pluralize
from django.template.response import TemplateResponse
from django.templatetags.static import static
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html, format_html_join
from django.views.decorators.http import require_POST

from channels.errors import Refused
from publishing.models import Topic, WebhookDelivery, WebhookEndpoint
from publishing.notices import endpoints


def _moment(at: datetime) -> str:
    at = at.astimezone(UTC)
    return f"{at.day} {at:%b %Y, %H:%M:%S} UTC"


def _with_icon(icon: str, words: str) -> str:
    return format_html('<img src="{}" alt=""> {}', static(f"admin/img/icon-{icon}.svg"), words)


class EndpointForm(forms.ModelForm):
    url = forms.CharField(
        label="URL",
        required=False,
        widget=forms.TextInput({"class": "vLargeTextField", "autocomplete": "off"}),
        help_text="It may hold a secret, so only its host is shown again. "
        "When changing an endpoint, leave it empty to keep it.",
    )
    events = forms.MultipleChoiceField(
        choices=Topic.choices, initial=Topic.values, widget=forms.CheckboxSelectMultiple
    )

    class Meta:
        model = WebhookEndpoint
        fields = ["name", "events", "enabled"]

    def clean_url(self) -> str:
        typed = self.cleaned_data["url"]
        try:
            return endpoints.endpoint_url(typed) if typed or not self.instance.pk else ""
        except Refused as refusal:
            raise forms.ValidationError(str(refusal)) from None


@admin.register(WebhookEndpoint)
class WebhookEndpointAdmin(admin.ModelAdmin):
    form = EndpointForm
    list_display = ("endpoint", "status", "chosen", "log")
    actions = None

    def get_queryset(self, request: HttpRequest) -> QuerySet[WebhookEndpoint]:
        waiting = WebhookDelivery.objects.filter(endpoint=OuterRef("pk"), next_at__isnull=False)
        count = waiting.values("endpoint").annotate(count=Count("pk")).values("count")
        return super().get_queryset(request).annotate(waiting=Subquery(count))

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ("host", "status", "log", "chosen") if obj else ()

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        own = ["url", "name", "events", "enabled"]
        if obj and not self.has_change_permission(request, obj):
            own = ["name", "chosen"]
        return ["host", "status", "log", *own] if obj else own

    @admin.display(ordering="host")
    def endpoint(self, endpoint: WebhookEndpoint) -> str:
        return str(endpoint)

    @admin.display(description="status")
    def status(self, endpoint: WebhookEndpoint) -> str:
        if not endpoint.enabled:
            return _with_icon("unknown", f"Switched off. {endpoint.trouble}")
        if since := endpoint.failing_since:
            return _with_icon("no", f"Failing since {_moment(since)}. {endpoint.trouble}")
        return _with_icon("yes", "Switched on.")

    @admin.display(description="events")
    def chosen(self, endpoint: WebhookEndpoint) -> str:
        labels = [str(topic.label) for topic in Topic if topic in endpoint.events]
        return "All" if len(labels) == len(Topic) else ", ".join(labels)

    @admin.display(description="deliveries")
    def log(self, endpoint: Any) -> str:
        page = reverse("admin:publishing_webhookdelivery_changelist")
        waiting = f" ({endpoint.waiting:,} waiting)" if endpoint.waiting else ""
        link = '<a href="{}?endpoint__id__exact={}">Delivery log</a>{}'
        return format_html(link, page, endpoint.pk, waiting)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        if change:
            endpoints.endpoint_change(obj.pk, **form.cleaned_data)
        else:
            added, obj.secret = endpoints.endpoint_add(**form.cleaned_data)
            obj.pk = added.pk
        obj.refresh_from_db()

    def response_add(
        self, request: HttpRequest, obj: Any, post_url_continue: str | None = None
    ) -> HttpResponse:
        return self._show_secret(request, obj, obj.secret, replaced=False)

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(require_POST(self.rotate_view))
        own = path("<int:pk>/rotate/", view, name="publishing_webhookendpoint_rotate")
        return [own, *super().get_urls()]

    def rotate_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        if not self.has_change_permission(request):
            raise PermissionDenied
        endpoint = get_object_or_404(WebhookEndpoint, pk=pk)
        secret = endpoints.endpoint_rotate(pk)
        self.log_change(request, endpoint, "Replaced the secret.")
        return self._show_secret(request, endpoint, secret, replaced=True)

    def _show_secret(
        self, request: HttpRequest, endpoint: WebhookEndpoint, secret: str, replaced: bool
    ) -> HttpResponse:
        """In the answer itself: a message would leave the secret in a cookie."""
        context = {
            **self.admin_site.each_context(request),
            "opts": self.opts,
            "title": f"The secret of {endpoint}",
            "endpoint": endpoint,
            "secret": secret,
            "replaced": replaced,
        }
        return TemplateResponse(request, "admin/publishing/webhookendpoint/secret.html", context)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Django's would list every delivery, and want the right to delete each."""
        deliveries = WebhookDelivery.objects.filter(endpoint__in=objs).count()
        counts = {"webhook endpoints": len(objs), "webhook deliveries": deliveries}
        return [str(endpoint) for endpoint in objs], counts, set(), []


@admin.register(WebhookDelivery)
class WebhookDeliveryAdmin(admin.ModelAdmin):
    list_display = ("about", "topic", "endpoint", "written", "status", "try_count")
    list_filter = ("state", "topic", "endpoint")
    list_select_related = ("endpoint",)
    search_fields = ("about", "message_id")
    ordering = ("-pk",)
    sortable_by = ()
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    fields = readonly_fields = (
        "topic",
        "endpoint",
        "message_id",
        "written",
        "status",
        "each_try",
        "body",
    )
    actions = ["send_again"]

    def get_model_perms(self, request: HttpRequest) -> dict[str, bool]:
        """Out of the menu: each endpoint links to its log."""
        return {}

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_resend_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("publishing.change_webhookdelivery")

    @admin.display(description="happened")
    def written(self, delivery: WebhookDelivery) -> str:
        return _moment(delivery.created_at)

    @admin.display(description="status")
    def status(self, delivery: WebhookDelivery) -> str:
        if not delivery.next_at:
            icon = "yes" if delivery.state == delivery.State.DELIVERED else "no"
            return _with_icon(icon, delivery.get_state_display())
        if not delivery.endpoint.enabled:
            return _with_icon("unknown", "Waiting for its endpoint to be switched on")
        at = max(delivery.next_at, delivery.endpoint.held_until or delivery.next_at)
        return _with_icon("alert", f"Waiting until {_moment(at)}")

    @admin.display(description="tries")
    def try_count(self, delivery: WebhookDelivery) -> int:
        return len(delivery.tries)

    @admin.display(description="tries")
    def each_try(self, delivery: WebhookDelivery) -> str:
        rows = [
            (_moment(datetime.fromisoformat(t["at"])), t["status"] or "No answer", t["answer"])
            for t in delivery.tries
        ]
        table = (
            "<table><thead><tr><th>Time</th><th>Status</th><th>Start of the answer</th></tr>"
            "</thead><tbody>{}</tbody></table>"
        )
        cells = format_html_join("", "<tr><td>{}</td><td>{}</td><td>{}</td></tr>", rows)
        return format_html(table, cells) if rows else "None yet"

    @admin.action(description="Send again, under the same id", permissions=["resend"])
    def send_again(self, request: HttpRequest, queryset: QuerySet[WebhookDelivery]) -> None:
        try:
            count = endpoints.deliveries_resend(queryset)
        except Refused as refusal:
            messages.error(request, str(refusal))
        else:
            messages.success(request, f"{count:,} webhook{pluralize(count)} will be sent again.")

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(require_POST(self.resend_view))
        own = path("<int:pk>/resend/", view, name="publishing_webhookdelivery_resend")
        return [own, *super().get_urls()]

    def resend_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        if not self.has_resend_permission(request):
            raise PermissionDenied
        self.send_again(request, WebhookDelivery.objects.filter(pk=pk))
        return redirect("admin:publishing_webhookdelivery_change", pk)

    def change_view(
        self, request: HttpRequest, object_id: str, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        context = {"title": "Webhook delivery", "may_resend": self.has_resend_permission(request)}
        return super().change_view(request, object_id, form_url, context)
