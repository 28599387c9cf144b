from functools import partial
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils.decorators import method_decorator
from django.views.decorators.csrf import csrf_protect
from django.views.decorators.debug import sensitive_post_parameters

from channels.accounts import account_store
from channels.actors import Actor
from channels.admin import sign_in
from channels.admin.forms import OWN_FIELDS, AccountForm, account_form, asks_for
from channels.errors import Refused
from channels.models import Account
from channels.oauth import oauth_provider
from channels.providers import provider_for, providers


@admin.register(Account)
class AccountAdmin(admin.ModelAdmin):
    search_fields = ("label", "network", "remote_name")
    actions = None

    def get_urls(self) -> list[URLPattern]:
        views: list[tuple[str, Any, str]] = [
            ("add/<slug:network>/", self.add_on_view, "add_on"),
            ("sign-in/<slug:network>/", partial(sign_in.begin, self), "sign_in"),
            ("<int:pk>/sign-in/", partial(sign_in.begin, self), "sign_in"),
            ("signed-in/", partial(sign_in.finish, self), "signed_in"),
        ]
        ours = [
            path(route, self.admin_site.admin_view(view), name=f"channels_account_{name}")
            for route, view, name in views
        ]
        return ours + super().get_urls()

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"title": "Accounts"})

    def add_view(
        self, request: HttpRequest, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        context = {
            **self.admin_site.each_context(request),
            "opts": self.opts,
            "title": "Add an account",
            "networks": [
                {
                    "blank": Account(network=kind.network),
                    "can": kind.defaults,
                    "signs_in": bool(oauth_provider(kind.network)),
                }
                for kind in sorted(providers(), key=lambda kind: kind.title.casefold())
            ],
        }
        return TemplateResponse(request, "admin/channels/account/networks.html", context)

    def add_on_view(self, request: HttpRequest, network: str) -> HttpResponse:
        if not (kind := provider_for(network)):
            raise Http404
        return super().add_view(request, extra_context={"title": f"Add an account on {kind.title}"})

    @method_decorator([sensitive_post_parameters(), csrf_protect])
    def changeform_view(
        self,
        request: HttpRequest,
        object_id: str | None = None,
        form_url: str = "",
        extra_context: Any = None,
    ) -> HttpResponse:
        """Django's, less its transaction: on SQLite that would stop all publishing for as long as
        the network took to answer."""
        try:
            return self._changeform_view(request, object_id, form_url, extra_context)  # type: ignore[attr-defined]
        except Refused as refusal:  # someone else's change came first
            messages.error(request, f"Nothing was changed. {refusal}")
            return HttpResponseRedirect(request.get_full_path())

    def get_form(
        self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any
    ) -> type[AccountForm]:
        return account_form(_network(request, obj), obj)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        account = context["original"]
        network = _network(request, account)
        context |= {
            "mark": account or Account(network=network),
            "signs_in": bool(oauth_provider(network)),
            "own_fields": OWN_FIELDS,
            "asks": bool(asks_for(network)),
        }
        if account:
            context |= {"title": account.label, "subtitle": None}
        return super().render_change_form(request, context, *args, **kwargs)

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        names = [setting.name for setting in asks_for(_network(request, obj))]
        may_see = not obj or self.has_change_permission(request, obj)
        return [(None, {"fields": [*OWN_FIELDS, *(names if may_see else ())]})]

    def save_model(self, request: HttpRequest, obj: Account, form: Any, change: bool) -> None:
        obj.pk = account_store(form.proposal, Actor.of(request.user)).pk
        obj.refresh_from_db()
        if form.proposal.profile:
            messages.success(request, f"“{obj}” is connected as {obj.remote_name}.")
        for warning in form.proposal.warnings:
            messages.warning(request, warning)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_delete_permission(request, obj) and not (obj and obj.placements.exists())

    def delete_view(
        self, request: HttpRequest, object_id: str, extra_context: Any = None
    ) -> HttpResponse:
        account = self.get_object(request, object_id)
        if account and super().has_delete_permission(request) and account.placements.exists():
            messages.error(request, f"“{account}” has placements. Switch it off instead.")
            return redirect("admin:channels_account_change", account.pk)
        return super().delete_view(request, object_id, extra_context)


def _network(request: HttpRequest, account: Account | None) -> str:
    if account:
        return account.network
    if not (request.resolver_match and "network" in request.resolver_match.kwargs):
        raise Http404  # "Save as new", which this admin does not offer
    return request.resolver_match.kwargs["network"]
