"""What the pages of templates and recurrences share: a form with its outcome beside it, live."""

from typing import Any

from django import forms
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse

from campaigns.admin.base import EditorialAdmin
from campaigns.admin.pages import page
from channels.models import Account


class AccountsField(forms.ModelMultipleChoiceField):
    widget = forms.CheckboxSelectMultiple

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(Account.objects.all(), **kwargs)


class PreviewingAdmin(EditorialAdmin):
    page_name = ""  # under admin/timing/. Its outcome alone is <name>_outcome

    def changeform_view(
        self, request: HttpRequest, object_id: str | None = None, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        row = self.viewable(request, object_id) if object_id else self.model()
        may = self.has_change_permission(request) if row.pk else self.has_add_permission(request)
        if not may and (request.method == "POST" or not row.pk):
            raise PermissionDenied
        saving = request.method == "POST" and "preview" not in request.POST
        result = self.work(request, row, saving=saving)
        if isinstance(result, HttpResponse):
            return result
        name = f"{self.page_name}_outcome" if "X-Live" in request.headers else self.page_name
        return page(request, f"timing/{name}", row=row, editable=may, **result)

    def work(
        self, request: HttpRequest, row: Any, *, saving: bool
    ) -> dict[str, Any] | HttpResponse:
        """The page's context, or where to go after saving."""
        raise NotImplementedError
