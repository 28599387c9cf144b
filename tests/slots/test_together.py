"""The clocks crossed with each other, and with what people do to whole sequences."""

from datetime import time, timedelta

import pytest

from campaigns.dragging import placement_drag
from campaigns.evergreen.pools import pool_restart, pool_stop
from campaigns.models import Release, Sequence
from campaigns.models.quiet import QuietTime
from campaigns.models.slots import Queue
from campaigns.recurrence.changing import Wish, recurrence_create
from campaigns.slots import planning
from campaigns.wholesale import sequence_cancel, sequence_move, shift_preview
from channels.errors import Refused
from publishing.withdrawal import release_withdraw
from tests.admin.pages import url, visit
from tests.factories import draft, fresh, make_release
from tests.slots.conftest import approve, at, coming, plan, written


@pytest.fixture
def pool(make, approver):
    pool = make("X", cooldown_days=30)
    approve(pool.sequence, approver)
    return fresh(pool)


@pytest.fixture
def weekly(account, editor, approver):
    """Mondays at noon, planned to day 14."""
    wish = Wish([account], "FREQ=WEEKLY", at(0, 0).date(), time(12))
    sequence = recurrence_create(written("R"), wish, editor).sequence
    approve(sequence, approver)
    return fresh(sequence)


def drag(sequence, to, user):
    first = sequence.placements.filter(state="scheduled").earliest("instant")
    placement_drag(first.pk, to.replace(tzinfo=None), "UTC", user, version=first.version)
    plan()
    return first


@pytest.mark.parametrize("kind", ["pool", "weekly"])
def test_what_a_rule_goes_on_planning_cannot_all_be_moved(request, approver, kind):
    sequence = getattr(row := request.getfixturevalue(kind), "sequence", row)
    shift = shift_preview(sequence, timedelta(days=7), approver)
    with pytest.raises(Refused, match="rule"):
        sequence_move(sequence, shift.by, approver, shift.fingerprint)
    assert "Move all" not in visit(approver, url(sequence)).text


def test_a_copy_is_held_where_its_release_has_been_moved(weekly, approver, run):
    drag(weekly, at(21, 12), approver)
    run(7, 12)
    assert run(21, 12) == ["R", "R"]
    assert "another post" in weekly.placements.get(state="draft").reason


def test_a_held_copy_waits_where_approvers_look(weekly, run):
    Sequence.objects.update(stage=Sequence.Stage.SENT_BACK)
    QuietTime.objects.create(
        name="Lunch", kind="hours", weekdays=[0], from_time=time(11), until_time=time(13)
    )
    run(0, 13)
    assert list(Sequence.objects.waiting()) == [weekly]


def test_a_filler_that_an_editor_moved_is_not_planned_again(pool, editor, run):
    drag(pool.sequence, at(0, 15), editor)
    assert run(0, 9) == []


def test_a_pool_does_not_get_ahead_of_a_launch_that_is_in_review(account, make):
    draft(account, "X", release=make_release("X"), at=at(3, 12))
    assert coming(make("X", cap=1), "draft") == [(11, "X")]


def test_stopping_a_pool_cancels_a_filler_that_was_moved(pool, editor, approver, run):
    drag(pool.sequence, at(0, 15), approver)
    pool_stop(pool, editor)
    assert run(0, 15) == []


def test_cancelling_all_of_a_pool_frees_its_slots(pool, editor):
    sequence_cancel(pool.sequence, editor)
    pool_restart(pool, editor)
    assert coming(pool, "draft") == [(0, "X")]


@pytest.mark.parametrize("how", ["withdrawn", "archived"])
def test_a_release_returns_to_a_pool_only_through_review(pool, make, editor, how):
    release = Release.objects.get()
    if how == "withdrawn":
        release_withdraw(release, editor)
    else:
        assert visit(editor, url(release)).send(archived="on").saved
    assert coming(pool) == []
    Release.objects.update(archived=False)
    assert not pool.releases.exists()
    make("X", pool, cooldown_days=30)
    assert (coming(pool), coming(pool, "draft")) == ([], [(0, "X")])


def test_a_queue_that_fails_does_not_stay_first_in_line(account, monkeypatch):
    Queue.objects.update(plan_at=at(0, 6))
    monkeypatch.setattr(planning, "queue_settle", lambda *args, **options: 1 / 0)
    plan()
    assert Queue.objects.get().plan_at > at(0, 7)
