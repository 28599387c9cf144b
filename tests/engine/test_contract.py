"""What every provider must do. A provider in the registry is in this suite with no further step.

Each claim is checked on the network's side, by counting what it holds.
"""

import itertools

import pytest

from campaigns.states import Event
from channels import http
from channels.providers import PROVIDERS
from channels.sandbox import Fault
from publishing.dispatcher import claim
from publishing.jobs import Room
from publishing.sending import sends_begin
from tests.factories import add_picture, armed, connect, fresh, image_bytes, make_release

PARTS = ["One, for @friend.test", "Two"]


@pytest.fixture(params=[*PROVIDERS, "mastodon-ignoring-keys"])
def kind(request, network):
    name, _, ignoring = request.param.partition("-")
    network.honour_keys = not ignoring
    network.add_account("bluesky", "friend")
    return name


def thread_with_a_picture(account):
    add_picture(release := make_release(), image_bytes((170, 170), noise=True))  # several chunks
    return armed(account, PARTS[0], release=release, thread=PARTS[1:])


def assert_out_once(network, placement):
    first, second = network.posts(placement.account.label)
    assert ([first.text, second.text], second.reply_to, len(first.pictures)) == (PARTS, first.id, 1)
    assert fresh(placement).state == "published"
    assert [post.remote_id for post in placement.posts.order_by("part")] == [first.id, second.id]


def boundaries():
    """Works as a lane does, one call at a time, and pauses wherever a worker could die."""
    claim(wake=False)
    yield "claimed"
    while jobs := sends_begin(Room(1, 2))[0]:
        [job] = jobs
        yield f"before {job.attempt.step}"
        with http.limits(send_by=job.send_by, until=job.until):
            job.result = job.call()
        yield f"after {job.attempt.step}"
        job.record([job])
        yield f"recorded {job.attempt.step}"


def test_a_crash_at_any_boundary_ends_with_each_part_out_once(network, run, kind):
    crashed_at = []
    for depth in itertools.count(1):
        placement = thread_with_a_picture(connect(network, kind, f"account{depth}"))
        network.expire_sessions(placement.account.label)
        reached = list(itertools.islice(boundaries(), depth))
        if len(reached) < depth:
            break
        crashed_at.append(reached[-1])
        run(after=601, times=2)
        assert_out_once(network, placement)
    assert crashed_at.count("after publish") >= len(PARTS)


def test_a_restart_resumes_at_the_step_reached(network, run, kind):
    placement = thread_with_a_picture(connect(network, kind))
    for boundary in boundaries():
        if boundary.startswith("recorded upload"):
            break
    run()
    undisturbed = thread_with_a_picture(connect(network, kind, "undisturbed"))
    run()
    assert_out_once(network, placement)
    assert_out_once(network, undisturbed)
    assert network.count("upload", kind) == network.count("upload", "undisturbed")


STORED = [Fault.LOSE_REPLY, Fault.ERROR_AFTER, Fault.GARBLE, Fault.HANG_AFTER, Fault.DRIP]
NOT_STORED = [Fault.RESET, Fault.ERROR_BEFORE, Fault.HANG_BEFORE]


@pytest.fixture
def unanswered(network, run, settings, kind):
    def send(fault, **options):
        placement = armed(connect(network, kind))
        network.fail(fault, **options)
        settings.ONCEWARD_REQUEST_SECONDS = 1
        run()
        settings.ONCEWARD_REQUEST_SECONDS = 30
        assert (fresh(placement).state, network.count("publish")) == ("unknown", 1)
        return placement

    return send


@pytest.mark.parametrize("fault", STORED)
def test_a_post_whose_answer_was_lost_is_found_at_once(network, run, unanswered, fault):
    placement = unanswered(fault)
    run()
    [post] = network.posts()
    assert (fresh(placement).state, fresh(placement).remote_id) == ("published", post.id)
    assert network.count("publish") == 1


@pytest.mark.parametrize("fault", NOT_STORED)
def test_absence_is_believed_only_after_the_settle_time(network, run, unanswered, fault):
    placement = unanswered(fault)
    run(after=95, times=3)
    assert (fresh(placement).state, network.count("publish")) == ("unknown", 1)
    run(after=30)
    assert (fresh(placement).state, len(network.posts())) == ("published", 1)
    keys = placement.attempt_set.filter(publishes=True).values_list("key", flat=True)
    assert list(keys) == [placement.key] * 2


def test_a_redirect_is_not_followed(network, unanswered):
    unanswered(Fault.ERROR_BEFORE, status=307, headers={"Location": f"{network.url}/elsewhere"})
    assert not [call for call in network.calls if "elsewhere" in call.path]


@pytest.mark.parametrize("fault", [Fault.ERROR_BEFORE, Fault.GARBLE, Fault.RESET, Fault.RATE_LIMIT])
def test_a_failed_search_proves_nothing_and_is_repeated(network, run, unanswered, fault):
    placement = unanswered(Fault.RESET)
    network.fail(fault, "read", times=None)
    run(after=400, times=3)
    assert (fresh(placement).state, network.count("publish")) == ("unknown", 1)
    network.heal()
    run(after=400)
    assert (fresh(placement).state, len(network.posts())) == ("published", 1)


def test_a_lost_answer_in_mid_thread_repeats_no_part(network, run, kind):
    placement = thread_with_a_picture(connect(network, kind))
    network.fail(Fault.LOSE_REPLY, times=2)
    run(after=30, times=3)
    assert_out_once(network, placement)
    assert network.count("publish") == 2


def test_a_failed_upload_is_simply_made_again(network, run, kind):
    placement = thread_with_a_picture(connect(network, kind))
    network.fail(Fault.LOSE_REPLY, "upload")
    run(after=40, times=2)
    assert_out_once(network, placement)
    assert not placement.ledger.filter(event=Event.UNKNOWN).exists()


def test_an_unreachable_server_is_retried_three_times_then_failed(network, run, kind):
    placement = armed(connect(network, kind))
    network.stop()
    run()
    waiting = fresh(placement)
    assert (waiting.state, waiting.instant) == ("scheduled", placement.instant)
    assert 24 <= (waiting.not_before - placement.instant).total_seconds() <= 45
    run(after=150, times=2)
    assert fresh(placement).state == "scheduled"
    run(after=150)
    assert fresh(placement).state == "failed"
    assert "refused the connection" in fresh(placement).reason


def test_a_rate_limit_holds_the_account_until_its_reset_and_costs_no_retry(network, run, kind):
    account = connect(network, kind)
    first, second = armed(account, "First"), armed(account, "Second")
    for calls in range(1, 6):
        network.fail(Fault.RATE_LIMIT, seconds=600)
        run(after=20)
        run(after=590)
        assert network.count("publish") == calls
    run(after=20)
    assert [post.text for post in network.posts()] == ["First", "Second"]
    assert (fresh(first).state, fresh(second).attempts) == ("published", 1)


def test_a_rejection_stops_with_its_reason(network, run, kind):
    placement = armed(connect(network, kind))
    network.fail(Fault.REJECT)
    run(after=600, times=3)
    assert (fresh(placement).state, network.count("publish")) == ("rejected", 1)
    assert "refused it" in fresh(placement).reason


def test_a_refused_replay_is_unknown_not_rejected(network, run, unanswered):
    placement = unanswered(Fault.RESET)
    network.fail(Fault.REJECT)
    run(after=400)
    assert (fresh(placement).state, network.count("publish")) == ("unknown", 2)


def test_replays_stay_within_the_three_retries(network, run, unanswered):
    placement = unanswered(Fault.RESET)
    network.fail(Fault.ERROR_BEFORE, times=None)
    run(after=400, times=6)
    assert (fresh(placement).state, network.count("publish")) == ("failed", 4)


def test_a_revoked_credential_blocks_and_reconnecting_sends_what_is_missing(network, run, kind):
    account = connect(network, kind)
    armed(account, "Before")
    run()
    waiting = [armed(account, "During"), armed(account, "Also during")]
    network.revoke(kind)
    run(after=600, times=2)
    assert {(fresh(p).state, fresh(p).cause) for p in waiting} == {("blocked", "needs_reconnect")}
    connect(network, kind)
    run()
    assert [post.text for post in network.posts()] == ["Before", "During", "Also during"]


def test_a_worker_that_stalls_past_its_send_by_time_does_not_send(network, run, kind):
    armed(connect(network, kind))
    claim(wake=False)
    while not (job := sends_begin(Room(1, 2))[0][0]).attempt.publishes:
        job.result = job.call()
        job.record([job])
    with http.limits(send_by=http.ticks() - 1):
        job.result = job.call()
    assert network.count("publish") == 0
    job.record([job])
    run(after=40)
    assert len(network.posts()) == 1
