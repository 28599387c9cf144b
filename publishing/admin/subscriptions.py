"""The page on which a person makes and revokes their own calendar addresses."""

from typing import cast

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from campaigns.admin.pages import page, require
from channels.errors import Refused
from channels.models import Account
from publishing.models.subscriptions import Subscription
from publishing.subscriptions.addresses import subscription_add, subscription_revoke
from publishing.subscriptions.events import AHEAD, BACK


class SubscriptionForm(forms.Form):
    name = forms.CharField(
        label="Where you will use it",
        max_length=100,
        required=False,
        widget=forms.TextInput({"placeholder": "My phone"}),
    )
    account = forms.ModelChoiceField(Account.objects.all(), required=False, empty_label="All")


def subscriptions_view(request: HttpRequest) -> HttpResponse:
    require(request, "view_placement")
    user, address = cast(User, request.user), ""
    if (pk := request.POST.get("revoke", "")).isdecimal() and len(pk) < 19:
        subscription_revoke(user, int(pk))
        messages.success(request, "Revoked. That address no longer works.")
        return redirect("admin:calendar_feed")
    form = SubscriptionForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            path = subscription_add(user, **form.cleaned_data)
        except Refused as refusal:
            form.add_error(None, str(refusal))
        else:
            # Shown in this reply: a redirect would have to store it.
            site = settings.ONCEWARD_PUBLIC_URL
            address = site + path if site else request.build_absolute_uri(path)
            form = SubscriptionForm()
    return page(
        request,
        "leaving/subscriptions",
        title="Calendar feed",
        form=form,
        address=address,
        own=Subscription.objects.filter(user=user).select_related("account").order_by("-pk"),
        back=BACK.days,
        ahead=AHEAD.days,
    )
