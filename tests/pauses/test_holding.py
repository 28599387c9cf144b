"""What a pause stops, as the network sees it."""

import threading
from datetime import timedelta

import pytest
from django.db import connection

from campaigns import clocks
from campaigns.editing import placement_move
from campaigns.ledger import changing
from campaigns.models import Placement
from campaigns.models.pauses import Pause
from campaigns.pauses.exempting import pause_exempt
from campaigns.pauses.resuming import Choice, Choices, pause_resume
from campaigns.pauses.stopping import pause_start
from channels.errors import Refused
from channels.sandbox import Fault
from publishing import sending
from publishing.dispatcher import claim
from publishing.health import overdue_count
from publishing.jobs import Room
from publishing.models import Attempt
from publishing.outcomes import SendJob
from publishing.sending import sends_begin
from tests.factories import TESTER, arm, armed, connect, draft, fresh, make_release, save_account

HOUR = timedelta(hours=1)
HELD = ("blocked", "paused")


def standing(placement):
    placement = fresh(placement)
    return placement.state, placement.cause


def texts(network):
    return [post.text for post in network.posts()]


def begin():
    claim(wake=False)
    return sends_begin(Room(per_host=10, total=10))[0]


def finish(jobs):
    for job in jobs:
        job.result = job.call()
    SendJob.record(jobs)


def test_it_holds_what_is_claimed_and_rewrites_nothing(network, account, editor, run):
    claimed, later = armed(account), armed(account, at=HOUR)
    claim(wake=False)
    versions = dict(Placement.objects.values_list("pk", "version"))
    pause_start(editor, "Earthquake")
    assert dict(Placement.objects.values_list("pk", "version")) == versions
    run()
    assert (standing(claimed), standing(later)) == (HELD, ("scheduled", ""))
    assert fresh(claimed).reason == "Paused by editor: Earthquake"
    run(after=86400, times=2)  # far beyond their windows
    assert standing(claimed) == standing(later) == HELD
    assert not Attempt.objects.exists()


def test_an_account_is_paused_under_all_its_labels_and_a_sequence_alone(network, editor, run):
    settings = network.add_account("mastodon", "news")
    news, twin = (save_account(label, "mastodon", settings) for label in ("news", "twin"))
    other = connect(network, label="other")
    held = [armed(news), armed(twin), armed(other, "Joke")]
    armed(other, "Free")
    pause_start(editor, account=news)
    pause_start(editor, sequence=held[2].sequence)
    run()
    assert [standing(p) for p in held] == [HELD] * 3
    assert texts(network) == ["Free"]


def test_the_rest_of_a_thread_is_held_and_later_follows_its_first_part(
    network, account, approver, run
):
    thread = armed(account, "One", thread=["Two", "Three"])
    jobs = begin()
    pause = pause_start(approver)
    assert list(pause.in_flight.all()) == [thread]
    finish(jobs)
    run()
    assert (standing(thread), texts(network)) == (HELD, ["One"])
    run(after=86400)
    pause_resume(pause, approver, Choices(Choice.SHIFT))
    run(after=300)
    one, two, three = network.posts()
    assert (two.reply_to, three.reply_to, fresh(thread).state) == (one.id, two.id, "published")


def test_a_thread_between_parts_can_be_dropped_before_a_worker_holds_it(
    network, account, editor, run
):
    thread = armed(account, "One", thread=["Two"])
    finish(begin())
    pause = pause_start(editor)
    assert list(pause.in_flight.all()) == [thread]
    pause_resume(pause, editor, Choices(Choice.DROP))
    run()
    assert (fresh(thread).state, texts(network)) == ("cancelled", ["One"])


@pytest.mark.parametrize(
    ("fault", "ends"),
    [(Fault.RATE_LIMIT, HELD), (Fault.RESET, HELD), (Fault.LOSE_REPLY, ("published", ""))],
)
def test_look_ups_go_on_but_nothing_is_sent_again(network, account, editor, run, fault, ends):
    placement = armed(account)
    network.fail(fault)
    finish(begin())
    pause_start(editor)
    run(after=200, times=4)
    assert (standing(placement), fresh(placement).attempts) == (ends, 1)


def test_reconnecting_releases_nothing(network, account, editor, run):
    held = armed(account)
    pause_start(editor)
    run()
    connect(network, enabled=False)
    due, later = armed(account), armed(account, at=HOUR)
    assert standing(held) == HELD
    connect(network)
    run(after=60, times=2)
    assert [standing(p) for p in (held, due, later)] == [HELD, HELD, ("scheduled", "")]
    assert held.ledger.filter(event="blocked").count() == 1


def test_held_posts_are_not_overdue(network, account, editor):
    armed(account, at=-HOUR), armed(connect(network, label="other"), at=-HOUR)
    pause_start(editor, account=account)
    assert overdue_count(clocks.now()) == 1


def test_a_withdrawn_placement_is_cancelled_not_sent(network, account, run):
    placement = armed(account)
    Placement.objects.update(withdrawn=True)
    run()
    assert (fresh(placement).state, texts(network)) == ("cancelled", [])


def test_an_approver_moves_a_held_post_to_after_the_pause(network, account, approver, run):
    placement = armed(account)
    pause = pause_start(approver)
    run()
    with changing(TESTER) as changes:
        when = clocks.when_resolve(clocks.now() + HOUR, "UTC")
        placement_move(changes, fresh(placement), when, by_approver=True)
    assert pause_resume(pause, approver, Choices()).held == []
    run(after=3601)
    assert fresh(placement).state == "published"


def test_an_exempt_release_goes_out_until_someone_pauses_again(
    network, account, editor, approver, run
):
    joke = armed(account, "Joke")
    pause = pause_start(editor, "Earthquake")
    news = make_release("News")
    armed(account, "First", release=news), armed(account, "Second", release=news)
    last = armed(account, "Last", release=news, at=HOUR)
    run()
    with pytest.raises(Refused, match="right to arm"):
        pause_exempt(pause, news, editor)
    pause_exempt(pause, news, approver)
    pause_exempt(pause, news, approver)
    run(after=2)
    assert texts(network) == ["First"]
    run(after=600)
    assert texts(network) == ["First", "Second"]

    assert pause_start(approver, "Aftershock") == pause
    run(after=3600)
    assert standing(joke) == standing(last) == HELD
    assert Pause.objects.get().reason == "Earthquake · Aftershock (approver)"


def test_an_exemption_is_from_one_pause_only(network, account, approver, run):
    news = armed(account)
    everything, _ = pause_start(approver), pause_start(approver, account=account)
    run()
    assert "Another pause" in pause_exempt(everything, news.release, approver)
    run(after=2)
    assert standing(news) == HELD


def test_a_backlog_is_held_in_one_turn(account, editor):
    arm(*(draft(account) for _ in range(5)))
    pause_start(editor)
    assert begin() == []
    assert Placement.objects.filter(cause="paused").count() == 5


def test_a_pause_waits_for_a_worker_that_has_not_seen_it(
    transactional_db, network, editor, monkeypatch
):
    account = connect(network)
    first, second = armed(account, "First"), armed(account, "Second")
    has_looked, go_on, jobs = threading.Event(), threading.Event(), []
    covers_load = sending.covers_load

    def look_then_stall():
        covers = covers_load()
        has_looked.set()
        go_on.wait(20)
        return covers

    def in_thread(work):
        thread = threading.Thread(target=lambda: (work(), connection.close()))
        thread.start()
        return thread

    monkeypatch.setattr(sending, "covers_load", look_then_stall)
    worker = in_thread(lambda: jobs.extend(begin()))
    assert has_looked.wait(20)
    pausing = in_thread(lambda: pause_start(editor))
    pausing.join(0.5)
    waited = pausing.is_alive()
    go_on.set()
    worker.join(), pausing.join()

    assert waited
    assert list(Pause.objects.get().in_flight.all()) == [first]
    finish(jobs)
    assert begin() == []
    assert (texts(network), standing(second)) == (["First"], HELD)
