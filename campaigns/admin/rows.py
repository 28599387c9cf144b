"""The placements on a sequence's page. They are written through the ledger, never saved."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from campaigns.admin.forms import RowsFormSet
from campaigns.admin.lists import count_up_to
from campaigns.admin.times import PlacementTimeForm
from campaigns.clocks import when_resolve
from campaigns.editing import (
    main_rendering,
    placement_cancel,
    placement_move,
    placement_plan,
    why_fixed,
)
from campaigns.ids import row_id
from campaigns.ledger import Changes
from campaigns.models import Placement, Release, Rendering
from campaigns.states import State
from channels.errors import FieldRefused

MAX_ROWS = 36
_IDENTITY = ["release", "account", "occurrence"]


class RowForm(PlacementTimeForm):
    cancel = forms.BooleanField(required=False)
    rendering: Rendering

    class Meta:
        model = Placement
        fields = _IDENTITY

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in _IDENTITY if self.existing else ["cancel"]:
            del self.fields[name]
        if self.existing and self.is_bound and self.add_prefix("when") not in self.data:
            for name in self.together:  # it was shown read-only
                self.fields[name].disabled = True

    @property
    def fixed(self) -> bool:
        return bool(why_fixed(self.instance))

    @property
    def offers_second(self) -> bool:
        if not self.existing or self["second"].value():
            return True
        return when_resolve(self.instance.when.local, self.instance.zone, second=True).second

    def clean(self) -> dict[str, Any]:
        data = super().clean()
        if not self.existing and (account := data.get("account")):
            self.moved_to = self.resolve(account.zone)
            if release := data.get("release"):
                try:
                    self.rendering = main_rendering(release, account)
                except FieldRefused as refusal:
                    self.add_error(refusal.field, str(refusal))
        return data


class RowFormSet(RowsFormSet):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        rows: Any = self.queryset
        self.too_many = count_up_to(rows, MAX_ROWS + 1) > MAX_ROWS
        if self.is_bound:
            # The rows that the page showed, whatever has been added since.
            posted = [self.data.get(f"{self.prefix}-{n}-id", "") for n in range(MAX_ROWS)]
            self.queryset = rows.filter(pk__in=[row_id(pk) for pk in posted if pk])
        elif self.too_many:
            self.queryset = rows.none()
        elif not self.get_queryset():
            self.extra = 1

    def clean(self) -> None:
        planned = set()
        for form in self.kept():
            if form.existing:
                continue
            identity = {name: form.cleaned_data[name] for name in _IDENTITY}
            stored = self.instance.pk and self.instance.placements.filter(**identity).exists()
            if stored or tuple(identity.values()) in planned:
                form.add_error(
                    "occurrence",
                    "This sequence already has that release on that account as that occurrence. "
                    "Give a repeat its own, such as day-3.",
                )
            planned.add(tuple(identity.values()))

    def apply(self, changes: Changes, by_approver: bool) -> tuple[list[Placement], list[Placement]]:
        """Returns the placements that have a new time, and those that went back to review."""
        self.new_objects, self.changed_objects, self.deleted_objects = [], [], []
        edited = [form for form in self.kept() if form.has_changed()]
        locked = Placement.objects.filter(pk__in=[f.instance.pk for f in edited if f.existing])
        placements = {placement.pk: placement for placement in locked.locked().with_copy()}
        timed, taken_back = [], []
        for form in edited:
            if not form.existing:
                placement = placement_plan(
                    changes,
                    sequence=self.instance,
                    account=form.cleaned_data["account"],
                    rendering=form.rendering,
                    occurrence=form.cleaned_data["occurrence"],
                    when=form.moved_to,
                )
                self.new_objects.append(placement)
                timed.append(placement)
                continue
            placement = placements[form.instance.pk]
            self.changed_objects.append((placement, form.changed_data))
            if form.cleaned_data["cancel"]:
                placement_cancel(changes, placement)
            elif form.moved_to:
                was = placement.state
                placement_move(changes, placement, form.moved_to, by_approver=by_approver)
                timed.append(placement)
                if was != placement.state == State.DRAFT:
                    taken_back.append(placement)
        return timed, taken_back


class PlacementInline(admin.StackedInline):
    model = Placement
    form = RowForm
    formset = RowFormSet
    autocomplete_fields = ["release"]
    can_delete = False
    extra = 0
    template = "admin/editorial/inlines/placements.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        rows = super().get_queryset(request).defer("payload").order_by("instant", "pk")
        return rows.prefetch_related("release", "account")

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "release":
            kwargs["queryset"] = Release.objects.filter(archived=False)
        if db_field.is_relation:  # without the admin's add and edit pop-ups
            return self.formfield_for_foreignkey(db_field, request, **kwargs)
        return super().formfield_for_dbfield(db_field, request, **kwargs)
