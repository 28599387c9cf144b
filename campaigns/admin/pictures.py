"""A release's pictures: uploading them on its page, and showing them to staff."""

from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.core.files.storage import default_storage
from django.db import models
from django.http import FileResponse, Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.utils.cache import patch_cache_control

from campaigns.admin.forms import MergingForm, RowsFormSet, TextField
from campaigns.library import asset_store
from campaigns.models import Asset, Media
from channels.content import Picture, Video
from channels.errors import Refused


class PictureForm(MergingForm):
    file = forms.FileField(
        label="File", required=False, widget=forms.FileInput({"accept": "image/*"})
    )
    # A browser forgets the chosen file when a form comes back with an error. This does not.
    uploaded = forms.ModelChoiceField(Asset.objects.all(), required=False, widget=forms.HiddenInput)
    position = forms.IntegerField(label="Order", required=False, min_value=0, max_value=999)

    class Meta:
        model = Media
        fields = ["alt", "position"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["alt"].widget.attrs["placeholder"] = (
            "What it shows, for those who cannot see it"
        )
        if self.existing:
            self.fields["file"].label = "Replace with"
        else:
            self.initial.pop("position", None)

    def clean(self) -> dict[str, Any]:
        data = super().clean()
        try:
            if data.get("file"):
                self.instance.asset = asset_store(data["file"])
                self.repost("uploaded", str(self.instance.asset_id))
            elif data.get("uploaded"):
                self.instance.asset = data["uploaded"]
        except Refused as refusal:
            self.add_error("file", str(refusal))
        if not self.instance.asset_id and "file" not in self.errors:
            self.add_error("file", "Choose a file.")
        return data


class PictureFormSet(RowsFormSet):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.instance.picture_forms = self  # renderings are checked together with the pictures

    def clean(self) -> None:
        kept = self.kept()
        last = max((form.cleaned_data.get("position") or 0 for form in kept), default=0)
        for form in kept:
            if form.cleaned_data.get("position") is None:
                form.instance.position = last = last + 1

    def pictures(self) -> list[Picture | Video]:
        rows = sorted((form.instance for form in self.kept()), key=lambda row: row.position)
        return [row.file for row in rows]


class PictureInline(admin.StackedInline):
    model = Media
    form = PictureForm
    formset = PictureFormSet
    formfield_overrides = {
        models.TextField: {"form_class": TextField, "widget": forms.Textarea({"rows": 2})}
    }
    extra = 0
    template = "admin/editorial/inlines/pictures.html"


def picture_view(request: HttpRequest, path: str) -> HttpResponseBase:
    if not any(request.user.has_perm(f"campaigns.{verb}_release") for verb in ("view", "change")):
        raise PermissionDenied
    if not default_storage.exists(path):
        raise Http404
    response = FileResponse(default_storage.open(path))
    patch_cache_control(response, private=True, max_age=3600)
    return response
