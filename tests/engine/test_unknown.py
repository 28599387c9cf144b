"""Searches, late placements, and what people can decide."""

import time
from dataclasses import replace
from datetime import timedelta

import pytest
from django.db import transaction

from campaigns import clocks
from campaigns.editing import placement_cancel, release_revise
from campaigns.ledger import changing
from campaigns.models import Rendering
from campaigns.states import Event
from channels.errors import Refused
from channels.providers.mastodon import Mastodon
from channels.providers.types import Recovery
from channels.sandbox import Fault
from publishing import repair
from publishing.dispatcher import claim
from publishing.jobs import Room
from publishing.reconciliation import reconciliations_begin
from publishing.recovery import recover
from publishing.sending import sends_begin
from tests.factories import TESTER, arm, armed, connect, fresh, save_account

TEXT = "Salt & <roads>,\n\nwith @ada@far.example https://example.org/long/path?x=1&y=2 #salt"
SETTLED = 400


def lost(network, run, text=TEXT, fault=Fault.LOSE_REPLY, account=None, **copy):
    placement = armed(account or connect(network), text, **copy)
    network.fail(fault)
    run()
    assert fresh(placement).state == "unknown"
    return fresh(placement)


@pytest.mark.parametrize("source_endpoint", [True, False])
def test_a_search_matches_the_text_as_the_network_rewrote_it(network, run, source_endpoint):
    network.source_endpoint = source_endpoint
    placement = lost(network, run, content_warning="Salt & food")
    run()
    assert fresh(placement).remote_id == network.posts()[0].id


def test_a_search_pages_back_past_newer_posts_and_allows_for_skew(network, run):
    network.page_size, network.clock_skew = 5, -200
    placement = lost(network, run)
    for number in range(23):
        network.add_post("mastodon", f"By hand {number}")
    run(after=SETTLED)
    assert (fresh(placement).state, network.count("publish")) == ("published", 1)


def test_a_search_that_breaks_off_half_way_proves_nothing(network, run):
    network.page_size, network.source_endpoint = 2, False
    placement = lost(network, run, fault=Fault.RESET)
    for number in range(5):
        network.add_post("mastodon", f"By hand {number}")

    def break_the_second_page(call, phase):
        if phase == "after" and call.path.split("?")[0].endswith("/statuses"):
            network.fail(Fault.ERROR_BEFORE, "read", times=None)

    network.on_call = break_the_second_page
    run(after=SETTLED)
    assert (fresh(placement).state, network.count("publish")) == ("unknown", 1)


def test_older_or_different_posts_are_not_taken_for_ours(network, run):
    account = connect(network)
    network.add_post("mastodon", TEXT, created_at=time.time() - 3600)
    network.add_post("mastodon", TEXT, content_warning="Another warning")
    network.add_post("mastodon", TEXT + "!")
    placement = lost(network, run, fault=Fault.RESET, account=account)
    run(after=SETTLED)
    assert fresh(placement).remote_id == network.posts()[3].id


@pytest.mark.parametrize("label", ["mastodon", "twin"])
def test_a_search_never_claims_another_placements_post(network, run, label):
    login = network.add_account("mastodon", "mastodon")
    first = armed(save_account("mastodon", "mastodon", login), TEXT)
    run()
    again = lost(network, run, fault=Fault.RESET, account=save_account(label, "mastodon", login))
    run(after=SETTLED)
    assert [fresh(first).remote_id, fresh(again).remote_id] == [p.id for p in network.posts()]


def test_a_post_that_another_open_attempt_could_own_goes_to_a_person(network, run):
    account = connect(network)
    placements = [armed(account, TEXT), armed(account, TEXT)]
    network.fail(Fault.RESET)
    network.fail(Fault.LOSE_REPLY)
    run(after=SETTLED, times=4)
    assert {fresh(placement).state for placement in placements} == {"unknown"}
    assert "could be another placement's" in fresh(placements[0]).reason
    assert network.count("publish") == 2


def test_several_matches_go_to_a_person_who_picks_one(network, run, editor):
    placement = lost(network, run)
    network.add_post("mastodon", TEXT)
    run(after=SETTLED, times=2)
    ours, other = network.posts()
    assert fresh(placement).state == "unknown"
    assert ours.url in fresh(placement).reason
    assert other.url in fresh(placement).reason
    repair.unknown_is_there(fresh(placement), editor, ours.url)
    assert (fresh(placement).state, fresh(placement).remote_id) == ("published", ours.id)
    assert placement.ledger.get(event=Event.DECIDED).actor == "editor"


def test_a_post_edited_by_hand_since_is_not_sent_again(network, run):
    placement = lost(network, run)
    network.edit_post(network.posts()[0].id, "Reworded on the phone")
    run(after=SETTLED, times=2)
    assert (fresh(placement).state, network.count("publish")) == ("unknown", 1)


def test_an_unknown_placement_holds_up_no_other(network, run):
    placement = lost(network, run, fault=Fault.RESET)
    later = armed(placement.account, "Next")
    run()
    assert (fresh(placement).state, fresh(later).state) == ("unknown", "published")


def test_nothing_but_evidence_or_a_decision_ends_unknown(network, run):
    placement = lost(network, run, fault=Fault.RESET)
    network.fail(Fault.ERROR_BEFORE, "read", times=None)
    Rendering.objects.update(text="Corrected")
    release_revise(placement.release, TESTER)
    arm(placement)
    connect(network, enabled=False)
    connect(network)
    with pytest.raises(Refused, match="settled first"), changing(TESTER) as changes:
        placement_cancel(changes, placement)
    run(after=86400)
    assert fresh(placement).state == "unknown"

    network.heal()
    run(after=7200)
    assert (fresh(placement).state, network.posts()) == ("draft", [])  # not with the old words


def test_an_absent_post_whose_window_has_closed_is_missed(network, run):
    placement = lost(network, run, fault=Fault.RESET)
    run(after=7 * 3600)
    assert (fresh(placement).state, network.posts()) == ("missed", [])


@pytest.fixture
def unreadable(monkeypatch):
    """A network like Telegram, which cannot be asked about a post."""
    monkeypatch.setattr(Mastodon, "recovery", Recovery.NOTHING)
    monkeypatch.setattr(Mastodon, "post_at", lambda *_: None)


def test_with_no_way_to_know_only_an_approver_sends_it_again(
    network, run, unreadable, viewer, editor, approver
):
    placement = lost(network, run, fault=Fault.RESET)
    with pytest.raises(Refused, match="may still be storing it"):
        repair.unknown_send(placement, approver)
    run(after=4 * 3600, times=2)
    assert "a person has to look" in fresh(placement).reason
    with pytest.raises(Refused, match="right to change"):
        repair.unknown_drop(placement, viewer)
    with pytest.raises(Refused, match="right to arm"):
        repair.unknown_send(placement, editor)
    assert network.count("publish") == 1

    repair.unknown_send(placement, approver)
    with pytest.raises(Refused, match="settled meanwhile"):
        repair.unknown_send(placement, approver)
    run(times=2)
    assert [post.key for post in network.posts()] == [str(placement.key)]


def test_a_persons_word_is_recorded_where_the_link_cannot_be_read(network, run, unreadable, editor):
    placement = lost(network, run)
    repair.unknown_is_there(placement, editor, "https://chat.example/news/7")
    run()
    done = fresh(placement)
    assert (done.state, done.remote_url) == ("published", "https://chat.example/news/7")
    assert done.verified == "unavailable"


@pytest.mark.parametrize("kind", ["mastodon", "bluesky", "sandbox"])
def test_a_link_to_the_first_part_lets_the_thread_go_on(network, run, editor, kind):
    placement = lost(network, run, "One", account=connect(network, kind), thread=["Two"])
    for link, refusal in [
        ("javascript:alert(1)", "own link"),
        (f"{network.url}/3zzzzzzzzzzzz", "no post"),
    ]:
        with pytest.raises(Refused, match=refusal):
            repair.unknown_is_there(placement, editor, link)
    repair.unknown_is_there(placement, editor, network.posts()[0].url)
    run()
    first, second = network.posts()
    assert (second.reply_to, fresh(placement).state) == (first.id, "published")


def test_check_again_looks_now_in_the_persons_name(network, run, editor):
    placement = lost(network, run)
    assert "is on the network" in repair.unknown_check_again(placement, editor)
    assert placement.ledger.last().actor == "editor"
    absent = lost(network, run, "Other", Fault.RESET)
    assert "not been found so far" in repair.unknown_check_again(absent, editor)


def test_where_a_listing_may_leave_it_out_a_person_decides(network, run, monkeypatch, editor):
    monkeypatch.setattr(Mastodon, "proves_absence", lambda *_: False)
    placement = lost(network, run, fault=Fault.RESET)
    run(after=SETTLED, times=2)
    assert (fresh(placement).state, network.count("publish")) == ("unknown", 1)
    repair.unknown_drop(placement, editor)
    assert fresh(placement).state == "cancelled"


# Late placements


@pytest.mark.parametrize("hours", [1, 7])
def test_a_late_placement_that_is_already_out_is_neither_sent_nor_missed(network, run, hours):
    placement = armed(connect(network), TEXT)
    post = network.add_post("mastodon", TEXT)  # as after restoring an older database
    run(after=hours * 3600)
    assert (fresh(placement).remote_id, network.count("publish")) == (post.id, 0)


@pytest.mark.parametrize("kind", ["mastodon", "bluesky"])
def test_a_restored_database_repeats_nothing(network, run, kind):
    network.honour_keys = False
    placement = armed(connect(network, kind), "One", thread=["Two"])
    with transaction.atomic():
        run()
        transaction.set_rollback(True)
    assert fresh(placement).state == "scheduled"
    run(after=600)
    assert (fresh(placement).state, network.count("publish")) == ("published", 2)


@pytest.mark.parametrize(("minutes", "state"), [(355, "published"), (365, "missed")])
def test_a_late_placement_goes_out_only_inside_its_window(network, run, minutes, state):
    placement = armed(connect(network))
    run(after=minutes * 60)
    assert (fresh(placement).state, len(network.posts())) == (state, state == "published")


def test_a_late_placement_waits_while_it_cannot_be_looked_for(network, run):
    placement = armed(connect(network))
    network.fail(Fault.ERROR_BEFORE, "read", times=None)
    run(after=600, times=6)
    assert (fresh(placement).state, network.count("publish")) == ("scheduled", 0)
    run(after=6 * 3600)
    assert fresh(placement).state == "unknown"
    network.heal()
    run(after=3600)
    assert fresh(placement).state == "missed"


def test_reconnecting_sends_only_what_is_still_inside_its_window(network, run):
    account = connect(network)
    old, recent = armed(account, "Old"), armed(account, "Recent", at=timedelta(hours=5))
    network.revoke("mastodon")
    run()
    run(after=7 * 3600)
    connect(network)
    run()
    assert (fresh(old).state, fresh(recent).state) == ("missed", "published")


# Late answers


def frozen_after_its_call(account):
    placement = armed(account)
    claim(wake=False)
    [job], _ = sends_begin(Room(1, 2))
    job.result = job.call()
    return placement, job


def test_a_crash_frees_the_account_before_the_sweep(network, run):
    stranded, _ = frozen_after_its_call(account := connect(network))
    waiting = armed(account, "Next")
    run(after=30)
    assert fresh(waiting).state == "queued"
    run(after=31)
    assert (fresh(stranded).state, fresh(waiting).state) == ("sending", "published")


def test_an_answer_that_comes_after_the_sweep_still_settles_it(network, run, unreadable):
    placement, job = frozen_after_its_call(connect(network))
    run(after=601)
    assert fresh(placement).state == "unknown"
    job.record([job])
    job.record([job])
    assert (fresh(placement).state, placement.posts.count()) == ("published", 1)
    assert placement.ledger.filter(event=Event.LATE_OUTCOME, attempt_id=job.attempt.pk).count() == 1


def test_a_late_answer_that_names_a_second_post_is_reported_as_a_copy(network, run):
    placement, job = frozen_after_its_call(connect(network))
    run(after=601)
    job.result = replace(job.result, id="another", url="https://social.example/another")
    job.record([job])
    assert "second copy" in fresh(placement).reason


def test_a_refused_replay_that_answers_after_the_sweep_is_recorded(network, run, clock):
    placement = armed(connect(network))
    network.fail(Fault.RESET)
    run()
    clock.shift(400)
    [look] = reconciliations_begin(Room(1, 2), clocks.now())
    look.result = look.call()
    look.record([look])
    [job], _ = sends_begin(Room(1, 2))
    network.fail(Fault.REJECT)
    job.result = job.call()
    clock.shift(601)
    recover()
    job.record([job])
    assert (fresh(placement).state, placement.ledger.last().event) == ("unknown", "late_outcome")


def test_send_it_says_what_happens(network, run, approver, monkeypatch):
    monkeypatch.setattr(Mastodon, "proves_absence", lambda *_: False)
    placement = armed(connect(network))
    network.fail(Fault.RESET)
    run()
    Rendering.objects.update(text="Corrected")
    release_revise(placement.release, TESTER)
    run(after=400)
    said = repair.unknown_send(fresh(placement), approver)
    run(times=2)
    assert "back to review" in said
    assert (fresh(placement).state, network.posts()) == ("draft", [])


def test_an_email_is_vouched_for_without_a_link(network, run, editor):
    email, toot = (lost(network, run, account=connect(network, k)) for k in ("smtp", "mastodon"))
    with pytest.raises(Refused, match="own link"):
        repair.unknown_is_there(toot, editor, "")
    repair.unknown_is_there(email, editor, "")
    run(after=SETTLED)
    assert (fresh(email).state, len(network.posts("smtp"))) == ("published", 1)
