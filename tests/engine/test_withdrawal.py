"""Withdrawing a release at each awkward moment, judged by what the network holds."""

from dataclasses import replace
from datetime import timedelta

import pytest

from campaigns import clocks
from campaigns.models import Placement
from campaigns.states import Event
from campaigns.wholesale import sequence_cancel
from channels import http
from channels.errors import Refused
from channels.providers.mastodon import Mastodon
from channels.sandbox import Fault
from publishing import repair
from publishing.deletions import deletions_begin
from publishing.dispatcher import claim
from publishing.jobs import Room
from publishing.models import Notice
from publishing.models.withdrawals import Takedown
from publishing.sending import sends_begin
from publishing.timeline import placement_timeline
from publishing.withdrawal import (
    release_delete_posts,
    release_withdraw,
    takedown_vouch,
)
from tests.factories import arm, armed, connect, draft, fresh
from tests.processes import wait_for

KINDS = ["mastodon", "bluesky", "sandbox"]
SETTLED = 400
THREAD = {"thread": ["Two", "Three"]}


@pytest.fixture
def take_down(editor, approver):
    def both(placement):
        release_withdraw(placement.release, editor, "It was wrong")
        release_delete_posts(placement.release, approver)

    return both


def in_flight():
    """A worker's next call, its attempt committed."""
    claim(wake=False)
    (job,), _ = sends_begin(Room(10, 10))
    return job


def call(job):
    with http.limits(until=job.until):
        job.result = job.call()


def finish(job):
    call(job)
    job.record([job])


def statuses():
    return list(Takedown.objects.order_by("pk").values_list("status", flat=True))


@pytest.mark.parametrize("kind", KINDS)
def test_what_is_pending_stops_at_once_and_what_is_out_goes_on_confirmation(
    network, run, editor, approver, kind
):
    account = connect(network, kind)
    out = armed(account, **THREAD)
    armed(account, "Another release")
    later = armed(account, release=out.release, at=timedelta(hours=1))
    run()
    assert release_withdraw(out.release, editor, "It was wrong") == 1
    run(after=3700)
    assert (fresh(later).state, len(network.posts())) == ("cancelled", 4)

    with pytest.raises(Refused, match="takes an approver"):
        release_delete_posts(out.release, editor)
    for _ in range(2):
        release_delete_posts(out.release, approver)
        run()
    run(after=90_000)
    assert [post.text for post in network.posts()] == ["Another release"]
    assert network.count("delete") == 3
    assert (fresh(out).verified, fresh(out).withdrawn) == ("gone", True)
    assert [e.data["asked_by"] for e in out.ledger.filter(event=Event.DELETED)] == ["approver"] * 3
    told = [moment.detail for moment in placement_timeline(fresh(out)).moments]
    assert told[-1] == "Parts 1, 2, 3 are off the network. Deleted as approver asked."
    assert not out.ledger.filter(event=Event.GONE).exists()
    assert not Notice.objects.filter(kind="gone").exists()
    with pytest.raises(Refused, match="archived"):
        arm(draft(account, release=out.release))


def test_it_takes_the_right_and_a_withdrawal_first(network, viewer, approver):
    placement = armed(connect(network))
    with pytest.raises(Refused, match="right"):
        release_withdraw(placement.release, viewer)
    with pytest.raises(Refused, match="not been withdrawn"):
        release_delete_posts(placement.release, approver)


@pytest.mark.parametrize("parts_out", [0, 1, 2])
def test_a_part_on_the_wire_is_deleted_and_no_other_follows(network, run, take_down, parts_out):
    placement = armed(connect(network), **THREAD)
    for _ in range(parts_out):
        finish(in_flight())
    job = in_flight()
    take_down(placement)
    run()
    finish(job)
    run(after=SETTLED, times=2)
    assert (network.posts(), network.count("publish")) == ([], parts_out + 1)
    assert fresh(placement).state == ("published" if parts_out == 2 else "cancelled")
    assert fresh(placement).verified == "gone"


@pytest.mark.parametrize("fault", [Fault.RATE_LIMIT, Fault.REJECT])
def test_a_call_that_fails_afterwards_ends_cancelled(network, run, take_down, fault):
    placement = armed(connect(network))
    job = in_flight()
    take_down(placement)
    network.fail(fault)
    finish(job)
    assert fresh(placement).state == "cancelled"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("fault", "end"), [("reset", "cancelled"), ("lose_reply", "published")])
def test_an_unknown_one_is_never_sent_again(network, run, take_down, kind, fault, end):
    placement = armed(connect(network, kind))
    network.fail(fault)
    run()
    take_down(placement)
    assert fresh(placement).state == "unknown"
    run(after=SETTLED, times=2)
    assert (fresh(placement).state, network.posts(), network.count("publish")) == (end, [], 1)


def test_a_reply_in_doubt_is_found_before_its_parent_goes(network, run, take_down):
    placement = armed(connect(network), **THREAD)
    finish(in_flight())
    network.fail(Fault.LOSE_REPLY)
    finish(in_flight())
    take_down(placement)
    assert deletions_begin(Room(10, 10), clocks.now()) == []
    run(after=SETTLED, times=2)
    assert (network.posts(), network.count("publish"), statuses()) == ([], 2, ["deleted"] * 2)


def test_without_confirmation_one_that_turns_up_is_shown(network, run, editor):
    placement = armed(connect(network))
    network.fail(Fault.LOSE_REPLY)
    run()
    release_withdraw(placement.release, editor)
    run(after=SETTLED)
    assert [(t.status, t.url) for t in Takedown.objects.all()] == [("live", network.posts()[0].url)]


def test_an_answer_that_comes_after_it_was_dropped_is_deleted(network, run, take_down, editor):
    placement = armed(connect(network))
    call(job := in_flight())
    network.fail(Fault.ERROR_BEFORE, "read", times=None)
    run(after=700)
    repair.unknown_drop(fresh(placement), editor)
    take_down(placement)
    job.record([job])
    run()
    assert (network.posts(), statuses()) == ([], ["deleted"])


def test_recorded_copies_go_too_but_one_found_later_is_shown_first(network, run, take_down):
    placement = armed(connect(network), "Twice")
    run()
    network.add_post("mastodon", "Twice")
    run(after=3700)
    take_down(placement)
    run()
    assert (network.posts(), statuses()) == ([], ["deleted"] * 2)
    by_hand = network.add_post("mastodon", "Twice")
    run(after=SETTLED)
    assert (network.posts(), statuses()[2:]) == ([by_hand], ["live"])
    assert fresh(placement).verified != "gone"


@pytest.fixture
def out(network, run, take_down):
    """A thread that went out long ago, and whose deletion has just been confirmed."""

    def make(kind="mastodon"):
        placement = armed(connect(network, kind), **THREAD)
        run()
        run(after=90_000)
        assert fresh(placement).check_at is None
        take_down(placement)
        return placement

    return make


@pytest.mark.parametrize("fault", [Fault.LOSE_REPLY, Fault.ERROR_BEFORE])
def test_deleting_outlasts_faults(network, run, out, fault):
    placement = out()
    network.fail(fault, "delete", times=9)
    run()
    assert Takedown.objects.stuck().count() == 3
    run(after=SETTLED, times=3)
    assert (network.posts(), fresh(placement).verified) == ([], "gone")
    assert placement.ledger.filter(event=Event.NOT_DELETED).count() == 3


@pytest.mark.parametrize("called", [False, True])
def test_deleting_outlasts_a_crash(network, run, out, called):
    out()
    while not hasattr(job := deletions_begin(Room(10, 10), clocks.now())[0], "takedown"):
        finish(job)
    assert deletions_begin(Room(10, 10), clocks.now()) == []
    if called:
        call(job)
    run(after=SETTLED)
    assert (network.posts(), statuses()) == ([], ["deleted"] * 3)


def test_a_rate_limit_holds_deletions_but_not_posts(network, run, out):
    placement = out()
    network.fail(Fault.RATE_LIMIT, "delete", seconds=600)
    run()
    armed(placement.account, "The correction")
    run(after=300)
    assert (len(network.posts()), network.count("delete")) == (4, 1)
    run(after=301)
    assert [post.text for post in network.posts()] == ["The correction"]


@pytest.mark.parametrize("kind", KINDS[:2])
def test_deleting_waits_for_a_revoked_account_to_be_reconnected(network, run, out, kind):
    placement = out(kind)
    network.revoke(kind)
    run(after=SETTLED, times=2)
    assert (fresh(placement.account).trouble, len(network.posts())) == ("needs_reconnect", 3)
    assert Takedown.objects.stuck().count() == 3
    connect(network, kind)
    run(after=SETTLED)
    assert network.posts() == []


def test_an_expired_session_is_renewed_for_it(network, run, out):
    placement = out("bluesky")
    type(placement.account).objects.update(check_after=clocks.now() + timedelta(days=1))
    network.expire_sessions("bluesky")
    run(after=60, times=2)
    assert (network.posts(), fresh(placement.account).trouble) == ([], "")


def test_what_the_network_cannot_delete_is_left_to_a_person_and_checked(
    network, run, take_down, editor, monkeypatch
):
    placement = armed(connect(network))
    run()
    abilities = replace(placement.account.rules().abilities, deletes=False)
    monkeypatch.setattr(Mastodon, "abilities", abilities)
    take_down(placement)
    run()
    assert (statuses(), network.count("delete")) == (["by_hand"], 0)
    takedown_vouch(Takedown.objects.get(), editor)
    assert fresh(placement).verified == "gone"
    run(after=SETTLED)
    assert (statuses(), fresh(placement).verified) == (["by_hand"], "unchecked")
    network.delete_post(network.posts()[0].id)
    run(after=3700)
    assert (statuses(), fresh(placement).verified) == (["deleted"], "gone")


def test_a_refusal_is_shown_and_can_be_tried_again(network, run, out, approver):
    placement = out()
    network.fail(Fault.REJECT, "delete")
    run(after=SETTLED, times=2)
    assert [t.url for t in Takedown.objects.stuck()] == [post.url for post in network.posts()] != []
    release_delete_posts(placement.release, approver)
    run()
    assert network.posts() == []


@pytest.mark.parametrize(("fault", "posts"), [(Fault.RESET, 0), (Fault.LOSE_REPLY, 3)])
def test_a_cancelled_sequence_sends_no_unknown_one_again(network, run, editor, fault, posts):
    placement = armed(connect(network), **THREAD)
    network.fail(fault)
    run()
    assert sequence_cancel(placement.sequence, editor) == (0, 1)
    run(after=SETTLED, times=2)
    assert len(network.posts()) == posts
    assert fresh(placement).state == ("published" if posts else "cancelled")


def test_confirming_wakes_a_real_worker(processes, network, take_down):
    placement = armed(connect(network), **THREAD)
    processes.serve(ONCEWARD_POLL_SECONDS="120")
    wait_for(Placement.objects.filter(state="published").exists)
    take_down(placement)
    wait_for(Placement.objects.filter(verified="gone").exists, 20)
    assert network.posts() == []
