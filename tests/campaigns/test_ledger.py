import pytest
from django.db import DatabaseError, IntegrityError, connection, transaction
from django.db.models import ProtectedError

from campaigns.ledger import IllegalMove, changing
from campaigns.states import Event, State
from channels.errors import Refused
from publishing.once import publish_due
from tests.factories import TESTER, armed, connect, draft, fresh

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    ("table", "column"),
    [
        ("campaigns_ledgerentry", "reason"),
        ("campaigns_reviewnote", "comment"),
        ("publishing_attempt", "step"),
    ],
)
@pytest.mark.parametrize("statement", ["UPDATE {table} SET {column} = 'x'", "DELETE FROM {table}"])
def test_the_database_refuses_to_change_history(network, table, column, statement):
    armed(connect(network))
    publish_due()
    with pytest.raises(DatabaseError, match="append-only"), transaction.atomic():
        connection.cursor().execute(statement.format(table=table, column=column))


def test_what_has_a_history_cannot_be_deleted(network):
    placement = draft(connect(network))
    for row in (placement, placement.release, placement.sequence, placement.account):
        with pytest.raises(ProtectedError):
            row.delete()


def test_the_database_refuses_a_second_placement_for_one_occurrence(network):
    first = draft(connect(network))
    same = {"release": first.release, "sequence": first.sequence}
    with pytest.raises(IntegrityError), transaction.atomic():
        draft(first.account, **same)
    assert draft(first.account, occurrence="day-3", **same).key != first.key


def test_of_two_writers_that_read_the_same_row_one_loses(network):
    placement = armed(connect(network))
    stale = fresh(placement)
    with changing(TESTER) as changes:
        changes.move(placement, State.QUEUED, Event.CLAIMED)
    with pytest.raises(Refused, match="same moment"), changing(TESTER) as changes:
        changes.move(stale, State.CANCELLED, Event.CANCELLED)
    assert fresh(placement).state == State.QUEUED
    assert not placement.ledger.filter(event=Event.CANCELLED).exists()


def test_a_draft_cannot_be_moved_towards_sending(network):
    placement = draft(connect(network))
    with pytest.raises(IllegalMove), changing(TESTER) as changes:
        changes.move(placement, State.QUEUED, Event.CLAIMED)
    with pytest.raises(IntegrityError), changing(TESTER) as changes:
        changes.move(placement, State.SCHEDULED, Event.ARMED)


def test_the_ledger_tells_who_did_what_in_order(network):
    placement = armed(connect(network))
    publish_due()
    publish_due()
    assert list(placement.ledger.values_list("actor", "event", "new_state")) == [
        ("tester", "planned", "draft"),
        ("chief", "armed", "scheduled"),
        ("dispatcher", "claimed", "queued"),
        ("worker", "attempted", "sending"),
        ("worker", "published", "published"),
        ("worker", "verified", "published"),
    ]
