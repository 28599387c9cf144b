"""Every refusal, in one shape."""

from collections.abc import Iterable
from typing import Any, TypeVar

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db import IntegrityError, OperationalError
from django.db.models import Model, QuerySet
from pydantic import BaseModel, Field

from campaigns.arming import CHANGED, NotArmed, Unaccepted
from campaigns.wholesale import Stale
from channels.errors import FieldRefused, Refused
from publishing.api.tokens import BadToken

M = TypeVar("M", bound=Model)
_LISTED = 100
_FIELDS = {"when": "time", "zone": "time.zone"}  # the admin's names, and ours

STATUSES = {
    "malformed": 400,
    "bad_token": 401,
    "forbidden": 403,
    "not_found": 404,
    "wrong_method": 405,
    "refused": 409,
    "exists": 409,
    "changed": 409,
    "warnings": 409,
    "length_required": 411,
    "too_large": 413,
    "invalid": 422,
    "key_reused": 422,
    "fault": 500,
    "busy": 503,
}


class Error(BaseModel):
    field: str | None = Field(description="Such as `time.zone`. Null if no one input is to blame.")
    message: str


class Refusal(BaseModel):
    code: str = Field(json_schema_extra={"enum": list(STATUSES)})
    errors: list[Error]


class Problem(Exception):
    def __init__(self, code: str, *errors: tuple[str | None, str]) -> None:
        super().__init__("\n".join(f"{f}: {text}" if f else text for f, text in errors[:_LISTED]))
        self.code, self.errors = code, errors[:_LISTED]

    def to_json(self) -> dict[str, Any]:
        return {"code": self.code, "errors": [{"field": f, "message": m} for f, m in self.errors]}


def _at(field: str | None, messages: Iterable[str]) -> list[tuple[str | None, str]]:
    return [(field, message) for message in messages]


def problem_of(error: Exception) -> Problem | None:
    """None if it is a fault of ours."""
    match error:
        case Problem():
            return error
        case BadToken():
            return Problem("bad_token", ("Authorization", str(error)))
        case FieldRefused():
            return Problem("invalid", (_FIELDS.get(error.field, error.field), str(error)))
        case Unaccepted():
            return Problem("warnings", *_at("accept_warnings", error.problems))
        case Stale():
            return Problem("changed", ("fingerprint", str(error)))
        case NotArmed() if error.problems == (CHANGED,):
            return Problem("changed", ("fingerprint", CHANGED))
        case Refused():
            return Problem("refused", *_at(None, error.problems))
        case ValidationError():
            by_field = error.message_dict.items()
            errors = [e for f, m in by_field for e in _at(None if f == NON_FIELD_ERRORS else f, m)]
            return Problem("invalid", *errors)
        case IntegrityError():
            text = "Someone else saved the same thing at the same moment. Nothing was saved."
            return Problem("exists", (None, text))
        case OperationalError():
            return Problem("busy", (None, "The database is busy. Try again, with the same key."))
    return None


def find(rows: type[M] | QuerySet[M], field: str | None = None, **by: Any) -> M:
    """The row that the address names or, with `field`, that this input does."""
    queryset = rows if isinstance(rows, QuerySet) else rows._default_manager.all()
    for row in queryset.filter(**by):
        return row
    text = f"There is no such {queryset.model._meta.verbose_name}."
    raise Problem("invalid" if field else "not_found", (field, text))
