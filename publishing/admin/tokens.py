"""The page on which people make and revoke their own tokens. A superuser can revoke anyone's."""

from typing import Any, cast

from django import forms
from django.contrib import admin, messages
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern
from django.views.decorators.http import require_POST

from campaigns.admin.pages import page, route
from channels.errors import FieldRefused
from publishing.api.tokens import scopes_open_to, token_add, token_revoke
from publishing.models.api import Scope, Token

_LIST = "publishing_token_changelist"


class TokenForm(forms.Form):
    name = forms.CharField(label="What is it for?", max_length=100)
    days = forms.TypedChoiceField(
        label="Expires",
        choices=[(30, "In 30 days"), (90, "In 90 days"), (365, "In a year"), ("", "Never")],
        coerce=int,
        empty_value=None,
        required=False,
        initial=365,
    )
    scopes = forms.MultipleChoiceField(
        initial=[Scope.READ],
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Tick at least one."},
    )

    def __init__(self, data: Any, user: User) -> None:
        super().__init__(data)
        field: Any = self.fields["scopes"]
        field.choices = [(scope.value, scope.label) for scope in scopes_open_to(user)]


def _tokens(user: User) -> QuerySet[Token]:
    return Token.objects.all() if user.is_superuser else Token.objects.filter(user=user)


def tokens_view(request: HttpRequest) -> HttpResponse:
    user, secret = cast(User, request.user), ""
    form = TokenForm(request.POST if request.method == "POST" else None, user)
    if form.is_valid():
        try:
            # Shown in the answer itself: a message would leave it in a cookie.
            secret = token_add(user, **form.cleaned_data)
        except FieldRefused as refusal:
            form.add_error(refusal.field, str(refusal))
    tokens = _tokens(user).filter(revoked_at=None).select_related("user").order_by("-pk")
    return page(request, "tokens", title="API tokens", form=form, secret=secret, tokens=tokens)


@require_POST
def revoke_view(request: HttpRequest, pk: int) -> HttpResponse:
    token_revoke(token := get_object_or_404(_tokens(cast(User, request.user)), pk=pk))
    messages.success(request, f"“{token}” is revoked. Whatever uses it is now refused.")
    return redirect(f"admin:{_LIST}")


@admin.register(Token)
class TokenAdmin(admin.ModelAdmin):
    """Only its place in the menu."""

    def has_module_permission(self, request: HttpRequest) -> bool:
        return request.user.has_module_perms("campaigns")

    def get_model_perms(self, request: HttpRequest) -> dict[str, bool]:
        return {"view": True}

    def get_urls(self) -> list[URLPattern]:
        return [route("", tokens_view, _LIST)]


urlpatterns = [route("publishing/token/<int:pk>/revoke/", revoke_view, "token_revoke")]
