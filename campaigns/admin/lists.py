"""Lists that cost the same however many rows there are."""

from functools import cached_property
from typing import Any

from django.contrib import admin
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest

_PAGES_AHEAD = 20


def count_up_to(rows: QuerySet, limit: int) -> int:
    return rows.order_by().values("pk")[:limit].count()


class LookAheadPaginator(Paginator):
    """Counts only some pages past the one asked for."""

    def __init__(self, rows: QuerySet, per_page: int, asked: str, unfiltered: QuerySet) -> None:
        super().__init__(rows, per_page)
        self.rows, self.unfiltered = rows, unfiltered
        number = int(asked) if asked.isdecimal() and len(asked) < 8 else 1
        self.horizon = (number - 1 + _PAGES_AHEAD) * per_page

    @cached_property
    def count(self) -> int:
        return count_up_to(self.rows, self.horizon)

    @property
    def has_more(self) -> bool:
        return self.count == self.horizon

    def page(self, number: Any) -> Page:
        # Ids alone are sorted within an index. The filters are then dropped, or SQLite would
        # walk that whole index again.
        number = self.validate_number(number)
        start = (number - 1) * self.per_page
        ids = list(self.rows.values_list("pk", flat=True)[start : start + self.per_page])
        rows = self.unfiltered.filter(pk__in=ids).order_by(*self.rows.query.order_by)
        return Page(rows, number, self)


class ArchivedFilter(admin.SimpleListFilter):
    title = "archive"
    parameter_name = "archive"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("yes", "Archived")]

    def choices(self, changelist: Any) -> Any:
        everything, *others = super().choices(changelist)
        return [{**everything, "display": "In use"}, *others]

    def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
        return queryset.filter(archived=self.value() == "yes")
