"""Cursors. Each names the last row shown, so that a late page costs what the first does."""

import base64
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import Annotated, Any, Generic, TypeVar

from django.db.models import Q, QuerySet
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter
from pydantic_core import to_json

from channels.errors import FieldRefused
from publishing.api.shapes import Id, Out, length

T = TypeVar("T", bound=Out)
_BY_ID = TypeAdapter(Id)


class Paging(BaseModel):
    model_config = ConfigDict(extra="forbid")

    limit: int = Field(50, ge=1, le=200)
    cursor: Annotated[str, length(300)] | None = Field(None, description="The last page's `next`.")

    def position(self, shape: TypeAdapter) -> Any:
        if not self.cursor:
            return None
        try:
            return shape.validate_json(base64.urlsafe_b64decode(self.cursor + "=="))
        except ValueError:
            raise FieldRefused("cursor", "This is not the `next` of a page of this list.") from None

    def filters(self, *names: str) -> dict[str, Any]:
        return self.model_dump(include=set(names), exclude_none=True)


class Page(Out, Generic[T]):
    items: list[T]
    next: str | None = Field(description="The next page's cursor. Null on the last.")


def cursor_at(position: Any) -> str:
    return base64.urlsafe_b64encode(to_json(position)).decode().rstrip("=")


def cut(rows: Iterable[Any], limit: int, position: Callable[[Any], Any]) -> tuple[list, str | None]:
    """A page and the next one's cursor, from more rows than fit."""
    rows = list(rows)
    return rows[:limit], cursor_at(position(rows[limit - 1])) if len(rows) > limit else None


def by_id(rows: QuerySet, paging: Paging, *, oldest_first: bool = False) -> tuple[list, str | None]:
    if last := paging.position(_BY_ID):
        rows = rows.filter(pk__gt=last) if oldest_first else rows.filter(pk__lt=last)
    rows = rows.order_by("pk" if oldest_first else "-pk")
    return cut(rows[: paging.limit + 1], paging.limit, lambda row: row.pk)


def after(field: str, position: Sequence[datetime | Any] | None) -> Q:
    """The rows beyond this (time, id), in a form that an index on the time can serve."""
    if not position:
        return Q()
    at, pk = position
    return Q(**{f"{field}__gte": at}) & (Q(**{f"{field}__gt": at}) | Q(pk__gt=pk))
