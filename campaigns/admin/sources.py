"""What the pages of feeds and quiet times share. They call out, so they hold no transaction."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed, HttpResponseRedirect
from django.urls import URLPattern, reverse

from campaigns.admin.base import EditorialAdmin, change_url
from campaigns.admin.pages import page
from campaigns.sources import source_address
from channels.errors import Refused
from channels.models import Account

Act = Callable[[HttpRequest, Any], str]  # returns what to tell the person


class SourceForm(forms.ModelForm):
    accounts = forms.ModelMultipleChoiceField(
        Account.objects.order_by("label"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Tick none for all accounts, those added later too.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not self.instance.pk:
            del self.fields["enabled"]

    def clean_url(self) -> str:
        try:
            return self.cleaned_data["url"] and source_address(self.cleaned_data["url"])
        except Refused as refusal:
            raise forms.ValidationError(str(refusal)) from None


class SourceAdmin(EditorialAdmin):
    folder: str  # of its templates
    acts: dict[str, tuple[str, Act]]  # by name, with the right that each takes

    def form_of(self, request: HttpRequest, row: Any) -> type[SourceForm]:
        raise NotImplementedError

    def store(self, request: HttpRequest, form: SourceForm) -> str:
        raise NotImplementedError

    def details(self, request: HttpRequest, row: Any) -> dict[str, Any]:
        raise NotImplementedError

    def blank(self, request: HttpRequest) -> Any:
        return self.model()

    def get_urls(self) -> list[URLPattern]:
        return [self.route("<int:pk>/do/<slug:act>/", self.act_view, "do"), *super().get_urls()]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        title = str(self.opts.verbose_name_plural).capitalize()
        rows = self.get_queryset(request).prefetch_related("accounts")
        return page(request, f"{self.folder}/list", title=title, rows=rows)

    def changeform_view(
        self, request: HttpRequest, object_id: str | None = None, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        row = self.viewable(request, object_id) if object_id else self.blank(request)
        may = self.has_change_permission(request) if row.pk else self.has_add_permission(request)
        is_post = request.method == "POST"
        if not may and (is_post or not row.pk):
            raise PermissionDenied
        stored = self.viewable(request, object_id) if object_id else None  # the form changes `row`
        form = self.form_of(request, row)(
            request.POST if is_post else None, request.FILES or None, instance=row
        )
        if not may:
            form.fields.pop("url", None)  # it may hold a secret
        if form.is_valid():
            try:
                messages.success(request, self.store(request, form))
                return HttpResponseRedirect(change_url(row))
            except Refused as refusal:
                form.add_error(None, f"{refusal} Nothing was saved.")
        context = self.details(request, stored) if stored else {}
        title = str(stored or f"New {getattr(row, 'kind_name', self.opts.verbose_name)}")
        context |= {"title": title, "row": stored, "form": form, "editable": may}
        return page(request, f"{self.folder}/form", **context)

    def act_view(self, request: HttpRequest, pk: int, act: str) -> HttpResponse:
        if request.method != "POST":
            return HttpResponseNotAllowed(["POST"])
        row = self.viewable(request, str(pk))
        if act not in self.acts or not request.user.has_perm(f"campaigns.{self.acts[act][0]}"):
            raise PermissionDenied
        try:
            messages.success(request, self.acts[act][1](request, row))
        except Refused as refusal:
            messages.error(request, str(refusal))
        listed = reverse(f"admin:campaigns_{self.opts.model_name}_changelist")
        return HttpResponseRedirect(change_url(row) if row.pk else listed)
