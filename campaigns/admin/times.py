"""Asking for a local time, and correcting a placement's."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest
from django.utils.dateparse import parse_datetime

from campaigns.admin.base import first_few
from campaigns.admin.forms import MergingForm
from campaigns.clocks import When, wall, when_resolve
from campaigns.models import Placement
from channels.errors import FieldRefused


class LocalTimeField(forms.Field):
    """What the audience's clocks read. Django's own field would take it for the server's zone."""

    widget = forms.TextInput(attrs={"type": "datetime-local"})

    def prepare_value(self, value: Any) -> Any:
        return wall(value).replace(" ", "T") if isinstance(value, datetime) else value

    def to_python(self, value: Any) -> datetime | None:
        if not value or isinstance(value, datetime):
            return value or None
        with suppress(ValueError):
            if ":" in value and (parsed := parse_datetime(value.strip())):
                return parsed
        raise forms.ValidationError("Give a date and a time, such as 2027-03-02 09:00.")


class TimeFields(forms.Form):
    when = LocalTimeField(label="Local date and time")
    zone = forms.CharField(
        label="Time zone",
        required=False,
        widget=forms.TextInput({"list": "zones", "placeholder": "The account's own"}),
    )
    second = forms.BooleanField(label="If this hour occurs twice, the second one", required=False)

    def resolve(self, default_zone: str) -> When | None:
        """Call it while cleaning. None if the fields have errors."""
        data = self.cleaned_data
        if not data.keys() >= {"when", "zone", "second"}:
            return None
        try:
            return when_resolve(data["when"], data["zone"] or default_zone, second=data["second"])
        except FieldRefused as refusal:
            self.add_error(refusal.field, str(refusal))
            return None


class PlacementTimeForm(TimeFields, MergingForm):
    together = ("when", "zone", "second")
    moved_to: When | None = None

    class Meta:
        model = Placement
        fields: list[str] = []

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.existing:
            when = self.instance.when
            self.initial.update(when=when.local, zone=when.zone, second=when.second)

    def clean(self) -> dict[str, Any]:
        data = MergingForm.clean(self)
        if self.existing and set(self.together) & set(self.changed_data):
            self.moved_to = self.resolve(self.instance.account.zone)
        return data


def report_oddities(request: HttpRequest, placements: Iterable[Placement]) -> None:
    oddities = {placement.when.oddity for placement in placements} - {""}
    for oddity in first_few(sorted(oddities)):
        messages.warning(request, oddity)
