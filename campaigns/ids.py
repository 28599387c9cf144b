"""An id that no row can have matches nothing, and is no error."""

from typing import Any

from django.db.models import AutoField, BigAutoField, BigIntegerField
from django.db.models.lookups import In


def row_id(text: str | None) -> int:
    """Zero, which no row has, for anything but a plain number of a possible size."""
    return int(text) if text and text.isascii() and text.isdigit() and len(text) < 19 else 0


class IdIn(In):
    """Django does this for `exact` alone, and its forms hand `in` whatever was posted."""

    def get_prep_lookup(self) -> Any:
        ids = super().get_prep_lookup()
        if not isinstance(ids, list):
            return ids
        return [n for n in ids if not isinstance(n, int) or abs(n) <= BigIntegerField.MAX_BIGINT]


def lookups_install() -> None:
    for field in (AutoField, BigAutoField):
        field.register_lookup(IdIn)
