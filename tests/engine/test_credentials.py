from datetime import timedelta

import pytest

from channels.models import Account
from channels.sandbox import Fault
from publishing.dispatcher import claim
from publishing.jobs import Room
from publishing.sending import sends_begin
from tests.factories import armed, connect, fresh

HOUR = 3600


def texts(network):
    return sorted(post.text for post in network.posts())


def test_a_session_that_has_run_out_is_renewed_before_the_post(network, run):
    armed(connect(network, "bluesky"), at=timedelta(hours=9))
    run(after=9 * HOUR)
    assert (network.count("refresh"), network.count("publish"), len(network.posts())) == (1, 1, 1)


def test_expiry_reported_as_a_400_is_not_taken_for_bad_content(network, run):
    placement = armed(connect(network, "bluesky"))
    network.expire_sessions("bluesky")
    run()
    assert (fresh(placement).state, network.count("refresh")) == ("published", 1)


def test_a_refresh_token_that_the_reply_omits_survives(network, run):
    network.session_seconds = HOUR
    account = connect(network, "bluesky")
    network.omit_refresh_token = True
    for hours in (3, 6):
        armed(account, f"After {hours}", at=timedelta(hours=hours))
    run(after=3 * HOUR, times=2)
    assert (texts(network), network.count("login")) == (["After 3", "After 6"], 1)


@pytest.mark.parametrize("fault", [Fault.ERROR_BEFORE, Fault.LOSE_REPLY, Fault.GARBLE])
def test_a_fault_while_refreshing_is_not_a_revoked_credential(network, run, fault):
    network.single_use_refresh = True
    account = connect(network, "bluesky")
    for text in "ABC":
        armed(account, text)
    network.expire_sessions("bluesky")
    network.fail(fault, "refresh")
    run(after=40, times=2)
    assert (fresh(account).cause, texts(network)) == (None, ["A", "B", "C"])


def test_a_login_that_answers_502_once_leaves_the_account_connected(network, run):
    account = connect(network, "bluesky")
    for text in "ABC":
        armed(account, text)
    network.expire_sessions("bluesky")
    expired = {"status": 400, "body": '{"error": "ExpiredToken"}'}
    network.fail(Fault.ERROR_BEFORE, "refresh", times=None, **expired)
    network.fail(Fault.ERROR_BEFORE, "login")
    run(after=40, times=2)
    assert (fresh(account).cause, texts(network)) == (None, ["A", "B", "C"])


def test_two_workers_with_one_expired_token_refresh_once(network, run, clock):
    network.single_use_refresh = True
    account = connect(network, "bluesky")
    for text in "AB":
        armed(account, text, at=timedelta(hours=3))
    clock.shift(3 * HOUR)
    claim(wake=False)
    [refresh], _ = sends_begin(Room(1, 2))
    run()  # the second worker
    assert network.count("refresh") == network.count("publish") == 0
    refresh.result = refresh.call()
    refresh.record([refresh])
    run()
    assert (network.count("refresh"), network.count("login"), texts(network)) == (1, 1, ["A", "B"])


def test_a_token_refused_straight_after_its_renewal_pauses_the_account(network, run):
    placement = armed(connect(network, "bluesky"))
    network.fail(Fault.ERROR_BEFORE, times=None, status=401)
    run(after=30, times=2)
    assert (fresh(placement).cause, network.count("refresh")) == ("needs_reconnect", 1)


def test_the_refusal_of_an_old_token_does_not_pause_a_reconnected_account(network, run):
    placement = armed(connect(network))
    claim(wake=False)
    [job], _ = sends_begin(Room(1, 2))
    network.revoke("mastodon")
    job.result = job.call()
    connect(network)
    job.record([job])
    run()
    assert fresh(placement).state == "published"


@pytest.mark.parametrize("kind", ["mastodon", "bluesky"])
def test_the_daily_check_finds_a_revoked_credential_before_the_post_is_due(network, run, kind):
    placement = armed(account := connect(network, kind), at=timedelta(days=5))
    idle = connect(network, kind, "idle")
    run(after=25 * HOUR)
    assert fresh(account).checked_at > account.checked_at
    network.revoke(kind)
    run(after=25 * HOUR)
    assert (fresh(placement).cause, network.count("publish")) == ("needs_reconnect", 0)
    assert fresh(idle).checked_at == idle.checked_at


def test_a_server_that_is_down_at_the_daily_check_pauses_nothing(network, run):
    placement = armed(connect(network), at=timedelta(days=5))
    network.fail(Fault.ERROR_BEFORE, "profile", times=None)
    run(after=25 * HOUR)
    assert fresh(placement).state == "scheduled"


def test_a_lost_key_or_a_forbidden_address_is_the_operators_fault(network, run, settings):
    private = armed(connect(network, label="private"))
    keyless = armed(connect(network))
    Account.objects.filter(label="mastodon").update(sealed="sealed with another key")
    settings.ONCEWARD_PRIVATE_HOSTS = []
    run()
    assert fresh(private).cause == fresh(keyless).cause == "operator_fault"
    assert "ONCEWARD_PRIVATE_HOSTS" in fresh(private).reason
    assert "credential-key" in fresh(keyless).reason


def test_a_token_that_the_network_echoes_is_not_kept(network, run, caplog):
    account = connect(network)
    placement, token = armed(account), account.provider().login.secrets["access_token"]
    network.fail(Fault.ERROR_BEFORE, status=422, body=f'{{"error": "Bad\\u0000 {token}"}}')
    run()
    assert fresh(placement).reason == "The server refused it: Bad  [hidden]"
    assert token not in caplog.text + str(list(placement.ledger.values()))
