import fcntl
from datetime import timedelta

import pytest

from campaigns import clocks
from campaigns.models import Placement
from channels.sandbox import Fault
from publishing import health
from publishing.dispatcher import claim, wider_pass
from publishing.notices.watchdog import watch
from tests.factories import armed, connect, fresh
from tests.processes import wait_for


def problems(client):
    answer = client.get("/health")
    found = answer.json()["problems"]
    assert (answer.status_code, answer.json()["ok"]) == ((503, False) if found else (200, True))
    return found


def test_it_fails_until_something_has_run(client, run):
    assert len(problems(client)) == 2
    run()
    assert problems(client) == []


@pytest.mark.parametrize("dispatcher_runs", [False, True])
def test_it_fails_when_the_worker_has_stopped(network, client, run, clock, dispatcher_runs):
    armed(connect(network), at=timedelta(minutes=1))
    run()
    clock.shift(timedelta(minutes=16))
    if dispatcher_runs:
        wider_pass(wake=False), claim(wake=False)
    *dispatcher, workers, overdue = problems(client)
    assert len(dispatcher) == (not dispatcher_runs)
    assert workers.startswith("The workers have not run since")
    assert overdue == "1 post is overdue."
    run()
    assert problems(client) == []


def test_a_post_that_rightly_waits_is_not_overdue(network, client, run, settings):
    settings.ONCEWARD_RETRY_SECONDS = 3000
    limited = connect(network, label="limited")
    waiting = [armed(limited, "One"), armed(limited, "Two"), armed(connect(network, "sandbox"))]
    network.fail(Fault.RATE_LIMIT, account="limited", seconds=3000)
    network.fail(Fault.RESET, kind="upload")
    run(after=100, times=10)
    assert {fresh(placement).state for placement in waiting} == {"scheduled"}
    assert problems(client) == []


def test_a_post_that_has_just_been_unblocked_is_not_overdue_yet(network, run, clock):
    armed(connect(network, enabled=False))
    run(after=3600)
    connect(network)
    assert health.overdue_count(clocks.now()) == 0
    clock.shift(timedelta(minutes=3))
    assert health.overdue_count(clocks.now()) == 1


def test_a_backlog_is_counted_only_so_far(network, client, run, monkeypatch):
    monkeypatch.setattr(health, "_COUNTED", 2)
    run()
    account = connect(network)
    for n in range(5):
        armed(account, f"Post {n}", at=timedelta(minutes=-15))
    assert problems(client) == ["Over 2 posts are overdue."]
    assert health.overdue_count(clocks.now()) == Placement.objects.count()


def test_a_cron_installation_sets_its_own_patience(client, run, clock, settings):
    settings.ONCEWARD_STALE_SECONDS = 700
    run()
    clock.shift(timedelta(seconds=690))
    assert problems(client) == []
    clock.shift(timedelta(seconds=20))
    assert len(problems(client)) == 2


def test_the_monitor_is_pinged_about_once_a_minute_while_healthy(receiver, run, clock, settings):
    settings.ONCEWARD_PING_URL = f"{receiver.url}/ping/abc"
    run(after=30, times=6)
    assert [(call.method, call.path) for call in receiver.calls] == [("GET", "/ping/abc")] * 3
    clock.shift(timedelta(minutes=1))
    watch()
    assert len(receiver.calls) == 4
    clock.shift(timedelta(minutes=2))
    watch()
    assert len(receiver.calls) == 4


def test_a_failed_ping_is_logged_without_its_url(receiver, run, settings, caplog):
    settings.ONCEWARD_PING_URL = f"{receiver.url}/ping/abc"
    receiver.answer(404)
    run()
    assert "It answered 404" in caplog.text
    assert "abc" not in caplog.text


def test_a_stall_is_one_message_and_one_that_ends_quickly_is_none(relay, run, clock, settings):
    settings.ONCEWARD_OPERATOR_EMAILS = ["ops@example.org"]

    def stall(minutes):
        for _ in range(minutes):
            clock.shift(timedelta(minutes=1))
            wider_pass(wake=False)
            watch()

    run()
    stall(4)
    for _ in range(10):
        run(after=60)
        watch()
    assert not relay.messages
    stall(90)
    [message] = relay.messages
    assert message["Subject"] == "Onceward: Publishing has stalled"
    assert "The workers have not run since" in message.get_content()


def test_serve_emails_the_operator_when_its_workers_stop(
    network, relay, receiver, processes, settings
):
    server = processes.serve(
        EMAIL_URL=relay.url,
        ONCEWARD_FROM_EMAIL="The desk <desk@example.org>",
        ONCEWARD_OPERATOR_EMAILS="ops@example.org",
        ONCEWARD_PING_URL=f"{receiver.url}/ping",
        ONCEWARD_RETRY_SECONDS="0.1",
        ONCEWARD_STALE_SECONDS="3",
        ONCEWARD_LOCK_SECONDS="480",
        ONCEWARD_RECOVER_SECONDS="600",
    )
    wait_for(lambda: receiver.calls)
    # A lock on every seat: the cluster is alive and takes its tasks, but no lane runs.
    with open(settings.ONCEWARD_HOME / "lanes.lock", "wb") as seats:
        fcntl.lockf(seats, fcntl.LOCK_EX)
        armed(connect(network), at=timedelta(seconds=2))
        wait_for(lambda: relay.messages)
    [message] = relay.messages
    assert (message["From"], message["To"]) == ("The desk <desk@example.org>", "ops@example.org")
    assert "The workers have not run since" in message.get_content()
    assert "dispatcher" not in message.get_content()
    server.terminate()
    assert server.wait(30) == 0
    assert "Traceback" not in processes.output()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("EMAIL_URL", "smtp://"),
        ("EMAIL_URL", "smtp://user:hush/hush@127.0.0.1"),
        ("ONCEWARD_FROM_EMAIL", "desk"),
        ("ONCEWARD_OPERATOR_EMAILS", "a@example.org b"),
        ("ONCEWARD_PING_URL", "hush"),
    ],
)
def test_a_bad_setting_is_named(processes, name, value):
    done = processes.run("check", **{name: value})
    assert done.returncode == 1
    assert name in done.stderr
    assert "Traceback" not in done.stderr
    assert "hush" not in done.stderr
