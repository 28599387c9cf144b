"""Faults dealt to real processes, with the engine's clocks scaled down."""

import os
import signal
import subprocess
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from django.db import connection, transaction
from django_q.models import OrmQ

from campaigns.review import sequence_review
from campaigns.states import Event
from channels.sandbox import Fault
from publishing.dispatcher import claim
from publishing.models import Attempt, Heartbeat
from publishing.once import publish_due
from tests.factories import arm, armed, connect, draft, fresh
from tests.processes import descendants, is_alive, kill, wait_for

KINDS = ["mastodon", "bluesky", "sandbox"]


@pytest.fixture
def serve(network, processes):
    network.honour_keys = False
    processes.env["ONCEWARD_SANDBOX_PORT"] = str(network.port)
    return processes.serve


def one_on_each_network(network):
    placements = [draft(connect(network, kind), "Salt roads") for kind in KINDS]
    arm(*placements)
    return placements


def assert_each_out_once(network, placements, seconds=60):
    wait_for(lambda: all(fresh(p).state == "published" for p in placements), seconds)
    assert sorted(fresh(p).remote_id for p in placements) == sorted(p.id for p in network.posts())


def worker_of(placement):
    return int(Attempt.objects.filter(placement=placement).last().worker.rpartition(":")[2])


def is_running():
    return Heartbeat.objects.filter(role="worker").exists()


def test_the_worker_dies_after_the_network_accepted(network, serve):
    placements = one_on_each_network(network)
    network.fail(Fault.HANG_AFTER, times=3)
    server = serve(ONCEWARD_REQUEST_SECONDS="5")
    wait_for(lambda: len(network.posts()) == 3)
    kill(server)
    assert {fresh(placement).state for placement in placements} == {"sending"}
    serve()
    assert_each_out_once(network, placements)
    assert network.count("publish") == 3


def test_the_worker_dies_before_the_network_accepted(network, serve):
    placements = one_on_each_network(network)
    network.fail(Fault.HANG_BEFORE, times=3)
    serve(ONCEWARD_REQUEST_SECONDS="4")
    wait_for(lambda: network.count("publish") == 3)
    for pid in {worker_of(placement) for placement in placements}:
        os.kill(pid, signal.SIGKILL)
    assert_each_out_once(network, placements)


def test_the_call_times_out_and_the_post_exists(network, serve):
    placements = one_on_each_network(network)
    network.fail(Fault.HANG_AFTER, times=3)
    serve()
    assert_each_out_once(network, placements)
    assert network.count("publish") == 3
    assert all(
        "did not answer in time" in p.ledger.get(event=Event.UNKNOWN).reason for p in placements
    )


def test_the_network_stores_the_post_after_the_call_has_failed(network, serve):
    placements = one_on_each_network(network)
    network.fail(Fault.LATE, times=3, seconds=4)
    serve()
    assert_each_out_once(network, placements)
    assert network.count("publish") == 3


def test_the_credential_is_revoked_between_scheduling_and_sending(network, serve):
    placements = one_on_each_network(network)
    bystander = armed(connect(network, label="bystander"))
    for kind in KINDS:
        network.revoke(kind)
    serve()
    wait_for(lambda: all(fresh(p).cause == "needs_reconnect" for p in placements))
    assert_each_out_once(network, [bystander])
    for kind in KINDS:
        connect(network, kind)
    assert_each_out_once(network, [*placements, bystander])


def test_a_clock_change_moves_the_chosen_local_time(network, db, clock):
    clock.move_to(datetime(2027, 3, 27, tzinfo=UTC))
    placement = draft(connect(network), at=datetime(2027, 3, 28, 2, 30), zone="Europe/Berlin")
    assert "It moves to 03:30" in sequence_review(placement.sequence).warnings[0]
    arm(placement)
    counts = []
    for minutes in ((0, 30), (1, 29), (1, 30), (2, 30)):
        clock.move_to(datetime(2027, 3, 28, *minutes, tzinfo=UTC))
        publish_due()
        counts.append(len(network.posts()))
    assert counts == [0, 0, 1, 1]
    assert fresh(placement).local_time == "2027-03-28T02:30:00"


def test_a_queue_emptied_after_the_claim_only_delays_the_post(network, serve):
    placements = one_on_each_network(network)
    assert claim(wake=True) == 3  # while no cluster runs
    OrmQ.objects.all().delete()
    serve()
    assert_each_out_once(network, placements)
    assert {fresh(placement).attempts for placement in placements} == {1}


def test_a_frozen_worker_is_replaced_and_its_post_is_not_repeated(network, serve, processes):
    placement = armed(connect(network))
    network.fail(Fault.HANG_AFTER)
    serve(ONCEWARD_REQUEST_SECONDS="4")
    wait_for(lambda: network.posts())
    os.kill(frozen := worker_of(placement), signal.SIGSTOP)
    assert_each_out_once(network, [placement])
    wait_for(lambda: not is_alive(frozen))
    assert "Restarting the cluster" in processes.output()


def test_a_machine_that_wakes_after_another_took_over_repeats_nothing(network, serve):
    placement = armed(connect(network))
    network.fail(Fault.HANG_BEFORE)
    sleeper = serve(ONCEWARD_REQUEST_SECONDS="4")
    wait_for(lambda: network.count("publish"))
    with transaction.atomic():  # on SQLite, so that it is not frozen holding the write lock
        os.killpg(sleeper.pid, signal.SIGSTOP)
    other = serve()
    assert_each_out_once(network, [placement])
    kill(other)
    os.killpg(sleeper.pid, signal.SIGCONT)
    assert_each_out_once(network, [placement, armed(placement.account, "After waking")])


@pytest.mark.parametrize("depth", ["workers", "everything"])
def test_serve_replaces_what_is_killed_under_it(network, serve, depth):
    server = serve()
    wait_for(is_running)
    children = descendants(server.pid)
    leaves = [pid for pid in children if not descendants(pid)]
    for pid in reversed(children) if depth == "everything" else leaves:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    assert_each_out_once(network, one_on_each_network(network))


def test_killing_serve_alone_leaves_no_orphans(serve):
    server = serve()
    wait_for(is_running)
    family = descendants(server.pid)
    server.kill()
    wait_for(lambda: not any(is_alive(pid) for pid in family), seconds=10)
    assert len(family) >= 8


@pytest.mark.skipif("TEST_POSTGRES_RESTART" not in os.environ, reason="needs `make test-postgres`")
@pytest.mark.alone
def test_serve_rides_out_a_database_restart(network, serve):
    first = armed(connect(network), "In flight")
    network.fail(Fault.SLOW, seconds=1)
    server = serve(ONCEWARD_REQUEST_SECONDS="5")
    wait_for(lambda: network.count("publish"))
    subprocess.run(os.environ["TEST_POSTGRES_RESTART"], shell=True, check=True)
    connection.close()
    assert_each_out_once(network, [first, armed(first.account, "Afterwards")])
    assert server.poll() is None
