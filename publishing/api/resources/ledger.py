from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import F
from pydantic import Field, TypeAdapter

from campaigns.models import LedgerEntry, Placement
from campaigns.states import Event, State
from publishing import models
from publishing.api.operations import operation
from publishing.api.paging import Page, Paging, after, by_id, cut
from publishing.api.problems import find
from publishing.api.shapes import Instant, Out, Post
from publishing.models.api import Bearer, Scope

_POSITION = TypeAdapter(tuple[Instant, UUID])


class Entry(Out):
    # Not its data, which may hold a network's upload addresses.
    id: int
    placement: UUID
    at: datetime
    actor: str
    by_person: bool
    event: Event
    old_state: State | None
    new_state: State
    reason: str
    attempt: UUID | None = Field(description="The attempt that it opens, or is an outcome of.")

    @classmethod
    def of(cls, row: Any) -> "Entry":
        ours = {"placement": row.key, "attempt": row.attempt_id, "old_state": row.old_state or None}
        return cls(**vars(row) | ours)


class LedgerQuery(Paging):
    placement: UUID | None = Field(None, description="A placement's key.")
    newest_first: bool = False


def _entries(**filters: Any) -> Any:
    return LedgerEntry.objects.filter(**filters).defer("data").annotate(key=F("placement__key"))


@operation("GET /ledger", Scope.READ, "view_ledgerentry")
def ledger_list(user: Bearer, query: LedgerQuery) -> Page[Entry]:
    """Read the history of every placement, or of one, oldest first."""
    key = query.placement
    entries = _entries(placement=find(Placement, "placement", key=key)) if key else _entries()
    rows, cursor = by_id(entries, query, oldest_first=not query.newest_first)
    return Page[Entry](items=[Entry.of(row) for row in rows], next=cursor)


class Attempt(Out):
    id: UUID
    key: UUID = Field(description="The part's, as the network is given it.")
    part: int = Field(description="From 0.")
    step: str
    publishes: bool = Field(description="An upload or a look-up cannot.")
    content: Post | None = Field(description="Of the part, if it publishes.")
    instant: datetime
    zone: str
    started_at: datetime
    send_by: datetime
    outcomes: list[Entry] = Field(description="None yet, if the call is open.")


@operation("GET /placements/{key}/attempts", Scope.READ, "view_placement", "view_ledgerentry")
def attempts_list(user: Bearer, key: UUID, query: Paging) -> Page[Attempt]:
    """List the calls that were made for a placement, oldest first, with what came of each."""
    placement = find(Placement, key=key)
    attempts = models.Attempt.objects.filter(placement=placement)
    attempts = attempts.filter(after("started_at", query.position(_POSITION)))
    first = attempts.order_by("started_at", "pk")[: query.limit + 1]
    rows, cursor = cut(first, query.limit, lambda row: (row.started_at, row.pk))
    entries = _entries(placement=placement, attempt_id__in=[row.pk for row in rows])
    outcomes = [Entry.of(entry) for entry in entries.exclude(event=Event.ATTEMPTED)]
    items = [
        Attempt(
            **vars(row),
            outcomes=[entry for entry in outcomes if entry.attempt == row.pk],
        )
        for row in rows
    ]
    return Page[Attempt](items=items, next=cursor)
