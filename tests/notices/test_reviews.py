from datetime import datetime

import pytest
from django.contrib.auth.models import User

from campaigns.arming import sequence_comment, sequence_send_back, sequence_submit
from campaigns.editing import release_revise
from campaigns.ledger import changing
from campaigns.states import Event, State
from channels.actors import Actor
from tests.factories import arm, connect, draft

NINE = datetime(2099, 3, 2, 9)


@pytest.fixture
def placement(network, editor, approver):
    """The factories plan as `tester` and arm as `chief`."""
    User.objects.create_user("tester", "tester@example.org", is_staff=True)
    User.objects.create_superuser("chief", "chief@example.org")
    return draft(connect(network), at=NINE)


@pytest.fixture
def told(relay, run):
    def told():
        relay.messages.clear()
        run(after=31 * 60, times=3)
        return [address.partition("@")[0] for address in relay.recipients()]

    return told


def test_each_step_tells_the_others(placement, editor, approver, told, relay):
    sequence = placement.sequence
    assert told() == []
    sequence_submit(sequence, editor)
    assert told() == ["approver", "chief"]
    assert relay.messages[0]["Subject"] == "Onceward: Waiting for review (1)"
    assert f"/sequence/{sequence.pk}/review/" in relay.messages[0].get_content()

    sequence_send_back(sequence, approver, "Shorter, please")
    assert told() == ["editor", "tester"]
    assert "approver: Shorter, please" in relay.messages[0].get_content()

    sequence_comment(sequence, editor, "How short?")
    sequence_comment(sequence, editor, "Half?")
    assert told() == ["approver", "tester"]
    assert relay.messages[0]["Subject"] == "Onceward: New comments (2)"


def test_what_has_been_decided_is_left_out(placement, editor, told):
    sequence_submit(placement.sequence, editor)
    arm(placement)
    assert told() == []


def test_an_edit_after_arming_tells_the_other_approvers(placement, approver, told):
    arm(placement)
    placement.release.renderings.update(text="Other words")
    release_revise(placement.release, Actor.of(approver))
    assert told() == ["chief"]


def test_so_does_the_engine_and_a_new_draft_in_one_line(placement, told, relay):
    arm(placement)
    with changing(Actor("worker")) as changes:
        changes.move(placement, State.DRAFT, Event.REOPENED, "It is another account now.")
    assert told() == ["approver", "chief"]
    assert "It is another account now." in relay.messages[0].get_content()
    for _ in range(2):
        draft(placement.account, sequence=placement.sequence, at=NINE)
    assert told() == ["approver", "chief"]
    assert relay.messages[0]["Subject"] == "Onceward: Waiting for review (1)"
