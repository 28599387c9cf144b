from typing import Any

from django import forms
from django.contrib import admin
from django.db import IntegrityError, models
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, reverse

from campaigns.admin.base import (
    EditorialAdmin,
    change_url,
    refuse_archiving,
    report_taken_back,
)
from campaigns.admin.forms import MergingForm, TextField
from campaigns.admin.lists import ArchivedFilter
from campaigns.admin.pages import require
from campaigns.admin.pictures import PictureInline
from campaigns.admin.planning import PlanForm
from campaigns.admin.renderings import RenderingInline
from campaigns.admin.times import report_oddities
from campaigns.editing import release_revise
from campaigns.models import Release
from channels.actors import Actor
from channels.errors import Refused

PLACEMENTS_SHOWN = 30


@admin.register(Release)
class ReleaseAdmin(EditorialAdmin):
    form = MergingForm
    formfield_overrides = {
        models.TextField: {"form_class": TextField, "widget": forms.Textarea({"rows": 2})}
    }
    inlines = [PictureInline, RenderingInline]
    change_form_template = "admin/editorial/release.html"
    list_display = ["title", "url", "written"]
    list_filter = [ArchivedFilter]
    search_fields = ["title", "url"]
    ordering = ["-pk"]
    sortable_by = []

    @admin.display(description="Added")
    def written(self, release: Release) -> str:
        return f"{release.created_at:%Y-%m-%d}"

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ["title", "url", "proposition", *(["archived"] if obj else [])]

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet, search_term: str
    ) -> tuple[QuerySet, bool]:
        if request.path == reverse("admin:autocomplete"):
            queryset = queryset.filter(archived=False)
        return super().get_search_results(request, queryset, search_term)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        if (release := context["original"]) and request.user.has_perm("campaigns.view_placement"):
            latest = release.placements.order_by("-instant", "-pk").defer("payload")
            shown = list(latest.prefetch_related("account", "sequence")[: PLACEMENTS_SHOWN + 1])
            context["placements"] = shown[:PLACEMENTS_SHOWN][::-1]
            context["more_placements"] = len(shown) > PLACEMENTS_SHOWN
        return super().render_change_form(request, context, *args, **kwargs)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        if not form.has_changed() and not any(formset.has_changed() for formset in formsets):
            return
        release = form.instance
        taken_back = release_revise(release, Actor.of(request.user))
        if release.archived and "archived" in form.changed_data:
            refuse_archiving(release, release.placements.all())
        report_taken_back(request, taken_back)

    def next_url(self, request: HttpRequest, obj: Release) -> str:
        if "_plan" in request.POST:
            return reverse("admin:campaigns_release_plan", args=[obj.pk])
        return change_url(obj)

    def get_urls(self) -> list[URLPattern]:
        return [self.route("<object_id>/plan/", self.plan_view, "plan"), *super().get_urls()]

    def plan_view(self, request: HttpRequest, object_id: str) -> HttpResponse:
        require(request, "add_sequence", "add_placement")
        release = self.viewable(request, object_id)
        form = PlanForm(release, request.POST if request.method == "POST" else None)
        if form.is_valid():
            try:
                placements = form.plan(Actor.of(request.user))
            except Refused as refusal:
                form.add_error(None, str(refusal))
            except IntegrityError:
                form.add_error("name", "Someone else has just given a sequence this name.")
            else:
                self.log_addition(request, form.instance, [{"added": {}}])
                self.message_user(request, "Planned. Nothing goes out until it has been armed.")
                report_oddities(request, placements)
                return redirect(change_url(form.instance))
        return self.page(request, "plan", title="Plan a sequence", original=release, form=form)
