"""What every provider must do. A provider in the registry is in this suite with no further step.

What is sent, and what is expected, follow the provider's own abilities and recovery.
Each claim is checked on the network's side, by counting what it holds.
"""

import itertools
import random
from datetime import timedelta
from pathlib import Path

import pytest
from django.core.files.storage import default_storage

from campaigns.models import Placement
from campaigns.states import Event
from channels import http
from channels.providers import PROVIDERS
from channels.providers.types import Progress
from channels.sandbox import Fault
from publishing.dispatcher import claim
from publishing.jobs import Room
from publishing.sending import sends_begin
from tests.contents import Shape, as_planned, can_find, media_taken, proves_absence
from tests.factories import connect, fresh
from tests.networks import MADE_UP, add_made_up_networks

KINDS = PROVIDERS | MADE_UP
MEDIA = [(kind, media) for kind in KINDS for media in media_taken(KINDS[kind].defaults)]


@pytest.fixture(params=[*KINDS, "mastodon ignoring keys"])
def kind(request, network, monkeypatch):
    add_made_up_networks(monkeypatch)
    name, _, ignoring = request.param.partition(" ")
    network.honour_keys = not ignoring
    network.add_account("bluesky", "friend")
    return name


def plainest(account, text="Why the sea is late"):
    return Shape.plainest(account.rules().abilities).armed(account, text)


def fullest(account):
    return Shape.fullest(account.rules().abilities).armed(account, "For @friend.test")


def assert_out_once(network, placement):
    posts = network.posts(placement.account.label)
    assert (fresh(placement).state, len(posts)) == ("published", len(placement.frozen.parts))
    assert as_planned(placement.frozen, posts)
    assert [post.remote_id for post in placement.posts.order_by("part")] == [p.id for p in posts]


def assert_left_to_a_person(network, run, placement, stored):
    """`stored` is whether the network has the part in doubt."""
    calls = network.count("publish")
    run(after=1000, times=2)
    posts = network.posts(placement.account.label)
    assert (fresh(placement).state, network.count("publish")) == ("unknown", calls)
    assert len(posts) == fresh(placement).parts_out + stored
    assert as_planned(placement.frozen, posts)


def boundaries(clock):
    """Works as a lane does, one call at a time, and pauses wherever a worker could die."""
    claim(wake=False)
    yield "claimed"
    while jobs := sends_begin(Room(1, 2))[0]:
        [job] = jobs
        step = "publishing" if job.attempt.publishes else "preparing"
        yield f"before {step}"
        with http.limits(send_by=job.send_by, until=job.until):
            job.result = job.call()
        yield f"after {step}"
        job.record([job])
        yield f"recorded {step}"
        if isinstance(job.result, Progress) and job.result.wait:
            clock.shift(timedelta(seconds=job.result.wait + 1))
            claim(wake=False)


def crash_everywhere(network, run, clock, kind, plan):
    crashed_at = []
    for depth in itertools.count(1):
        placement = plan(connect(network, kind, f"account{depth}"))
        network.expire_sessions(placement.account.label)
        reached = list(itertools.islice(boundaries(clock), depth))
        if len(reached) < depth:
            break
        crashed_at.append(reached[-1])
        run(after=601, times=2)
        if reached[-1] == "after publishing" and not can_find(placement):
            assert_left_to_a_person(network, run, placement, stored=True)
        elif reached[-1] == "before publishing" and not proves_absence(fresh(placement)):
            assert_left_to_a_person(network, run, placement, stored=False)
        else:
            assert_out_once(network, placement)
        Placement.objects.update(check_at=None)  # or each round would look at all those before
    assert crashed_at.count("after publishing") >= len(placement.frozen.parts)


def test_a_crash_at_any_boundary_ends_with_no_part_out_twice(network, run, clock, kind):
    crash_everywhere(network, run, clock, kind, fullest)


@pytest.mark.parametrize("kind", [k for k, media in MEDIA if media == "video"], indirect=True)
def test_so_does_a_crash_on_a_videos_way(network, run, clock, kind):
    crash_everywhere(network, run, clock, kind, Shape("video").armed)


def test_a_restart_resumes_at_the_step_reached(network, run, clock, kind):
    placement = fullest(connect(network, kind))
    for boundary in boundaries(clock):
        if boundary.startswith("recorded"):
            break
    run()
    undisturbed = fullest(connect(network, kind, "undisturbed"))
    run()
    assert_out_once(network, placement)
    assert_out_once(network, undisturbed)
    assert network.count("upload", kind) == network.count("upload", "undisturbed")


@pytest.mark.parametrize(("kind", "media"), MEDIA, indirect=["kind"])
@pytest.mark.parametrize("harm", ["removed", "cut short"])
def test_the_text_never_goes_without_its_media(network, run, kind, media, harm):
    placement = Shape(media).armed(connect(network, kind))
    file = placement.frozen.video or placement.frozen.pictures[0]
    path = Path(default_storage.path(file.path))
    whole = path.read_bytes()
    path.unlink()
    if harm == "cut short":
        path.write_bytes(whole[:-9])
    try:
        run(after=200, times=3)
    finally:
        path.write_bytes(whole)
    assert (fresh(placement).state, network.posts()) == ("rejected", [])
    assert "media folder" in fresh(placement).reason


STORED = [Fault.LOSE_REPLY, Fault.ERROR_AFTER, Fault.GARBLE, Fault.HANG_AFTER, Fault.DRIP]
NOT_STORED = [Fault.RESET, Fault.ERROR_BEFORE, Fault.HANG_BEFORE]


@pytest.fixture
def unanswered(network, run, settings, kind):
    def send(fault, **options):
        placement = plainest(connect(network, kind))
        network.fail(fault, **options)
        settings.ONCEWARD_REQUEST_SECONDS = 1
        run()
        settings.ONCEWARD_REQUEST_SECONDS = 30
        assert (fresh(placement).state, network.count("publish")) == ("unknown", 1)
        return fresh(placement)

    return send


@pytest.mark.parametrize("fault", STORED)
def test_a_post_whose_answer_was_lost_is_found_at_once(network, run, unanswered, fault):
    placement = unanswered(fault)
    if not can_find(placement):
        return assert_left_to_a_person(network, run, placement, stored=True)
    run()
    assert_out_once(network, placement)
    assert network.count("publish") == 1


@pytest.mark.parametrize("fault", NOT_STORED)
def test_absence_is_believed_only_after_the_settle_time(network, run, unanswered, fault):
    placement = unanswered(fault)
    run(after=95, times=3)
    assert (fresh(placement).state, network.count("publish")) == ("unknown", 1)
    if not proves_absence(placement):
        return assert_left_to_a_person(network, run, placement, stored=False)
    run(after=30)
    assert_out_once(network, placement)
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
    if not proves_absence(placement):
        return assert_left_to_a_person(network, run, placement, stored=False)
    run(after=400)
    assert_out_once(network, placement)


def test_a_lost_answer_to_every_part_repeats_none(network, run, kind):
    placement = fullest(connect(network, kind))
    parts = len(placement.frozen.parts)
    network.fail(Fault.LOSE_REPLY, times=parts)
    run(after=30, times=parts + 1)
    if not can_find(placement):
        return assert_left_to_a_person(network, run, placement, stored=True)
    assert_out_once(network, placement)
    assert network.count("publish") == parts


@pytest.mark.parametrize(("kind", "media"), MEDIA, indirect=["kind"])
def test_a_failed_upload_is_simply_made_again(network, run, kind, media):
    placement = Shape(media).armed(connect(network, kind))
    network.fail(Fault.LOSE_REPLY, "upload")
    run(after=40, times=2)
    assert_out_once(network, placement)
    assert not placement.ledger.filter(event=Event.UNKNOWN).exists()


def test_whatever_shape_its_abilities_allow_goes_out(network, run, kind):
    dice, placements = random.Random(1), []
    for number in range(4):
        account = connect(network, kind, f"account{number}")
        placements.append(Shape.random(account.rules().abilities, dice, rare=0.4).armed(account))
    run()
    for placement in placements:
        assert_out_once(network, placement)


def test_an_unreachable_server_is_retried_three_times_then_failed(network, run, kind):
    placement = plainest(connect(network, kind))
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
    first, second = plainest(account, "First"), plainest(account, "Second")
    for calls in range(1, 6):
        network.fail(Fault.RATE_LIMIT, seconds=600)
        run(after=20)
        run(after=590)
        assert network.count("publish") == calls
    run(after=20)
    assert [post.text for post in network.posts()] == ["First", "Second"]
    assert (fresh(first).state, fresh(second).attempts) == ("published", 1)


def test_a_rejection_stops_with_its_reason(network, run, kind):
    placement = plainest(connect(network, kind))
    network.fail(Fault.REJECT)
    run(after=600, times=3)
    assert (fresh(placement).state, network.count("publish")) == ("rejected", 1)
    assert "refused it" in fresh(placement).reason


def test_a_refused_replay_is_unknown_not_rejected(network, run, unanswered):
    placement = unanswered(Fault.RESET)
    replayed = proves_absence(placement)
    network.fail(Fault.REJECT)
    run(after=400)
    assert (fresh(placement).state, network.count("publish")) == ("unknown", 1 + replayed)


def test_replays_stay_within_the_three_retries(network, run, unanswered):
    placement = unanswered(Fault.RESET)
    network.fail(Fault.ERROR_BEFORE, times=None)
    run(after=400, times=6)
    ending = ("failed", 4) if proves_absence(placement) else ("unknown", 1)
    assert (fresh(placement).state, network.count("publish")) == ending


def test_a_revoked_credential_blocks_and_reconnecting_sends_what_is_missing(network, run, kind):
    account = connect(network, kind)
    plainest(account, "Before")
    run()
    waiting = [plainest(account, "During"), plainest(account, "Also during")]
    network.revoke(kind)
    run(after=600, times=2)
    assert {(fresh(p).state, fresh(p).cause) for p in waiting} == {("blocked", "needs_reconnect")}
    connect(network, kind)
    run()
    assert [post.text for post in network.posts()] == ["Before", "During", "Also during"]


def test_a_worker_that_stalls_past_its_send_by_time_does_not_send(network, run, kind):
    plainest(connect(network, kind))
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
