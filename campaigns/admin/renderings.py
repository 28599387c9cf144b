"""A placement's own copy, as an import's is, on a page apart."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string

from campaigns.admin.base import EditorialAdmin, change_url, report_taken_back
from campaigns.admin.copy import CopyForm
from campaigns.editing import placement_rewrite
from campaigns.ledger import changing
from campaigns.mentions import Directory
from campaigns.models import Rendering
from campaigns.states import State
from channels.actors import Actor


class OwnCopyForm(CopyForm):
    key = "copy"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.directory = Directory()
        self.placements = list(self.instance.placements.select_related("account", "release"))
        self.judge_by([placement.account for placement in self.placements])

    @property
    def shown(self) -> Any:
        release = self.instance.release
        return self.preview(release, release.files, self.directory)

    def full_clean(self) -> None:
        super().full_clean()
        if self.is_bound and not self.errors and self.has_changed():
            for problem in self.shown.problems:
                self.add_error(None, problem)


@admin.register(Rendering)
class RenderingAdmin(EditorialAdmin):
    form = OwnCopyForm
    change_form_template = "admin/editorial/rendering.html"

    def has_module_permission(self, request: HttpRequest) -> bool:
        return False  # reached from its placement

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return redirect("admin:campaigns_placement_changelist")

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        rendering = self.viewable(request, object_id)
        if request.method == "POST" and not self.has_change_permission(request, rendering):
            raise PermissionDenied
        if not rendering.is_placements_own:
            key = f"account-{rendering.account_id}" if rendering.account_id else ""
            return redirect(f"{change_url(rendering.release)}#{key}")
        if "X-Live" not in request.headers:
            return super().change_view(request, object_id, *args, **kwargs)
        form, values = OwnCopyForm(request.POST, instance=rendering), {}
        if request.POST.get("action") == "split:copy":
            form.split(rendering.release, form.directory)
            values = {name: form.data.get(name, "") for name in ("text", "thread")}
        preview = render_to_string("admin/composer/preview.html", {"card": form, "editable": True})
        return JsonResponse({"parts": [], "regions": [preview], "values": values})

    def lock(self, row: Rendering) -> None:
        list(row.placements.locked().values("pk"))

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        if not form.has_changed():
            return
        form.store(form.directory)
        with changing(Actor.of(request.user)) as changes:
            placements = list(obj.placements.locked().with_copy())
            approved = [placement for placement in placements if placement.state != State.DRAFT]
            for placement in placements:
                placement_rewrite(changes, placement, obj)
        report_taken_back(request, [p for p in approved if p.state == State.DRAFT])

    def next_url(self, request: HttpRequest, obj: Rendering) -> str:
        return change_url(obj.placements.first() or obj.release)
