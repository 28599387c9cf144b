from datetime import datetime

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command

from campaigns.pauses.stopping import pause_start
from campaigns.states import State
from tests.admin.pages import url, visit
from tests.factories import armed, draft, fresh

NINE = datetime(2099, 3, 2, 9)


@pytest.fixture
def boss(db, settings):
    settings.ONCEWARD_SECOND_PERSON = True
    return User.objects.create_superuser("boss")


def own_copy(user, placement):
    placement.release.renderings.update(main=False)
    return visit(user, url(placement.rendering)).send(text="Other words")


ACTS = {
    "title": lambda user, p: visit(user, url(p.release)).send(title="Another"),
    "own copy": own_copy,
    "time": lambda user, p: visit(user, url(p.sequence)).send({"placements-0-zone": "UTC"}),
    "window": lambda user, p: visit(user, url(p.sequence)).send(catch_up_minutes=30),
}


@pytest.mark.parametrize("act", ACTS)
def test_whoever_changed_a_draft_cannot_arm_it(boss, approver, mastodon, act):
    placement = draft(mastodon, at=NINE)
    assert ACTS[act](boss, placement).saved
    page = visit(boss, url(placement.sequence, "review"))
    assert "a second person has to arm it" in page.text
    assert "needs a second person" in page.send(act="arm").text
    with pytest.raises(CommandError, match="needs a second person"):
        call_command("arm", "--all", "--as", "boss", "--accept-warnings")
    assert fresh(placement).state == State.DRAFT
    visit(approver, url(placement.sequence, "review")).send(act="arm")
    assert fresh(placement).state == State.SCHEDULED


def test_nor_can_its_planner_unless_the_setting_is_off(boss, mastodon, settings):
    placement = draft(mastodon, at=NINE)
    page = visit(User.objects.create_superuser("tester"), url(placement.sequence, "review"))
    assert "tester planned On tides" in page.send(act="arm").text
    settings.ONCEWARD_SECOND_PERSON = False
    assert "Armed 1 placement" in page.send(act="arm").text


def test_commenting_and_saving_no_change_are_not_writing(boss, mastodon):
    placement = draft(mastodon, at=NINE)
    assert visit(boss, url(placement.release)).send().saved
    page = visit(boss, url(placement.sequence, "review")).send(act="comment", comment="Nice")
    assert "Armed 1 placement" in page.send(act="arm").text


def drag(user, placement):
    move = {"when": "2099-03-03T09:00", "zone": "UTC", "version": placement.version}
    visit(user, "/").client.post(f"/admin/calendar/{placement.pk}/move/", move)


def move_all(user, placement):
    visit(user, f"/admin/sequences/{placement.sequence_id}/move/?days=1").send(days=1)


def resume(user, placement):
    page = visit(user, f"/admin/pause/{pause_start(user).pk}/")
    assert "where someone else has to arm them" in page.text
    page.send(resume="1")


MOVES = {
    "sequence": ACTS["time"],
    "placement": lambda user, p: visit(user, url(p)).send(act="move", zone="UTC"),
    "calendar": drag,
    "all": move_all,
    "resume": resume,
}


@pytest.mark.parametrize("way", MOVES)
def test_an_approvers_own_move_needs_a_second_person_too(boss, mastodon, way):
    placement = armed(mastodon, at=None if way == "resume" else NINE)
    MOVES[way](boss, placement)
    assert fresh(placement).state == State.DRAFT
    assert "boss moved" in visit(boss, url(placement.sequence, "review")).send(act="arm").text
