import time
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from standardwebhooks import Webhook, WebhookVerificationError

from campaigns import clocks
from campaigns.ledger import changing
from campaigns.states import Event, State
from channels.sandbox import Fault
from publishing import lanes
from publishing.jobs import Room
from publishing.models import Topic, WebhookDelivery
from publishing.notices import events
from publishing.notices.endpoints import deliveries_resend, endpoint_add, endpoint_rotate
from publishing.notices.webhooks import WebhookJob, webhooks_begin
from tests.factories import TESTER, armed, connect, fresh
from tests.notices.conftest import backlog
from tests.processes import wait_for

HOUR, DAY = 3600, 86400


def states():
    return set(WebhookDelivery.objects.values_list("state", flat=True))


def test_a_published_post_is_announced_once_and_signed(network, receiver, run):
    _, secret = endpoint_add(f"{receiver.url}/hook?token=1", Topic.values)
    account = connect(network)
    placement = armed(account, "Café ☕")
    run(times=3, after=60)
    [call], [post] = receiver.calls, network.posts()
    message = Webhook(secret).verify(call.body, call.headers)
    assert (call.path, message["type"]) == ("/hook?token=1", "placement.published")
    expected = {
        "key": str(placement.key),
        "sequence": placement.sequence.name,
        "release": "On tides",
        "url": placement.release.url,
        "account": "mastodon",
        "network": "mastodon",
        "occurrence": "launch",
        "text": "Café ☕",
        "state": "published",
        "cause": None,
        "reason": None,
        "instant": placement.instant.isoformat().replace("+00:00", "Z"),
        "remote_id": post.id,
        "remote_url": post.url,
    }
    assert expected.items() <= message["data"].items()
    assert network.accounts["mastodon"].secret.encode() not in call.body


def test_each_kind_of_trouble_has_its_event(network, receiver, run):
    endpoint_add(receiver.url, Topic.values)
    names = ["rejected", "failed", "revoked", "missed", "lost", "deleted", "copied"]
    accounts = {name: connect(network, label=name) for name in names}
    for name, account in accounts.items():
        armed(account, at=timedelta(hours=-7 if name == "missed" else 0))
    network.fail(Fault.REJECT, account="rejected")
    network.fail(Fault.RESET, account="failed", times=None)
    network.fail(Fault.LOSE_REPLY, account="lost")
    network.revoke("revoked")
    run()
    network.delete_post(network.posts("deleted")[0].id)
    network.add_post("copied", "Why the sea is late")
    run(after=HOUR, times=5)

    seen = {name: [] for name in names}
    for message in sorted((c.json for c in receiver.calls), key=lambda m: m["data"]["version"]):
        seen[message["data"]["account"]].append(message["type"].partition(".")[2])
    assert sorted(seen.pop("revoked")) == ["blocked", "needs_reconnect"]
    assert seen == {
        "rejected": ["rejected"],
        "failed": ["unknown"] * 4 + ["failed"],
        "missed": ["missed"],
        "lost": ["unknown", "published"],
        "deleted": ["published", "gone"],
        "copied": ["published", "copy_found"],
    }


def test_an_endpoint_gets_only_what_it_chose(network, receiver, run):
    endpoint_add(receiver.url, ["rejected"])
    endpoint_add(receiver.url, Topic.values, enabled=False)
    account = connect(network)
    armed(account, "One"), armed(account, "Two")
    network.fail(Fault.REJECT)
    run()
    assert receiver.types() == ["placement.rejected"]


def test_an_event_that_is_rolled_back_announces_nothing(network, receiver, db):
    endpoint_add(receiver.url, Topic.values)
    placement = armed(connect(network))

    def block_and_fail():
        with changing(TESTER) as changes:
            changes.move(placement, State.BLOCKED, Event.BLOCKED)
            changes.flush()
            assert WebhookDelivery.objects.count() == 1
            raise KeyError

    with pytest.raises(KeyError):
        block_and_fail()
    assert not WebhookDelivery.objects.exists()


@pytest.mark.parametrize("statement", ["SELECT 1", "SELECT * FROM no_such_table"])
def test_a_notification_step_that_always_raises_causes_no_duplicate(
    network, receiver, run, monkeypatch, caplog, statement
):
    def broken(*arguments):
        connection.cursor().execute(statement)
        raise RuntimeError("broken")

    monkeypatch.setattr(events, "_placement_deliveries", broken)
    endpoint_add(receiver.url, Topic.values)
    placement = armed(connect(network), "Salt roads")
    run(after=700, times=5)
    assert network.count("publish") == 1
    assert (fresh(placement).state, fresh(placement).remote_id) == (
        "published",
        network.posts()[0].id,
    )
    assert "Could not queue webhooks" in caplog.text


def test_with_no_endpoint_a_batch_costs_one_query(network, run, django_assert_num_queries):
    placement = armed(connect(network))
    run()
    entries = list(placement.ledger.all())
    with django_assert_num_queries(1):
        events.entries_report(entries * 50)


def test_a_chore_with_nothing_to_do_is_one_read(db, receiver):
    endpoint_add(receiver.url, Topic.values)
    now = clocks.now()
    for chore in lanes.CHORES + lanes.QUIET_CHORES:
        if chore.__module__.startswith(("publishing.notices", "publishing.callbacks")):
            chore(Room(16, 128), now)
            with CaptureQueriesContext(connection) as queries:
                assert not chore(Room(16, 128), now)
            assert [query["sql"][:6] for query in queries] in ([], ["SELECT"]), chore


def test_it_retries_under_one_id_for_about_three_days(receiver, run):
    endpoint, secret = endpoint_add(receiver.url, Topic.values)
    backlog(endpoint, 1)
    receiver.answer(500, "<b>Oops</b>\0")
    run()
    delivery = WebhookDelivery.objects.get()
    while next_at := fresh(delivery).next_at:
        run(after=(next_at - clocks.now()).total_seconds() + 1)
    Webhook(secret).verify(receiver.calls[-1].body, receiver.calls[-1].headers)
    assert [call.id for call in receiver.calls] == ["msg_0"] * 11
    assert timedelta(hours=64) < clocks.now() - delivery.since < timedelta(hours=80)
    assert states() == {"given_up"}
    assert {(t["status"], t["answer"]) for t in fresh(delivery).tries} == {(500, "<b>Oops</b> ")}

    receiver.answer(204)
    deliveries_resend(WebhookDelivery.objects.all())
    run()
    assert (len(receiver.calls), receiver.calls[-1].id, states()) == (12, "msg_0", {"delivered"})
    assert fresh(endpoint).failing_since is None


def test_retry_after_holds_the_whole_endpoint(receiver, run):
    endpoint, _ = endpoint_add(receiver.url, Topic.values)
    backlog(endpoint, 1)
    receiver.answer(429, Retry_After=600)
    run()
    backlog(endpoint, 3)
    receiver.answer(200)
    run(after=590)
    assert len(receiver.calls) == 1
    run(after=20)
    assert (len(receiver.calls), states()) == (5, {"delivered"})


def test_it_follows_no_redirect(receiver, run):
    backlog(endpoint_add(f"{receiver.url}/a", Topic.values)[0], 1)
    receiver.answer(307, Location=f"{receiver.url}/b")
    run()
    assert ([call.path for call in receiver.calls], states()) == (["/a"], {"waiting"})


def test_410_switches_the_endpoint_off(receiver, run):
    endpoint, _ = endpoint_add(receiver.url, Topic.values)
    backlog(endpoint, 1)
    receiver.answer(410)
    run(after=HOUR, times=3)
    assert (len(receiver.calls), fresh(endpoint).enabled) == (1, False)


def test_a_private_address_is_not_called(receiver, run, settings):
    backlog(endpoint_add(receiver.url, Topic.values)[0], 1)
    settings.ONCEWARD_PRIVATE_HOSTS = []
    run()
    assert not receiver.calls
    assert "private address" in WebhookDelivery.objects.get().tries[0]["answer"]


def test_only_the_host_of_the_url_is_ever_named(receiver, run, caplog):
    endpoint, secret = endpoint_add(f"{receiver.url}/T0P-SECRET?k=HUSH-HUSH", Topic.values)
    backlog(endpoint, 1)
    receiver.answer(404, "Cannot POST /T0P-SECRET?k=HUSH-HUSH")
    run(after=HOUR, times=4)
    kept = f"{vars(fresh(endpoint))} {vars(WebhookDelivery.objects.get())} {caplog.text}"
    assert endpoint.host in caplog.text
    assert not [word for word in ("T0P-SECRET", "HUSH-HUSH", secret) if word in kept]


def test_a_replaced_secret_signs_for_one_more_day(receiver, run):
    endpoint, first = endpoint_add(receiver.url, Topic.values)
    second, third = endpoint_rotate(endpoint.pk), endpoint_rotate(endpoint.pk)
    backlog(endpoint, 1)
    run(after=DAY - 60)
    for secret in (first, second, third):
        Webhook(secret).verify(receiver.calls[0].body, receiver.calls[0].headers)
    backlog(endpoint, 1)
    run(after=120)
    Webhook(third).verify(receiver.calls[1].body, receiver.calls[1].headers)
    with pytest.raises(WebhookVerificationError, match="No matching"):
        Webhook(first).verify(receiver.calls[1].body, receiver.calls[1].headers)


def test_a_hung_endpoint_with_thousands_waiting_starves_nobody(network, receiver, run, settings):
    settings.ONCEWARD_REQUEST_SECONDS = 2
    backlog(dead := endpoint_add(f"{receiver.url}/hang", Topic.values)[0], 3000)
    backlog(alive := endpoint_add(f"{receiver.url}/fine", Topic.values)[0], 40)
    placement = armed(connect(network))
    started = time.monotonic()
    run()
    assert time.monotonic() - started < 20
    assert fresh(placement).state == "published"
    assert alive.deliveries.filter(state="delivered").count() == 41
    assert sum(call.path == "/hang" for call in receiver.calls) <= 16
    calls = len(receiver.calls)
    run(after=60)
    assert len(receiver.calls) == calls + 1
    run(after=4 * DAY)
    assert not dead.deliveries.exclude(state="given_up").exists()


def test_a_refusing_endpoint_rests_and_then_catches_up(receiver, run):
    backlog(endpoint_add(receiver.url, Topic.values)[0], 100)
    receiver.answer(404)
    run()
    assert len(receiver.calls) <= 20
    receiver.answer(200)
    run(after=60)
    assert states() == {"delivered"}


def test_a_dead_workers_delivery_is_handed_out_again(receiver, run):
    backlog(endpoint_add(receiver.url, Topic.values)[0], 1)
    [job] = webhooks_begin(Room(16, 128), clocks.now())
    run()
    assert not receiver.calls
    run(after=31)
    assert states() == {"delivered"}

    receiver.answer(500)
    job.result = job.call()
    WebhookJob.record([job]), WebhookJob.record([job])
    assert (states(), len(WebhookDelivery.objects.get().tries)) == ({"delivered"}, 2)


def test_old_deliveries_are_pruned(receiver, run):
    backlog(endpoint_add(receiver.url, Topic.values)[0], 2)
    run()
    run(after=29 * DAY)
    assert WebhookDelivery.objects.count() == 2
    run(after=2 * DAY)
    assert not WebhookDelivery.objects.exists()


def test_several_processes_send_each_webhook_once(network, receiver, processes):
    secret = processes.succeed("add_webhook", receiver.url, "--events", "published,blocked").strip()
    backlog(endpoint_add(f"{receiver.url}/many", ["gone"])[0], 300)
    patient = {"ONCEWARD_REQUEST_SECONDS": "5"}
    processes.serve(**patient), processes.serve(**patient)
    armed(connect(network))
    processes.succeed("publish_due", **patient)
    wait_for(lambda: len(receiver.calls) >= 301 and states() == {"delivered"})
    assert len({call.id for call in receiver.calls}) == len(receiver.calls) == 301
    [call] = [call for call in receiver.calls if call.path == "/"]
    assert Webhook(secret).verify(call.body, call.headers)["type"] == "placement.published"


def test_an_event_from_outside_a_lane_does_not_wait_for_the_next_pass(network, receiver, processes):
    endpoint, _ = endpoint_add(receiver.url, Topic.values)
    backlog(endpoint, 1)
    processes.serve(ONCEWARD_POLL_SECONDS="600")
    wait_for(lambda: states() == {"delivered"})
    time.sleep(1)  # for that lane to run dry
    armed(connect(network, enabled=False))
    wait_for(lambda: len(receiver.calls) == 2, seconds=15)
    assert receiver.calls[1].json["data"]["cause"] == "switched_off"
