from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import pytest

from campaigns import clocks
from campaigns.models import LedgerEntry
from channels.providers.mastodon import Mastodon
from channels.sandbox import Fault
from publishing.jobs import Room
from publishing.models.results import Bookmark, Reading, Result
from publishing.results import counts_begin
from publishing.results.enrolment import results_enrol
from publishing.results.schedule import next_reading
from tests.factories import arm, armed, connect, draft, fresh

MINUTE, HOUR, DAY = 60, 3600, 86400


def figures(placement):
    return Result.objects.values_list("likes", "reposts", "replies", "views").get(pk=placement.pk)


@pytest.fixture
def post(network, run):
    """Published two days ago, so that its audits are over, and read once."""
    placement = armed(connect(network))
    run()
    network.set_counts(fresh(placement).remote_id, likes=5)
    run(after=2 * DAY)
    assert figures(placement) == (5, 0, 0, None)
    return fresh(placement)


@pytest.mark.parametrize(
    ("kind", "views"), [("mastodon", None), ("bluesky", None), ("sandbox", 90)]
)
def test_each_network_is_read_for_what_it_reports(network, run, kind, views):
    placement = armed(connect(network, kind))
    run()
    network.set_counts(fresh(placement).remote_id, likes=7, reposts=2, replies=0, views=90)
    run(after=14 * MINUTE)
    assert figures(placement) == (None, None, None, None)
    run(after=2 * MINUTE)
    assert figures(placement) == (7, 2, 0, views)


@pytest.mark.parametrize("settle", [300, 3])
def test_readings_thin_out_and_end(network, run, clock, settings, settle):
    settings.ONCEWARD_SETTLE_SECONDS = settle
    armed(connect(network))
    run(times=2)
    ages = []
    while (result := Result.objects.get()).due_at:
        ages.append((result.due_at - result.left_at).total_seconds() * 300 / settle)
        clock.move_to(result.due_at)
        run(after=1)
    assert ages == [15 * MINUTE, HOUR, 6 * HOUR, DAY, 3 * DAY, 7 * DAY, 30 * DAY]
    assert Reading.objects.count() == 7


def test_an_outage_leaves_one_reading_and_no_backlog(post, run):
    run(after=10 * MINUTE, times=3)
    assert Reading.objects.count() == 1


def test_a_network_can_ask_for_fewer_readings_or_none():
    def ages(can):
        at = start = clocks.timezone.now()
        while at := next_reading(can, start, at):
            yield (at - start).days

    assert list(ages(SimpleNamespace(counts=("likes",), readings=2))) == [1, 7]
    assert list(ages(replace(Mastodon.defaults, counts=()))) == []


@pytest.mark.parametrize("fault", [Fault.ERROR_BEFORE, Fault.GARBLE, Fault.RESET])
def test_a_failed_reading_keeps_the_last_and_is_made_again(post, network, run, fault):
    network.set_counts(post.remote_id, likes=9)
    network.fail(fault, "read", times=None)
    run(after=DAY)
    assert (figures(post)[0], Reading.objects.count()) == (5, 1)
    network.heal()
    run(after=2 * HOUR)
    assert (figures(post)[0], fresh(post).version) == (9, post.version)


@pytest.mark.parametrize("likes", [None, "many", -1, 2**62])
def test_a_figure_that_is_left_out_or_absurd_keeps_its_last_value(post, network, run, likes):
    network.set_counts(post.remote_id, likes=likes, reposts=3)
    run(after=DAY)
    assert figures(post) == (5, 3, 0, None)


def test_a_rate_limit_rests_the_readings_and_holds_no_post(post, network, run):
    network.fail(Fault.RATE_LIMIT, "read", seconds=3 * HOUR)
    run(after=DAY)
    assert fresh(post.account).held_until is None
    reads = network.count("read")
    run(after=2 * HOUR)
    assert network.count("read") == reads
    later = armed(post.account, "Salt roads")
    run()
    assert fresh(later).state == "published"


def test_an_account_is_read_a_few_posts_at_a_time(network, run):
    account = connect(network, "sandbox")
    arm(*(draft(account, f"Post {n}") for n in range(23)))
    run()
    run(after=16 * MINUTE, times=1)
    run(after=1)
    assert Reading.objects.count() == 20
    run(after=MINUTE)
    assert Reading.objects.count() == 23


def test_a_refused_token_pauses_nothing(post, network, run):
    coming = armed(post.account, "Salt roads", at=timedelta(days=9))
    run(after=DAY - HOUR)  # its daily check
    network.fail(Fault.ERROR_BEFORE, "read", times=None, status=401)
    run(after=2 * HOUR, times=2)
    assert (fresh(post.account).trouble, fresh(coming).state) == ("", "scheduled")
    assert Reading.objects.count() == 1


def test_an_idle_account_has_its_token_renewed(network, run):
    placement = armed(connect(network, "bluesky"))
    run()
    run(after=2 * DAY)
    assert figures(placement)[0] == 0
    network.set_counts(fresh(placement).remote_id, likes=4)
    run(after=DAY - HOUR)
    assert figures(placement)[0] == 0
    run(after=2 * HOUR)
    assert figures(placement)[0] == 4

    network.set_counts(fresh(placement).remote_id, likes=6)
    run(after=4 * DAY)
    assert figures(placement)[0] == 6


def test_a_token_that_ends_early_is_renewed(network, run):
    placement = armed(connect(network, "bluesky"))
    run()
    run(after=MINUTE)
    network.expire_sessions("bluesky")
    run(after=9 * MINUTE, times=6)
    assert figures(placement)[0] == 0


def test_a_deleted_post_keeps_its_figures_and_is_read_no_more(post, network, run):
    network.delete_post(post.remote_id)
    run(after=DAY)
    assert (figures(post)[0], Result.objects.get().due_at) == (5, None)
    assert fresh(post).version == post.version


def test_a_post_known_to_be_gone_is_not_asked_about(network, run):
    placement = armed(connect(network))
    run()
    network.delete_post(fresh(placement).remote_id)
    run(after=MINUTE)
    reads = network.count("read")
    run(after=15 * MINUTE)
    assert (network.count("read"), Result.objects.get().due_at) == (reads, None)


@pytest.mark.parametrize(
    ("copy", "readers"),
    [
        ({}, 5),
        ({"thread": ["Two", "Three"]}, 4),
        ({"first_comment": "The link"}, 4),
        ({"thread": ["Two"], "first_comment": "The link"}, 3),
        ({"thread": ["Two"], "visibility": "private"}, 5),
    ],
)
def test_our_own_replies_are_not_readers(network, run, copy, readers):
    placement = armed(connect(network), "One", **copy)
    run()
    network.set_counts(fresh(placement).remote_id, replies=5)
    run(after=HOUR)
    assert figures(placement)[2] == readers


def test_lateness_is_when_it_left_and_not_when_we_found_out(network, run):
    placement = armed(connect(network))
    network.fail(Fault.LOSE_REPLY)
    run(after=30)
    run(after=HOUR, times=2)
    assert fresh(placement).published_at - placement.instant > timedelta(hours=1)
    assert 30_000 <= Result.objects.get().late_ms < 40_000


def test_an_entry_that_commits_late_is_not_passed_over(network, run):
    placement = armed(connect(network))
    run()
    entry = placement.ledger.get(event="published")
    Bookmark.objects.update_or_create(pk=1, defaults={"entry": entry.pk})

    def write(pk, old_state):
        entry.pk, entry.old_state = pk, old_state
        LedgerEntry.objects.bulk_create([entry])
        results_enrol(clocks.now())

    write(entry.pk + 2, "published")
    assert not Result.objects.exists()
    write(entry.pk - 1, "sending")
    assert Result.objects.get().placement == placement


def test_a_burst_and_an_idle_pass_pay_next_to_nothing(network, run, django_assert_num_queries):
    armed(connect(network))
    run()
    assert not Result.objects.exists()
    run(after=11 * MINUTE)
    run(after=1)
    passed_at = clocks.now()
    with django_assert_num_queries(3):
        for _ in range(5):
            assert counts_begin(Room(16, 128), passed_at) == []
