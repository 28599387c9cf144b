"""The pages on either side of a person's visit to their network."""

from dataclasses import replace
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import reverse

from channels import http, oauth
from channels.accounts import account_propose, account_store
from channels.actors import Actor
from channels.admin.forms import NamingForm, refusals_on, setting_field
from channels.errors import Refused
from channels.models import Account, OAuthApp
from channels.providers.oauth import CLIENT, Choice, OAuthProvider
from channels.providers.types import Setting
from channels.text import printable


def begin(
    pages: admin.ModelAdmin, request: HttpRequest, network: str = "", pk: int | None = None
) -> HttpResponse:
    account = _permitted(pages, request, pk)
    if not (kind := oauth.oauth_provider(account.network if account else network)):
        raise Http404
    redirect_uri = _redirect_uri(request)
    way = kind.way_of(account.settings) if account else request.GET.get("way", "")
    if way and way not in kind.other_ways:
        raise Http404
    form = _form(request, kind, way, account)
    if form.is_valid():
        with refusals_on(form):
            values: dict[str, Any] = form.cleaned_data
            client = [values.pop(setting.name, "") for setting in CLIENT]
            server = http.server_url(values.pop("server"))
            values["settings"] = {s.name: values.pop(s.name) or s.default for s in _tunable(kind)}
            sign_in = oauth.SignIn(kind.network, server, redirect_uri, way, pk, **values)
            return HttpResponseRedirect(oauth.oauth_begin(request.session, sign_in, *client))
    return _page(
        pages,
        request,
        "sign_in",
        title=f"Reconnect {account}" if account else f"Add an account on {kind.title}",
        account=account,
        network=kind.title,
        mark=Account(network=kind.network),
        oauth=kind.other_ways.get(way, kind.oauth),
        ways={"": kind.oauth, **kind.other_ways} if kind.other_ways and not account else {},
        redirect_uri=redirect_uri,
        form=form,
    )


def _tunable(kind: type[OAuthProvider]) -> list[Setting]:
    """Asked beforehand, because a default such as a retired API version would stop the sign-in."""
    return [s for s in kind.asks_for if s.default and not s.secret and s.name != "server"]


def _form(
    request: HttpRequest, kind: type[OAuthProvider], way: str, account: Account | None
) -> forms.Form:
    form: Any = (forms.Form if account else NamingForm)(request.POST or None)
    server = setting_field(next(s for s in kind.asks_for if s.name == "server"), account)
    tunable = {s.name: setting_field(replace(s, required=False), account) for s in _tunable(kind)}
    if not kind.oauth.guide:
        form.fields = {"server": server, **form.fields, **tunable}
        return form
    client_id, secret = (setting_field(setting, None) for setting in CLIENT)
    client_id.required = True
    apps = OAuthApp.objects.filter(network=oauth.app_network(kind.network, way))
    if app := apps.filter(server=server.initial, redirect_uri=_redirect_uri(request)).first():
        client_id.initial = app.client_id
        secret.help_text = "Leave it blank to use the stored one."
    elif account:
        client_id.initial = account.settings.get("client_id")
    form.fields |= {"client_id": client_id, "client_secret": secret, **tunable, "server": server}
    return form


def finish(pages: admin.ModelAdmin, request: HttpRequest) -> HttpResponse:
    """The network sends the person here. So does our own question of which page to connect."""
    try:
        given = request.POST or request.GET
        sign_in = oauth.oauth_resume(request.session, given.get("state", ""))
        existing = _permitted(pages, request, sign_in.account_pk)
        choices = _picked(request, sign_in) if sign_in.offered else _granted(request, sign_in)
        if existing and len(choices) > 1:
            own = [c for c in choices if c.settings.items() <= existing.settings.items()]
            choices = own or choices
        if len(choices) > 1:
            offered = replace(sign_in, offered=[oauth.packed(choice) for choice in choices])
            state = oauth.oauth_keep(request.session, offered)
            names = [printable(choice.name, 200) for choice in choices]
            context = {"title": "Which one?", "mark": Account(network=sign_in.network)}
            return _page(pages, request, "choose", state=state, names=names, **context)
        account = _connect(pages, request, sign_in, existing, choices[0])
    except Refused as refusal:
        messages.error(request, f"Nothing was changed. {refusal}")
        return redirect("admin:channels_account_changelist")
    return redirect("admin:channels_account_change", account.pk)


def _granted(request: HttpRequest, sign_in: oauth.SignIn) -> list[Choice]:
    if (error := request.GET.get("error")) == "access_denied":
        raise Refused("Access was denied at the server.")
    if not (code := request.GET.get("code")):
        raise Refused(f"The server refused the sign-in ({printable(error or 'no code', 100)}).")
    return oauth.oauth_choices(sign_in, code)


def _picked(request: HttpRequest, sign_in: oauth.SignIn) -> list[Choice]:
    every = {str(number): oauth.unpacked(data) for number, data in enumerate(sign_in.offered)}
    picked = every.get(request.POST.get("choice", ""))
    return [picked] if picked else list(every.values())


def _connect(
    pages: admin.ModelAdmin,
    request: HttpRequest,
    sign_in: oauth.SignIn,
    existing: Account | None,
    choice: Choice,
) -> Account:
    named = existing or sign_in
    proposal = account_propose(
        existing,
        label=named.label,
        network=sign_in.network,
        zone=named.zone,
        enabled=named.enabled,
        settings=oauth.oauth_settings(sign_in, choice),
        issued=choice.session,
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


def _page(pages: admin.ModelAdmin, request: HttpRequest, name: str, **context: Any) -> HttpResponse:
    context = {**pages.admin_site.each_context(request), "opts": pages.opts, **context}
    return TemplateResponse(request, f"admin/channels/account/{name}.html", context)


def _permitted(pages: admin.ModelAdmin, request: HttpRequest, pk: int | None) -> Account | None:
    may = pages.has_add_permission if pk is None else pages.has_change_permission
    if not may(request):
        raise PermissionDenied
    return None if pk is None else get_object_or_404(Account, pk=pk)


def _redirect_uri(request: HttpRequest) -> str:
    path = reverse("admin:channels_account_signed_in")
    public = settings.ONCEWARD_PUBLIC_URL
    return public + path if public else request.build_absolute_uri(path)
