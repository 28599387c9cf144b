"""Saving a row as the admin would: checked, and with its author in the admin's history."""

from collections.abc import Sequence
from typing import Any

from django.contrib.admin.models import ADDITION, CHANGE, LogEntry
from django.db.models import Model
from django.utils.text import capfirst

from publishing.models.api import Bearer


def row_save(row: Model, values: dict[str, Any], user: Bearer, *also: str) -> list[str]:
    """Returns the fields that changed. `also` names changes that are not fields of the row."""
    is_new = row.pk is None
    changed = [name for name, value in values.items() if is_new or getattr(row, name) != value]
    for name in changed:
        setattr(row, name, values[name])
    fields = {field.name: field for field in row._meta.fields}
    row.clean_fields(exclude=fields.keys() - changed)
    row.save(update_fields=None if is_new else changed)
    if is_new or changed or also:
        _log(row, user, is_new, [*(str(fields[name].verbose_name) for name in changed), *also])
    return changed


def _log(row: Model, user: Bearer, is_new: bool, labels: Sequence[str]) -> None:
    # ONCEWARD_SECOND_PERSON reads these.
    words = "Added" if is_new else f"Changed {', '.join(map(capfirst, labels))}"
    rows: Any = [row]
    LogEntry.objects.log_actions(
        user.pk, rows, ADDITION if is_new else CHANGE, f"{words} through the API."
    )
