"""A recurrence's rule as people say it, to and from its RRULE."""

from calendar import day_abbr, day_name
from datetime import time
from typing import Any

from django import forms

from campaigns import clocks
from campaigns.admin.forms import LiveForm
from campaigns.admin.previewing import AccountsField
from campaigns.ids import row_id
from campaigns.models import Release
from campaigns.models.recurrences import Recurrence
from campaigns.recurrence.changing import Wish
from campaigns.recurrence.rules import MAX_COUNT, PLACES, UNITS, WEEKDAYS, rule_parse
from channels.errors import FieldRefused

RECENT_RELEASES = 200


def _date(label: str, **options: Any) -> forms.DateField:
    return forms.DateField(
        label=label, widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"), **options
    )


class RecurrenceForm(LiveForm, forms.Form):
    release = forms.ModelChoiceField(Release.objects.none())
    accounts = AccountsField(error_messages={"required": "Tick at least one account."})
    every = forms.IntegerField(min_value=1, max_value=1000, initial=1, required=False)
    unit = forms.ChoiceField(
        choices=[*((freq, f"{unit}s") for freq, unit in UNITS.items()), ("raw", "by an RRULE")],
        initial="WEEKLY",
    )
    weekdays = forms.MultipleChoiceField(
        label="On",
        choices=list(zip(WEEKDAYS, day_abbr, strict=True)),
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )
    place = forms.ChoiceField(
        label="On",
        choices=[
            ("day", "a day of the month"),
            ("last", "the last day"),
            *((n, f"the {word}…") for n, word in PLACES.items()),
        ],
        required=False,
    )
    day = forms.IntegerField(min_value=1, max_value=31, required=False)
    weekday = forms.ChoiceField(choices=list(zip(WEEKDAYS, day_name, strict=True)), required=False)
    rrule = forms.CharField(
        label="RRULE", required=False, help_text="Such as FREQ=YEARLY;BYMONTH=3,9;BYDAY=1MO"
    )
    time = forms.TimeField(
        label="At", widget=forms.TimeInput({"type": "time"}, "%H:%M"), initial=time(9)
    )
    zone = forms.CharField(
        label="Time zone",
        required=False,
        widget=forms.TextInput({"list": "zones", "placeholder": "Each account's own"}),
    )
    starts = _date("From")
    until = _date("Until", required=False, help_text="Empty for no end.")
    times = forms.IntegerField(
        label="Or this many times", min_value=1, max_value=MAX_COUNT, required=False
    )

    def __init__(self, posted: Any, recurrence: Recurrence, asked: str) -> None:
        super().__init__(posted)
        today = clocks.now().date()
        self.initial.update(
            starts=today, day=today.day, weekdays=[WEEKDAYS[today.weekday()]], place="day"
        )
        if recurrence.pk:
            del self.fields["release"]
            self.initial.update(_initial(recurrence))
            return
        in_use, asked = Release.objects.filter(archived=False), self.data.get("release", asked)
        ids = list(in_use.order_by("-pk").values_list("pk", flat=True)[:RECENT_RELEASES])
        if release := in_use.filter(pk=row_id(asked)).first():
            ids.append(release.pk)
            used = release.placements.values_list("account", flat=True).distinct()
            self.initial.update(release=release, accounts=[*used, *release.intended.all()])
        self.fields["release"].queryset = in_use.filter(pk__in=ids).order_by("-pk")  # type: ignore[attr-defined]

    def wish(self) -> Wish:
        """Of what has been typed so far. Raises FieldRefused for what the rule still lacks."""
        for name in self.fields.keys() - {"release", "accounts"}:
            try:
                self.fields[name].clean(self[name].value())
            except forms.ValidationError as error:
                raise FieldRefused(name, f"{self[name].label}: {error.messages[0]}") from None
        get = self.typed
        rrule = get("rrule") if get("unit") == "raw" else self._rrule()
        return Wish(list(get("accounts", [])), rrule, get("starts"), get("time"), get("zone"))

    def _rrule(self) -> str:
        get = self.typed
        parts = {"FREQ": get("unit"), "INTERVAL": get("every") if get("every") != 1 else None}
        if get("unit") == "WEEKLY":
            parts["BYDAY"] = ",".join(day for day in WEEKDAYS if day in get("weekdays"))
            if not parts["BYDAY"]:
                raise FieldRefused("weekdays", "Tick at least one weekday.")
        elif get("unit") == "MONTHLY" and get("place") in ("", "day", "last"):
            parts["BYMONTHDAY"] = -1 if get("place") == "last" else get("day") or get("starts").day
        elif get("unit") == "MONTHLY":
            parts["BYDAY"] = get("place") + get("weekday")
        if get("until") and get("until") < get("starts"):
            raise FieldRefused("until", "It cannot end before it begins.")
        parts |= {"UNTIL": get("until") and f"{get('until'):%Y%m%d}", "COUNT": get("times")}
        return ";".join(f"{name}={value}" for name, value in parts.items() if value)


def _initial(recurrence: Recurrence) -> dict[str, Any]:
    rule = rule_parse(recurrence.rrule)
    initial = {name: getattr(recurrence, name) for name in ("rrule", "starts", "time", "zone")}
    initial |= {"accounts": list(recurrence.accounts.all()), "unit": "raw"}
    if not rule.is_plain:
        return initial
    initial |= {"unit": rule.freq, "every": rule.interval, "times": rule.count}
    initial["until"] = rule.until and rule.until.date()
    days = [WEEKDAYS[day] for _, day in rule.days] or [WEEKDAYS[recurrence.starts.weekday()]]
    initial |= {"weekdays": days, "weekday": days[0]}
    if rule.freq == "MONTHLY" and rule.days:
        initial["place"] = rule.days[0][0]
    elif rule.freq == "MONTHLY":
        (day,) = rule.by["BYMONTHDAY"]
        initial |= {"place": "last"} if day == -1 else {"day": day}
    return initial
