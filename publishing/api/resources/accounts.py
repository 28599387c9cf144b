"""Accounts are read here. They are connected in the admin, or by `add_accounts`."""

from typing import Self

from pydantic import Field

from channels.models import Account as Row
from channels.models import Cause
from publishing.api.operations import operation
from publishing.api.paging import Page, Paging, by_id
from publishing.api.problems import find
from publishing.api.shapes import Id, Out
from publishing.models.api import Bearer, Scope


class Account(Out):
    # No settings and no server: for some networks, an address is the secret.
    id: int
    label: str
    network: str
    zone: str = Field(description="Its audience's.")
    enabled: bool
    remote_name: str
    profile_url: str
    cause: Cause | None = Field(description="Why nothing can be sent to it now.")
    max_length: int | None = Field(None, description="Of one part, as its network counts.")

    @classmethod
    def of(cls, row: Row) -> Self:
        shown = cls.model_validate(row)
        shown.max_length = rules.abilities.max_length if (rules := row.rules()) else None
        return shown


@operation("GET /accounts", Scope.READ, "channels.view_account")
def accounts_list(user: Bearer, query: Paging) -> Page[Account]:
    """List the accounts."""
    rows, cursor = by_id(Row.objects.all(), query, oldest_first=True)
    return Page[Account](items=[Account.of(row) for row in rows], next=cursor)


@operation("GET /accounts/{id}", Scope.READ, "channels.view_account")
def account_get(user: Bearer, id: Id) -> Account:
    """Read an account."""
    return Account.of(find(Row, pk=id))
