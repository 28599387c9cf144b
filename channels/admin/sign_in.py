"""The pages on either side of a person's visit to their Mastodon server."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.contrib.admin.helpers import AdminForm
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import reverse

from channels import http
from channels.accounts import account_propose, account_store
from channels.actors import Actor
from channels.admin.forms import NamingForm, refusals_on, setting_field
from channels.errors import Refused
from channels.models import Account
from channels.oauth import SignIn, oauth_begin, oauth_resume, oauth_token
from channels.providers.mastodon import Mastodon
from channels.text import printable

_SERVER = next(setting for setting in Mastodon.asks_for if setting.name == "server")


def begin(pages: admin.ModelAdmin, request: HttpRequest, pk: int | None = None) -> HttpResponse:
    account = _permitted(pages, request, pk)
    form = (forms.Form if account else NamingForm)(request.POST or None)
    form.fields = {"server": setting_field(_SERVER, account), **form.fields}
    if form.is_valid():
        with refusals_on(form):
            values: dict[str, Any] = form.cleaned_data
            values["server"] = http.server_url(values["server"])
            sign_in = SignIn(redirect_uri=_redirect_uri(request), account_pk=pk, **values)
            return HttpResponseRedirect(oauth_begin(request.session, sign_in))
    fieldsets: Any = [(None, {"fields": list(form.fields)})]
    context = {
        **pages.admin_site.each_context(request),
        "opts": pages.opts,
        "title": f"Reconnect {account}" if account else "Add a Mastodon account",
        "account": account,
        "adminform": AdminForm(form, fieldsets, {}),  # type: ignore[arg-type]
    }
    return TemplateResponse(request, "admin/channels/account/sign_in.html", context)


def finish(pages: admin.ModelAdmin, request: HttpRequest) -> HttpResponse:
    try:
        account = _connect(pages, request)
    except Refused as refusal:
        messages.error(request, f"Nothing was changed. {refusal}")
        return redirect("admin:channels_account_changelist")
    return redirect("admin:channels_account_change", account.pk)


def _connect(pages: admin.ModelAdmin, request: HttpRequest) -> Account:
    sign_in = oauth_resume(request.session, request.GET.get("state", ""))
    existing = _permitted(pages, request, sign_in.account_pk)
    if (error := request.GET.get("error")) == "access_denied":
        raise Refused("Access was denied at the server.")
    if not (code := request.GET.get("code")):
        raise Refused(f"The server refused the sign-in ({printable(error or 'no code', 100)}).")
    token = oauth_token(sign_in, code)
    named = existing or sign_in
    proposal = account_propose(
        existing,
        label=named.label,
        network=Mastodon.network,
        zone=named.zone,
        enabled=named.enabled,
        settings={"server": sign_in.server, "access_token": token},
    )
    if not proposal.profile:
        raise Refused("The server gave a token, but then did not confirm it. Start again.")
    account = account_store(proposal, Actor.of(request.user))
    log = pages.log_change if existing else pages.log_addition
    log(request, account, f"Signed in as {account.remote_name}.")
    messages.success(request, f"“{account}” is connected as {account.remote_name}.")
    for warning in proposal.warnings:
        messages.warning(request, warning)
    return account


def _permitted(pages: admin.ModelAdmin, request: HttpRequest, pk: int | None) -> Account | None:
    may = pages.has_add_permission if pk is None else pages.has_change_permission
    if not may(request):
        raise PermissionDenied
    return None if pk is None else get_object_or_404(Account, pk=pk, network=Mastodon.network)


def _redirect_uri(request: HttpRequest) -> str:
    path = reverse("admin:channels_account_signed_in")
    public = settings.ONCEWARD_PUBLIC_URL
    return public + path if public else request.build_absolute_uri(path)
