"""The library's pages."""

from collections import defaultdict
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse

from campaigns.admin.base import EditorialAdmin
from campaigns.admin.forms import MergingForm, TextField
from campaigns.admin.lists import ArchivedFilter
from campaigns.library import MAX_UPLOAD_BYTES
from campaigns.models import Asset
from channels.content import Video
from channels.fitting import Version, file_version
from channels.models import Account
from channels.videos import video_obstacle

_USES_SHOWN = 30


class KindFilter(admin.SimpleListFilter):
    title = parameter_name = "kind"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("image", "Pictures"), ("video", "Video")]

    def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
        kind = self.value()
        return queryset.filter(mime__startswith=kind) if kind in ("image", "video") else queryset


class AssetForm(MergingForm):
    class Meta:
        model = Asset
        fields = ["name", "alt", "archived"]
        field_classes = {"alt": TextField}
        widgets = {"alt": forms.Textarea({"rows": 3, "dir": "auto"})}
        help_texts = {
            "alt": "Each new use starts from this. Releases that use it now keep their own.",
            "archived": "It leaves the library's lists. Releases that use it keep it.",
        }


@admin.register(Asset)
class AssetAdmin(EditorialAdmin):
    form = AssetForm
    list_filter = [KindFilter, ArchivedFilter]
    list_per_page = 48
    ordering = ["-id"]
    search_fields = ["name", "alt"]
    change_list_template = "admin/media/library.html"
    change_form_template = "admin/media/asset.html"

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"max_bytes": MAX_UPLOAD_BYTES})

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return HttpResponseRedirect(reverse("admin:campaigns_asset_changelist"))

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        asset = context["original"]
        file = asset.file
        uses = list(asset.uses.select_related("release").order_by("-pk")[: _USES_SHOWN + 1])
        context.update(
            file=file,
            obstacle=isinstance(file, Video) and video_obstacle(file, None),
            uses=uses[:_USES_SHOWN],
            more_uses=len(uses) > _USES_SHOWN,
            versions=lambda: _versions(asset),  # when it is drawn, outside any transaction
        )
        return super().render_change_form(request, context, *args, **kwargs)


def _versions(asset: Asset) -> list[tuple[str, Version, list[str]]]:
    """By network, and apart where two of its servers have different limits."""
    file, labels = asset.file, defaultdict(list)
    for account in Account.objects.order_by("network", "label"):
        if rules := account.rules():
            labels[rules.title, file_version(file, rules.abilities)].append(account.label)
    return [(*key, names) for key, names in labels.items()]
