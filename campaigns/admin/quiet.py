"""Blackout periods, quiet hours and calendars; and saying that an old approval is still fine."""

import calendar
from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST

from campaigns import clocks
from campaigns.admin.pages import require, route, viewer_zone
from campaigns.admin.sources import SourceAdmin, SourceForm
from campaigns.admin.times import LocalTimeField
from campaigns.models import Sequence
from campaigns.models.quiet import QuietTime
from campaigns.quiet.keeping import calendar_check, quiet_time_delete, quiet_time_save
from campaigns.quiet.second_looks import sequence_confirm
from channels.errors import Refused
from channels.zones import zone_name

Kind = QuietTime.Kind
_SHOWN = 20


class QuietForm(SourceForm):
    zone = forms.CharField(
        label="Time zone",
        required=False,
        widget=forms.TextInput({"list": "zones", "placeholder": "Each account's own"}),
    )

    def clean_zone(self) -> str:
        try:
            return self.cleaned_data["zone"] and zone_name(self.cleaned_data["zone"])
        except Refused as refusal:
            raise forms.ValidationError(str(refusal)) from None


class PeriodForm(QuietForm):
    starts = LocalTimeField(label="From")
    ends = LocalTimeField(label="Until")

    class Meta:
        model = QuietTime
        fields = ["name", "starts", "ends", "zone", "accounts", "enabled"]

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        for name in {"starts", "ends"} & data.keys():
            if data[name].tzinfo or not 2000 <= data[name].year <= 2200:
                self.add_error(name, "Give a local time between 2000 and 2200, with no offset.")
            else:
                data[name] = data[name].isoformat(timespec="minutes")
        if {"starts", "ends"} <= data.keys() and data["ends"] <= data["starts"]:
            self.add_error("ends", "It must end after it starts.")
        return data


class HoursForm(QuietForm):
    from_time = forms.TimeField(label="From", widget=forms.TimeInput({"type": "time"}, "%H:%M"))
    until_time = forms.TimeField(
        label="Until",
        widget=forms.TimeInput({"type": "time"}, "%H:%M"),
        help_text="An earlier time is on the next day. 00:00 to 00:00 is the whole day.",
    )
    weekdays = forms.TypedMultipleChoiceField(
        label="Beginning on",
        choices=list(enumerate(calendar.day_name)),
        coerce=int,
        widget=forms.CheckboxSelectMultiple,
    )

    class Meta:
        model = QuietTime
        fields = ["name", "from_time", "until_time", "zone", "weekdays", "accounts", "enabled"]


class CalendarForm(QuietForm):
    file = forms.FileField(
        label="Or an .ics file", required=False, widget=forms.FileInput({"accept": ".ics"})
    )

    class Meta:
        model = QuietTime
        fields = ["name", "url", "file", "zone", "accounts", "enabled"]
        labels = {"url": "Address to subscribe to"}
        widgets = {"url": forms.TextInput({"inputmode": "url", "placeholder": "https or webcal"})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["zone"].help_text = "For all-day events, and others that name no zone."

    def clean(self) -> dict[str, Any]:
        url, file = self.cleaned_data.get("url"), self.cleaned_data.get("file")
        has_file = self.instance.pk and not self.instance.url
        if not self.errors and ((url and file) or not (url or file or has_file)):
            raise forms.ValidationError("Give either an address or a file.")
        return self.cleaned_data


def _held(count: int) -> str:
    if not count:
        return "No armed post was held."
    return f"{count:,} armed post{pluralize(count, ' is,s are')} held, and back in review."


def _check(request: HttpRequest, quiet_time: QuietTime) -> str:
    return f"The calendar is up to date. {_held(calendar_check(quiet_time, request.user))}"


def _delete(request: HttpRequest, quiet_time: QuietTime) -> str:
    quiet_time_delete(quiet_time, request.user)
    return f"“{quiet_time}” was removed. Any posts that it held stay in review."


@admin.register(QuietTime)
class QuietTimeAdmin(SourceAdmin):
    folder = "quiet"
    acts = {"check": ("change_quiettime", _check), "remove": ("delete_quiettime", _delete)}

    def blank(self, request: HttpRequest) -> QuietTime:
        kind = request.GET.get("kind")
        return QuietTime(kind=kind if kind in Kind.values else Kind.PERIOD, weekdays=[*range(7)])

    def form_of(self, request: HttpRequest, row: QuietTime) -> type[SourceForm]:
        kinds = {Kind.PERIOD: PeriodForm, Kind.HOURS: HoursForm, Kind.CALENDAR: CalendarForm}
        return kinds[Kind(row.kind)]

    def store(self, request: HttpRequest, form: SourceForm) -> str:
        data = form.cleaned_data
        count = quiet_time_save(form.instance, data["accounts"], request.user, data.get("file"))
        return f"Saved. {_held(count)}"

    def details(self, request: HttpRequest, row: QuietTime) -> dict[str, Any]:
        if row.kind != Kind.CALENDAR:
            return {}
        coming = row.spans.filter(end__gt=clocks.now()).order_by("start", "pk")
        zone = ZoneInfo(viewer_zone(request))

        def wall(at: datetime, floating: bool) -> datetime:
            return (at if floating else at.astimezone(zone)).replace(tzinfo=None)

        events = []
        for span in coming[:_SHOWN]:
            start, end = wall(span.start, span.floating), wall(span.end, span.floating)
            all_day = span.floating and start.time() == end.time() == datetime.min.time()
            last = end - timedelta(days=1) if all_day else end
            events.append({"span": span, "start": start, "end": last, "all_day": all_day})
        return {"events": events, "count": coming.count()}


@require_POST
def still_fine(request: HttpRequest, pk: int) -> HttpResponse:
    require(request, "arm_sequence")
    sequence = get_object_or_404(Sequence, pk=pk)
    try:
        sequence_confirm(sequence, request.user)
        messages.success(request, f"Recorded: “{sequence}” is still fine.")
    except Refused as refusal:
        messages.warning(request, str(refusal))
    return redirect("admin:index")


urlpatterns = [route("sequences/<int:pk>/still-fine/", still_fine, "still_fine")]
