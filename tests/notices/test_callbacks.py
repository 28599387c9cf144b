import itertools
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
import requests
from django.test import Client
from standardwebhooks import Webhook

from channels import vault
from channels.sandbox import Fault
from publishing.models import EarlyCallback
from tests.factories import armed, connect, fresh, save_account
from tests.processes import free_port, wait_for


@pytest.fixture
def account(network, db):
    return connect(network, "sandbox")


def call_back(account, post_id="1", kind="delivered", *, body=None, secret=None, age=0):
    body = body or json.dumps({"type": f"post.{kind}", "data": {"post_id": post_id}})
    at = datetime.now(UTC) - timedelta(seconds=age)
    signer = Webhook(secret or vault.unseal(account.sealed)["callback_secret"])
    headers = {
        "webhook-id": "msg_1",
        "webhook-timestamp": str(int(at.timestamp())),
        "webhook-signature": signer.sign("msg_1", at, body),
    }
    client, url = Client(enforce_csrf_checks=True), f"/callbacks/{account.callback_id}/"
    return client.post(url, body, "application/json", headers=headers).status_code


def reports(placement):
    return placement.ledger.filter(event="delivery").count()


def test_a_callback_arrives_twice(network, processes, settings):
    port = free_port()
    settings.ONCEWARD_PUBLIC_URL = f"http://127.0.0.1:{port}"
    placement = armed(connect(network, "sandbox"))
    processes.succeed("publish_due", ONCEWARD_SANDBOX_PORT=str(network.port))
    processes.start("serve", "--port", port)
    wait_for(lambda: "Publishing." in processes.output())
    requests.get(f"{settings.ONCEWARD_PUBLIC_URL}/health", timeout=30)
    [post] = network.posts()

    for message_id in ("msg_1", "msg_1", "msg_2"):
        assert network.send_callback(post.id, "post.delivered", message_id) == 204
    assert (fresh(placement).delivery, reports(placement)) == ("delivered", 1)

    with ThreadPoolExecutor(20) as pool:
        answers = pool.map(
            lambda n: network.send_callback(post.id, "post.seen", f"m{n % 5}"), range(20)
        )
    assert list(answers) == [204] * 20
    assert (fresh(placement).delivery, reports(placement)) == ("seen", 2)
    assert (fresh(placement).state, network.count("publish")) == ("published", 1)


@pytest.mark.parametrize(
    ("kinds", "final"),
    [
        (("delivered", "seen"), "seen"),
        (("delivered", "bounced"), "bounced"),
        (("delivered", "bounced", "seen"), "seen"),
    ],
)
def test_the_order_of_callbacks_makes_no_difference(account, run, kinds, final):
    for order in itertools.permutations(kinds):
        placement = armed(account, " ".join(order))
        run()
        for kind in order * 2:
            assert call_back(account, fresh(placement).remote_id, kind) == 204
        assert fresh(placement).delivery == final
        assert reports(placement) <= len(kinds)
        assert reports(placement) == 1 or order[0] != final


def test_a_callback_that_comes_while_the_post_is_unknown_is_kept(network, account, run):
    placement = armed(account)
    network.fail(Fault.LOSE_REPLY)
    run()
    assert fresh(placement).state == "unknown"
    for kind in ("seen", "delivered", "seen"):
        assert call_back(account, network.posts()[0].id, kind) == 204
    run(after=40 * 86400)
    assert (fresh(placement).state, fresh(placement).delivery) == ("published", "seen")
    assert (reports(placement), EarlyCallback.objects.count()) == (1, 0)


def test_a_callback_for_a_post_that_is_not_ours_is_forgotten_in_time(account, run):
    call_back(account, "by-hand")
    run()
    assert EarlyCallback.objects.count() == 1
    run(after=31 * 86400)
    assert not EarlyCallback.objects.exists()


def test_a_callback_reaches_only_its_own_identitys_posts(network, account, run):
    placement = armed(account)
    run()
    call_back(connect(network, "sandbox", "other"), fresh(placement).remote_id)
    run()
    assert fresh(placement).delivery == "not_reported"
    twin = save_account("twin", "sandbox", network.add_account("sandbox", "sandbox"))
    call_back(twin, fresh(placement).remote_id)
    assert fresh(placement).delivery == "delivered"


def test_a_bad_callback_changes_nothing(network, account, run, client):
    placement = armed(account)
    run()
    post_id, url = fresh(placement).remote_id, f"/callbacks/{account.callback_id}/"
    assert call_back(account, post_id, secret="whsec_d3Jvbmc=") == 401
    assert call_back(account, post_id, age=600) == 401
    assert call_back(connect(network), post_id, secret="whsec_d3Jvbmc=") == 401
    assert client.post(url, {"type": "post.seen"}).status_code == 401
    assert client.post(f"/callbacks/{placement.key}/").status_code == 401
    assert client.get(url).status_code == 405
    assert call_back(account, body=" " * 70_000) == 413
    for body in ("[]", "{", '{"type": []}', '{"type": "post.seen", "data": 1}'):
        assert call_back(account, body=body) == 400
    for strange in ("", "a\0", "9" * 501, None):
        assert call_back(account, strange) == 400
    assert call_back(account, post_id, "liked") == 204
    assert (fresh(placement).delivery, reports(placement)) == ("not_reported", 0)
    assert not EarlyCallback.objects.exists()
