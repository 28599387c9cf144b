import re
import socket
import time
from datetime import timedelta

import pytest
from django.contrib.auth.models import User

from campaigns.editing import placement_cancel
from campaigns.ledger import changing
from campaigns.models import Placement, Sequence
from campaigns.states import Event, State
from channels.actors import Actor
from channels.sandbox import Fault
from publishing.models import Notice, Topic
from publishing.notices.endpoints import endpoint_add
from tests.factories import arm, armed, connect, draft, fresh, make_release
from tests.notices.conftest import backlog

MINUTE, HOUR, DAY = 60, 3600, 86400


@pytest.fixture(autouse=True)
def _people(db, settings):
    """The factories plan as `tester` and arm as `chief`."""
    User.objects.create_user("tester", "tester@example.org", is_staff=True)
    User.objects.create_superuser("chief", "chief@example.org")
    settings.ONCEWARD_OPERATOR_EMAILS = ["ops@example.org", "Chief@example.org"]


def rejected(network, **options):
    network.fail(Fault.REJECT, account="mastodon")
    return armed(connect(network), **options)


def test_those_who_planned_and_armed_a_post_are_told_once(network, relay, run, approver, client):
    placement = rejected(network)
    run(after=6 * MINUTE, times=12)
    assert relay.recipients() == ["chief@example.org", "tester@example.org"]
    message = relay.messages[0]
    assert message["Subject"] == "Onceward: Rejected posts (1)"
    assert "“On tides” on mastodon" in message.get_content()
    assert fresh(placement).reason in message.get_content()
    client.force_login(approver)
    link = re.search(r"/admin/\S+", message.get_content())[0]
    assert "On tides" in client.get(link, follow=True).text
    assert not Notice.objects.exists()


def test_approvers_are_told_when_those_people_cannot_be(network, relay, run, approver, editor):
    rejected(network)
    User.objects.filter(username="tester").update(is_active=False)
    User.objects.filter(username="chief").update(email="")
    run(after=6 * MINUTE, times=2)
    assert relay.recipients() == ["approver@example.org"]


def test_an_outage_is_one_message_for_each_person_and_then_an_interval(network, relay, run):
    account, sequence = connect(network), Sequence.objects.create(name="Many")
    arm(*(draft(account, f"P{n}", at=timedelta(days=1), sequence=sequence) for n in range(501)))

    def fail(count):
        with changing(Actor("worker")) as changes:
            for placement in Placement.objects.filter(state=State.SCHEDULED).locked()[:count]:
                changes.move(placement, State.QUEUED, Event.CLAIMED)
                changes.move(placement, State.FAILED, Event.FAILED, "The server is down.")

    for count in (250, *[25] * 10):
        fail(count)
        run(after=MINUTE)
    run(after=MINUTE, times=5)
    assert relay.recipients() == ["chief@example.org", "tester@example.org"]
    body = relay.messages[0].get_content()
    assert relay.messages[0]["Subject"] == "Onceward: Failed posts (500)"
    assert (body.count("The server is down."), "and 495 more" in body) == (5, True)

    fail(1)
    run(after=5 * MINUTE, times=5)
    assert len(relay.messages) == 2
    run(after=6 * MINUTE)
    assert [m["Subject"] for m in relay.messages[2:]] == ["Onceward: Failed posts (1)"] * 2


def test_what_has_mended_is_left_out(network, relay, run):
    placement = rejected(network)
    armed(connect(network, label="revoked"))
    network.revoke("revoked")
    armed(connect(network, label="lost"))
    network.fail(Fault.LOSE_REPLY, account="lost")
    armed(connect(network, label="off", enabled=False))
    run(after=1, times=2)
    assert {notice.kind for notice in Notice.objects.all()} == {
        "rejected",
        "blocked",
        "needs_reconnect",
        "unknown",
    }
    connect(network, label="revoked")
    with changing(Actor("chief")) as changes:
        placement_cancel(changes, fresh(placement))
    run(after=10 * MINUTE, times=4)
    assert (relay.messages, Notice.objects.count()) == ([], 0)


def test_an_unknown_post_is_reported_once_it_has_failed_to_settle(network, relay, run):
    armed(connect(network))
    network.fail(Fault.LOSE_REPLY)
    network.fail(Fault.ERROR_BEFORE, kind="read", times=None)
    run()
    run(after=6 * MINUTE)
    assert not relay.messages
    run(after=7 * MINUTE)
    assert relay.messages[0]["Subject"] == "Onceward: Posts that may or may not be out (1)"


def test_missed_gone_and_copied_posts_share_a_message(network, relay, run):
    armed(connect(network, label="deleted")), armed(connect(network, label="copied"))
    run()
    network.delete_post(network.posts("deleted")[0].id)
    copy = network.add_post("copied", "Why the sea is late")
    armed(connect(network), at=timedelta(hours=-7))
    run(after=2 * HOUR, times=2)
    body = relay.messages[0].get_content()
    for words in ("Missed posts (1)", "gone from the network (1)", "second copy (1)", copy.url):
        assert words in body


def test_a_revoked_account_goes_to_operators_and_its_posts_to_their_people(network, relay, run):
    armed(connect(network))
    network.revoke("mastodon")
    run(after=6 * MINUTE, times=2)
    assert {message["To"]: message["Subject"] for message in relay.messages} == {
        "ops@example.org": "Onceward: Accounts to reconnect (1)",
        "chief@example.org": "Onceward: Accounts to reconnect (1); Blocked posts (1)",
        "tester@example.org": "Onceward: Blocked posts (1)",
    }


def test_an_operator_fault_goes_to_operators(network, relay, run, settings):
    armed(connect(network))
    settings.ONCEWARD_CREDENTIAL_KEYS = ["A" * 43 + "="]
    run(after=6 * MINUTE, times=2)
    [message] = [message for message in relay.messages if message["To"] == "ops@example.org"]
    assert "credential-key" in message.get_content()


def test_each_expiry_is_warned_of_once_a_week_ahead(network, relay, run):
    for expected in (2, 4):
        network.token_expires_at = time.time() + 10 * DAY
        connect(network, "sandbox")
        run(after=DAY, times=2)
        assert len(relay.messages) == expected - 2
        run(after=DAY, times=6)
        assert len(relay.messages) == expected
    assert set(relay.recipients()) == {"chief@example.org", "ops@example.org"}
    assert "Reconnect it before" in relay.messages[0].get_content()


@pytest.mark.parametrize(("status", "words"), [(500, "It answered 500."), (410, "Switch it on")])
def test_lasting_failure_of_an_endpoint_is_reported(receiver, relay, run, status, words):
    backlog(endpoint_add(receiver.url, Topic.values)[0], 1)
    receiver.answer(status)
    run(after=20 * MINUTE, times=12)
    assert relay.recipients() == ["chief@example.org", "ops@example.org"]
    assert words in relay.messages[0].get_content()


def test_a_short_failure_of_an_endpoint_is_not(receiver, relay, run):
    backlog(endpoint_add(receiver.url, Topic.values)[0], 1)
    receiver.answer(500)
    run(after=10 * MINUTE, times=3)
    receiver.answer(200)
    run(after=10 * MINUTE, times=9)
    assert (relay.messages, Notice.objects.count()) == ([], 0)


def test_a_failed_send_is_tried_again(network, relay, run, caplog):
    rejected(network)
    relay.refusals = 3
    run(after=6 * MINUTE, times=2)
    assert (relay.messages, "Try later" in caplog.text) == ([], True)
    run(after=2 * MINUTE, times=4)
    assert relay.recipients() == ["chief@example.org", "tester@example.org"]


def test_a_relay_that_never_answers_delays_no_post(network, relay, run, settings):
    rejected(network)
    run()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        settings.EMAIL_PORT, settings.EMAIL_TIMEOUT = silent.getsockname()[1], 1
        placement = armed(connect(network), "Next", at=timedelta(minutes=6))
        run(after=6 * MINUTE)
    assert fresh(placement).state == "published"
    settings.EMAIL_PORT = relay.port
    run(after=MINUTE)
    assert len(relay.messages) == 2


def test_users_text_cannot_reach_a_header(network, relay, run):
    User.objects.filter(username="tester").update(email="a@example.org\nBcc: b@example.org")
    rejected(network, release=make_release("Tides & <co>\r\nBcc: c@example.org"))
    run(after=6 * MINUTE, times=2)
    [message] = relay.messages
    assert not [value for value in message.values() if "Tides" in value or "Bcc" in value]
    assert "“Tides & <co>  Bcc: c@example.org”" in message.get_content()


def test_without_email_the_message_goes_to_the_log(network, relay, run, settings, caplog):
    settings.ONCEWARD_SENDS_EMAIL = False
    rejected(network)
    run(after=6 * MINUTE, times=4)
    assert not relay.messages
    assert caplog.text.count("For chief@example.org, and not emailed, as EMAIL_URL is not") == 1
    assert "“On tides” on mastodon" in caplog.text
