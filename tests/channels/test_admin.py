import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import Group, Permission
from django.db import DEFAULT_DB_ALIAS, connection, connections

from channels import vault
from channels.accounts import account_pause
from channels.models import Account, Cause
from channels.sandbox import Sandbox
from tests.channels.pages import errors, said, url
from tests.factories import TESTER, armed, connect, draft, fresh, save_account

KINDS = ["mastodon", "bluesky", "sandbox"]
NAMING = {"label": "news", "zone": "Europe/Berlin", "enabled": "on"}


def typed(network, kind="mastodon", name="news"):
    return NAMING | network.add_account(kind, name)


def elsewhere(work):
    """From another connection, as a worker or a colleague would."""

    def run():
        try:
            return work()
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(run).result()


def test_add_offers_each_network(admin_client, network, settings):
    page = admin_client.get(url("add")).text
    assert all(url("add_on", kind) in page for kind in KINDS)
    settings.ONCEWARD_SANDBOX_PORT = 0
    assert url("add_on", "sandbox") not in admin_client.get(url("add")).text
    assert admin_client.get(url("add_on", "sandbox")).status_code == 404


@pytest.mark.parametrize("kind", KINDS)
def test_it_adds_an_account_and_shows_its_secrets_nowhere(
    admin_client, network, stored_text, caplog, kind
):
    values = typed(network, kind)
    assert set(admin_client.get(url("add_on", kind)).context["adminform"].form.fields) == {*values}
    shown = admin_client.post(url("add_on", kind), values | {"zone": "Mars"}).text
    shown += admin_client.post(url("add_on", kind), values, follow=True).text
    account = Account.objects.get(label="news", network=kind, zone="Europe/Berlin", enabled=True)
    assert f"“news” is connected as {account.remote_name}" in shown
    shown += admin_client.post(url("change", account.pk), values | {"label": ""}).text
    shown += admin_client.post(url("change", account.pk), values, follow=True).text
    for page in ("change", "history", "delete"):
        shown += admin_client.get(url(page, account.pk)).text
    assert [entry.object_id for entry in LogEntry.objects.all()] == [str(account.pk)] * 2
    account = fresh(account)
    secrets = vault.unseal(account.sealed).values()
    assert network.accounts["news"].secret in secrets
    assert [secret for secret in secrets if secret in shown + stored_text() + caplog.text] == []
    assert account.sealed not in shown
    assert not re.search(r"<style|\sstyle=|<script(?![^>]*\s(src=|type=.application/json))", shown)


@pytest.mark.parametrize(
    ("kind", "field"), [("mastodon", "access_token"), ("bluesky", "app_password")]
)
def test_a_refusal_lands_on_its_field(admin_client, network, kind, field):
    values = typed(network, kind)
    response = admin_client.post(url("add_on", kind), values | {field: "planted"})
    assert list(errors(response)) == [field]
    assert "planted" not in response.text
    network.stop()
    assert "Could not reach" in errors(admin_client.post(url("add_on", kind), values))["server"]
    assert not Account.objects.exists()


def test_a_taken_label_is_refused_before_the_network_is_asked(admin_client, network):
    connect(network, label="news")
    response = admin_client.post(url("add_on", "mastodon"), typed(network, name="other"))
    assert errors(response) == {"label": "Another account has this label."}
    assert network.count("profile", "other") == 0


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("adding", [True, False])
def test_others_can_write_while_the_network_is_being_asked(admin_client, network, adding):
    address = (
        url("add_on", "mastodon") if adding else url("change", connect(network, label="news").pk)
    )
    ours, seen = connections[DEFAULT_DB_ALIAS], []

    def meanwhile(call, phase):
        seen.append(ours.in_atomic_block)
        elsewhere(lambda: Group.objects.get_or_create(name="Written meanwhile"))

    network.on_call = meanwhile
    assert admin_client.post(address, typed(network)).status_code == 302
    assert set(seen) == {False}
    assert Group.objects.filter(name="Written meanwhile").exists()


@pytest.mark.django_db(transaction=True)
def test_a_label_taken_during_the_check_gives_a_message(admin_client, network):
    network.on_call = lambda call, phase: elsewhere(
        lambda: Account.objects.get_or_create(label="news", network="pigeon")
    )
    response = admin_client.post(url("add_on", "mastodon"), typed(network))
    assert "Nothing was changed. Another account is already labelled 'news'" in said(response)
    assert Account.objects.get().network == "pigeon"


def test_a_blank_secret_keeps_the_stored_one(admin_client, network):
    account = connect(network, label="news")
    values = typed(network) | {"access_token": "", "label": "renamed", "zone": "Asia/Tokyo"}
    admin_client.post(url("change", account.pk), values)
    changed = fresh(account)
    assert (changed.label, changed.zone) == ("renamed", "Asia/Tokyo")
    assert vault.unseal(changed.sealed) == vault.unseal(account.sealed)


def test_a_changed_server_needs_the_secret_again(admin_client, network):
    account = connect(network, label="news")
    with Sandbox() as other:
        response = admin_client.post(url("change", account.pk), NAMING | {"server": other.url})
        assert "must be given again" in errors(response)["access_token"]
        assert other.calls == []


def test_saving_working_credentials_reconnects(admin_client, network):
    placement = armed(account := connect(network, label="news"))
    dead = typed(network)
    network.revoke("news")
    account_pause(account, Cause.NEEDS_RECONNECT, "The token was revoked.", TESTER)
    assert "access_token" in errors(admin_client.post(url("change", account.pk), dead))
    other = typed(network, name="other")
    assert "new label" in errors(admin_client.post(url("change", account.pk), other))["label"]
    assert fresh(placement).state == "blocked"
    admin_client.post(url("change", account.pk), typed(network))
    assert (fresh(account).cause, fresh(placement).state) == (None, "scheduled")


def test_switching_off_blocks_placements_even_with_the_server_down(admin_client, network):
    placement = armed(account := connect(network, label="news"))
    network.stop()
    values = {"label": "news", "zone": "Europe/Berlin", "server": network.url}
    assert "not checked" in said(admin_client.post(url("change", account.pk), values))
    assert (fresh(placement).state, fresh(placement).cause) == ("blocked", "switched_off")


def test_an_account_on_an_unknown_network_can_be_edited(admin_client):
    account = save_account("news", "pigeon", {"loft": "planted"})
    assert "cannot publish to this network" in admin_client.get(url("change", account.pk)).text
    admin_client.post(url("change", account.pk), NAMING | {"zone": "Asia/Tokyo"})
    assert (fresh(account).zone, fresh(account).sealed) == ("Asia/Tokyo", account.sealed)


def test_the_list_and_the_page_describe_the_connection(admin_client, network):
    account = connect(network, label="news")
    account_pause(account, Cause.NEEDS_RECONNECT, "It said <b>no</b>.", TESTER)
    Account.objects.update(
        facts={"max_length": 5000},
        checked_at=datetime(2026, 3, 2, 9, tzinfo=UTC),
        expires_at=datetime(2026, 4, 1, 12, tzinfo=UTC),
    )
    for address in (url("changelist"), url("change", account.pk)):
        page = admin_client.get(address).text
        assert re.search(f'href="{account.profile_url}"[^>]*>{account.remote_name}<', page)
        assert "The account needs reconnecting. It said &lt;b&gt;no&lt;/b&gt;." in page
        assert "5,000 characters" in page
        assert "2 Mar 2026, 09:00 UTC" in page
        assert "Expired 1 Apr 2026, 12:00 UTC" in page


def test_only_an_account_without_placements_can_be_deleted(admin_client, network):
    used, unused = connect(network, label="used"), connect(network, label="unused")
    draft(used)
    assert url("delete", used.pk) not in admin_client.get(url("change", used.pk)).text
    assert "Switch it off" in said(admin_client.post(url("delete", used.pk), {"post": "yes"}))
    admin_client.post(url("delete", unused.pk), {"post": "yes"})
    assert list(Account.objects.all()) == [used]


@pytest.mark.parametrize("role", ["viewer", "editor", "approver"])
def test_the_ready_made_groups_can_only_view(client, network, accounts, request, role):
    account = connect(network, label="news")
    client.force_login(request.getfixturevalue(role))
    before, calls = accounts(), len(network.calls)
    assert account.remote_name in client.get(url("changelist")).text
    page = client.get(url("change", account.pk)).text
    assert "Europe/Berlin" in page
    assert not re.search('name="(access_token|label|_save)"|sign-in', page)
    for address in (
        url("add"),
        url("add_on", "mastodon"),
        url("sign_in", "mastodon"),
        *(url(name, account.pk) for name in ("change", "delete", "sign_in")),
    ):
        assert client.post(address, typed(network)).status_code == 403, address
    assert (accounts(), len(network.calls)) == (before, calls)


def test_djangos_own_rights_allow_more(client, network, viewer):
    client.force_login(viewer)
    viewer.user_permissions.add(Permission.objects.get(codename="add_account"))
    client.post(url("add_on", "mastodon"), typed(network))
    address, values = url("change", Account.objects.get().pk), typed(network) | {"label": "new"}
    assert client.post(address, values).status_code == 403
    viewer.user_permissions.add(Permission.objects.get(codename="change_account"))
    client.post(address, values)
    assert Account.objects.get().label == "new"
