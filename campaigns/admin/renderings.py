"""A release's main renderings, on its page, and a placement's own, on a page apart."""

from functools import cached_property
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern

from campaigns.admin.base import EditorialAdmin, change_url, report_taken_back
from campaigns.admin.copy import CopyForm, judges
from campaigns.admin.forms import RowsFormSet
from campaigns.editing import placement_rewrite
from campaigns.ledger import changing
from campaigns.models import Placement, Rendering
from campaigns.states import State
from channels.actors import Actor
from channels.models import Account
from channels.providers import providers


class MainCopyForm(CopyForm):
    network = forms.ChoiceField(widget=forms.HiddenInput)

    class Meta(CopyForm.Meta):
        fields = ["network", *CopyForm.Meta.fields]

    def has_changed(self) -> bool:
        return bool(set(self.changed_data) - {"network"})


class RenderingFormSet(RowsFormSet):
    """Offers an empty rendering for each network that has an account and no copy yet."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.written = {rendering.network for rendering in self.get_queryset()}
        in_use = {account.network for account in self.accounts}
        known = {kind.network for kind in providers()}
        self.networks = sorted(in_use | known | self.written)
        self.initial_extra = [{"network": n} for n in sorted((in_use or known) - self.written)]
        self.extra = len(self.initial_extra)

    @cached_property
    def accounts(self) -> list[Account]:
        return list(Account.objects.all())

    def add_fields(self, form: Any, index: int | None) -> None:
        super().add_fields(form, index)
        form.fields["network"].choices = [(network, network) for network in self.networks]
        form.fields["network"].disabled = form.existing
        form.judge_by(judges(form["network"].value() or "", self.accounts))
        if "DELETE" in form.fields and getattr(form.instance, "in_use", False):
            form.fields["DELETE"].disabled = True

    def clean(self) -> None:
        pictures = self.instance.picture_forms
        taken = set(self.written)
        for form in self.kept():
            if not form.existing and form.instance.network in taken:
                form.add_error(
                    None,
                    f"Someone else has just written the {form.network_title} rendering. "
                    "Copy your text, then open this page afresh.",
                )
            elif pictures.is_valid() and (form.has_changed() or pictures.has_changed()):
                form.check(self.instance, pictures.pictures())
            taken.add(form.instance.network)


class RenderingInline(admin.StackedInline):
    model = Rendering
    form = MainCopyForm
    formset = RenderingFormSet
    template = "admin/editorial/inlines/renderings.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        in_use = Exists(Placement.objects.filter(rendering=OuterRef("pk")))
        main = super().get_queryset(request).filter(main=True)
        return main.annotate(in_use=in_use).order_by("network")


class OwnCopyForm(CopyForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.placements = list(self.instance.placements.select_related("account", "release"))
        self.judge_by(judges(self.instance.network, [p.account for p in self.placements]))

    def full_clean(self) -> None:
        super().full_clean()
        if self.is_bound and not self.errors and self.has_changed():
            release = self.instance.release
            self.check(release, release.files)


@admin.register(Rendering)
class RenderingAdmin(EditorialAdmin):
    form = OwnCopyForm
    change_form_template = "admin/editorial/rendering.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return super().get_queryset(request).filter(main=False)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return False  # reached from its placement

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return redirect("admin:campaigns_placement_changelist")

    def lock(self, row: Rendering) -> None:
        list(row.placements.locked().values("pk"))

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        if not form.has_changed():
            return
        with changing(Actor.of(request.user)) as changes:
            placements = list(form.instance.placements.locked().with_copy())
            approved = [placement for placement in placements if placement.state != State.DRAFT]
            for placement in placements:
                placement_rewrite(changes, placement, form.instance)
        report_taken_back(request, [p for p in approved if p.state == State.DRAFT])

    def next_url(self, request: HttpRequest, obj: Rendering) -> str:
        return change_url(obj.placements.first() or obj.release)

    def get_urls(self) -> list[URLPattern]:
        return [self.route("lengths/", self.lengths_view, "lengths"), *super().get_urls()]

    def lengths_view(self, request: HttpRequest) -> HttpResponse:
        """The count under a text that is being typed, by the code that will check it."""
        network = request.POST.get("network", "")
        accounts = list(Account.objects.all()) if self.has_view_permission(request) else []
        if only := request.POST.get("account"):
            accounts = [account for account in accounts if str(account.pk) == only]
        form = CopyForm(request.POST)
        form.judge_by(judges(network, accounts))
        return self.page(request, "parts/lengths", lengths=form.lengths)
