"""The directory of people whom copy mentions."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse

from campaigns.admin.base import EditorialAdmin
from campaigns.admin.forms import MergingForm
from campaigns.mentions import Directory, name_key
from campaigns.models import Person
from channels.providers import providers
from channels.providers.linkedin.text import MENTION


class HandleField(forms.CharField):
    def clean(self, value: Any) -> str:
        handle = super().clean(value)
        if MENTION.fullmatch(handle) and handle.isprintable():  # LinkedIn's holds a whole name
            return handle
        if len(handle.split()) > 1 or "://" in handle or not handle.isprintable():
            raise forms.ValidationError("Give the handle alone, such as @ada@social.example.")
        return f"@{handle}" if handle[:1].isalnum() and "/" not in handle else handle


class PersonForm(MergingForm):
    class Meta:
        model = Person
        fields = ["name"]
        help_texts = {
            "name": "In copy, write @{Name}. Copy takes up a change when it is next saved."
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for kind in providers():
            self.fields[f"on_{kind.network}"] = HandleField(
                label=f"Handle on {kind.title}",
                required=False,
                max_length=300,
                initial=self.instance.handles.get(kind.network, ""),
            )

    def clean_name(self) -> str:
        name = self.cleaned_data["name"]
        if Directory().people.get(name_key(name), self.instance) != self.instance:
            raise forms.ValidationError("The directory already has someone of this name.")
        return name


@admin.register(Person)
class PersonAdmin(EditorialAdmin):
    form = PersonForm
    change_form_template = "admin/composer/person.html"
    list_display = ["name", "written_as", "known_as"]
    search_fields = ["name"]
    sortable_by = []

    def written_as(self, person: Person) -> str:
        return f"@{{{person.name}}}"

    @admin.display(description="Handles")
    def known_as(self, person: Person) -> str:
        return " · ".join(person.handles.values())

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ["name"]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm("campaigns.delete_person")  # copy keeps its own handles

    def save_model(self, request: HttpRequest, obj: Person, form: Any, change: bool) -> None:
        typed = {kind.network: form.cleaned_data[f"on_{kind.network}"] for kind in providers()}
        obj.handles = {
            network: handle for network, handle in (obj.handles | typed).items() if handle
        }
        obj.save()

    def next_url(self, request: HttpRequest, obj: Person) -> str:
        return reverse("admin:campaigns_person_changelist")
