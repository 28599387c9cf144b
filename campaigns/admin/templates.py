"""The list of templates, and the page on which one is edited beside an example."""

from dataclasses import asdict
from datetime import datetime, time, timedelta
from typing import Any, cast

from django import forms
from django.contrib import admin
from django.db import IntegrityError, transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from campaigns import clocks
from campaigns.admin.base import change_url
from campaigns.admin.forms import LiveForm, TextField
from campaigns.admin.lists import ArchivedFilter
from campaigns.admin.pages import viewer_zone
from campaigns.admin.previewing import AccountsField, PreviewingAdmin
from campaigns.admin.times import LocalTimeField
from campaigns.clocks import when_resolve
from campaigns.drafting import BLANK, BLANKS, text_start
from campaigns.models import Release
from campaigns.models.templates import SequenceTemplate
from campaigns.templating.saving import template_save
from campaigns.templating.steps import UNITS, Step
from channels.errors import Refused
from channels.models import Account

urlpatterns: list = []
MAX_STEPS = 20
MAX_DELAY = timedelta(days=731)
EXAMPLE = Release(
    title="On tides",
    proposition="The sea is late, and the moon is why.",
    url="https://example.org/tides",
)


class TemplateForm(LiveForm, forms.ModelForm):
    example = LocalTimeField(label="If it were released on", required=False)

    class Meta:
        model = SequenceTemplate
        fields = ["name", "archived"]


class StepForm(forms.Form):
    count = forms.IntegerField(
        label="After", min_value=0, max_value=100_000, initial=1, help_text="0 is at release."
    )
    unit = forms.ChoiceField(label="Unit", choices=[(u, f"{u}s") for u in UNITS], initial="day")
    at = forms.TimeField(
        required=False,
        widget=forms.TimeInput({"type": "time"}, "%H:%M"),
        help_text="In the account's zone. Empty keeps the release's time.",
    )
    accounts = AccountsField(required=False)
    pattern = TextField(
        label="Copy",
        required=False,
        max_length=5000,
        widget=forms.Textarea({"rows": 2, "dir": "auto", "placeholder": "The release's own copy"}),
        help_text="{title}, {proposition} and {url} are filled in.",
    )

    def has_changed(self) -> bool:
        return True  # a step that was added and left as it came is still a step

    def clean_pattern(self) -> str:
        pattern = self.cleaned_data["pattern"]
        if unknown := [name for name in BLANK.findall(pattern) if name not in BLANKS]:
            raise forms.ValidationError(
                f"{{{unknown[0]}}} cannot be filled in. Use {{title}}, {{proposition}} or {{url}}."
            )
        return pattern

    def clean(self) -> None:
        if self.errors:
            return
        step = self.step
        if step.at and step.unit not in ("day", "week"):
            self.add_error("at", "A time of day goes only with days or weeks.")
        if step.delay > MAX_DELAY:
            self.add_error("count", "A step may come up to two years after the release.")

    @property
    def step(self) -> Step:
        data = self.cleaned_data
        at = f"{data['at']:%H:%M}" if data["at"] else ""
        accounts = [account.pk for account in data["accounts"]] or None
        return Step(data["count"], data["unit"], at, accounts, data["pattern"])


StepForms = forms.formset_factory(
    StepForm, extra=0, can_delete=True, max_num=MAX_STEPS, validate_max=True, absolute_max=100
)


@admin.register(SequenceTemplate)
class TemplateAdmin(PreviewingAdmin):
    page_name = "template"
    list_display = ["name", "steps"]
    list_filter = [ArchivedFilter]

    @admin.display(description="Steps")
    def steps(self, template: SequenceTemplate) -> str:
        return " · ".join(map(str, template.steps))

    def work(
        self, request: HttpRequest, row: Any, *, saving: bool
    ) -> dict[str, Any] | HttpResponse:
        title, posted, problems = row.name or "New template", request.POST or None, []
        nine = datetime.combine(clocks.now().date() + timedelta(days=1), time(9))
        form = TemplateForm(posted, instance=row, initial={"example": nine})
        steps = row.steps or [Step()]
        step_forms: Any = StepForms(posted, initial=[asdict(s) for s in steps], prefix="step")
        if posted:
            valid = step_forms.is_valid()
            kept = [f for f in step_forms if not f["DELETE"].value()]
            steps = [f.step for f in kept if f.is_valid()]
            if not saving:
                problems = [e for f in kept for errors in f.errors.values() for e in errors]
                form.hush()
            elif form.is_valid() and valid:
                if not (problems := self._save(request, row, steps)):
                    return redirect(change_url(row))
            else:
                problems = ["Nothing was saved: see what is marked."]
        example = _example(steps, form.typed("example") or nine, viewer_zone(request))
        context = {"title": title, "form": form, "step_forms": step_forms, "example": example}
        return context | {"problems" if saving else "doubts": problems}

    def _save(self, request: HttpRequest, row: SequenceTemplate, steps: list[Step]) -> list[str]:
        is_new = not row.pk
        try:
            with transaction.atomic():
                template_save(row, steps, cast(Any, request.user))
                log = self.log_addition if is_new else self.log_change
                log(request, row, f"Steps: {self.steps(row)}")
        except Refused as refusal:
            return list(refusal.problems)
        except IntegrityError:
            return ["Someone else has just saved a template of this name."]
        self.message_user(request, "Saved. Sequences that it has already planned stay as they are.")
        return []


def _example(steps: list[Step], at: datetime, own_zone: str) -> list[dict[str, Any]]:
    """Each step's words, and its time for each audience that it reaches."""
    accounts, shown = list(Account.objects.all()), []
    for step in sorted(steps, key=lambda step: (step.delay, step.at)):
        zones = sorted({a.zone for a in accounts if step.is_for(a)}) if accounts else [own_zone]
        try:
            times = [step.when(when_resolve(at, zone)) for zone in zones]
        except Refused:
            times = []
        text = text_start(EXAMPLE, lambda text: True, step.pattern)
        shown.append({"step": step, "times": times, "text": text})
    return shown
