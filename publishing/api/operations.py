"""An operation is one function, which HTTP and MCP both call under the same scope and rights."""

import hashlib
import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.core.files import File
from django.db import transaction
from pydantic import BaseModel

from publishing.api.problems import Problem
from publishing.api.shapes import Out
from publishing.models.api import Bearer, IdempotencyKey, Scope

KEY_HEADER = "Idempotency-Key"
KEY_PATTERN = r"^[!-~]{1,255}$"

OPERATIONS: list["Operation"] = []


@dataclass(frozen=True)
class Operation:
    """`function` takes the user, then the path's values, and a `query`, a `body` or a `file`."""

    function: Callable[..., Any]
    method: str
    path: str
    scope: Scope
    rights: tuple[str, ...]
    creates: bool
    shape: type[Out]
    prepares: bool  # the function does slow work, and returns the act that needs the transaction

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def parameters(self) -> list[inspect.Parameter]:
        given = list(inspect.signature(self.function).parameters.values())[1:]
        return [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in given]

    def admit(self, user: Bearer) -> None:
        if self.scope not in user.scopes:
            raise Problem("forbidden", (None, f"This needs a token with the scope {self.scope}."))
        require(user, *self.rights)

    def perform(self, user: Bearer, key: str | None, given: dict[str, Any]) -> tuple[Out, bool]:
        """For a user that it has admitted. The outcome, and whether it is an earlier call's."""
        if self.method == "GET":
            return self.function(user, **given), False
        digest = self._digest(given)
        if key and (earlier := IdempotencyKey.objects.filter(user=user, key=key).first()):
            return self._replay(earlier, digest), True
        act = partial(self.function, user, **given)
        if self.prepares:
            act = act()
        with transaction.atomic():
            if not key:
                return act(), False
            # Written first: a twin of this call waits here until it has committed or given up.
            row, is_first = IdempotencyKey.objects.get_or_create(
                user=user, key=key, defaults={"digest": digest}
            )
            if not is_first:
                return self._replay(row, digest), True
            outcome = act()
            row.outcome = outcome.model_dump_json()
            row.save(update_fields=["outcome"])
        return outcome, False

    def _replay(self, row: IdempotencyKey, digest: str) -> Out:
        if row.digest != digest:
            text = "This key has been used for a different request. A new one needs a new key."
            raise Problem("key_reused", (KEY_HEADER, text))
        return self.shape.model_validate_json(row.outcome)

    def _digest(self, given: dict[str, Any]) -> str:
        asked = json.dumps([self.method, self.path, given], sort_keys=True, default=_plain)
        return hashlib.sha256(asked.encode()).hexdigest()


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", exclude_unset=True)
    if isinstance(value, File):
        digest = hashlib.sha256()
        for chunk in value.chunks():
            digest.update(chunk)
        value.seek(0)
        return digest.hexdigest()
    return str(value)


def require(user: Bearer, *rights: str) -> None:
    for right in rights:
        if not user.has_perm(right if "." in right else f"campaigns.{right}"):
            words = right.rpartition(".")[2].replace("_", " ")
            raise Problem("forbidden", (None, f"{user} does not have the right “{words}”."))


def operation(
    route: str, scope: Scope, *rights: str, creates: bool = False, prepares: type[Out] | None = None
) -> Callable[[Callable[..., Any]], Operation]:
    """`prepares` is the shape that the returned act gives."""

    def register(function: Callable[..., Any]) -> Operation:
        method, path = route.split()
        shape = prepares or function.__annotations__["return"]
        made = Operation(function, method, path, scope, rights, creates, shape, bool(prepares))
        OPERATIONS.append(made)
        return made

    return register
