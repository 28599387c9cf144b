"""Saving and trying an account whose tokens run out, and whose refresh token works once."""

import json
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command

from channels.accounts import account_refresh
from channels.models import Account
from channels.sandbox import Fault
from publishing.once import publish_due
from tests.channels.pages import errors, url
from tests.factories import connect, fresh


def save(client, account):
    values = {"label": account.label, "zone": "Asia/Tokyo", "enabled": "on"}
    return client.post(url("change", account.pk), values | {"server": account.server})


def test_a_file_whose_tokens_are_spent_can_be_added_again(transactional_db, network, tmp_path):
    entry = {"label": "news", "network": "x", "zone": "UTC"}
    file = tmp_path / "accounts.json"
    file.write_text(json.dumps([entry | {"settings": network.add_account("x", "news")}]))
    call_command("add_accounts", file)
    account = Account.objects.get()
    assert account_refresh(account) is None
    call_command("add_accounts", file)
    network.expire_sessions("news")
    call_command("add_accounts", file)
    assert network.count("refresh") == 2
    assert account_refresh(account) is None


def test_saving_renews_an_access_token_that_has_run_out(admin_client, network):
    account = connect(network, "x")
    network.expire_sessions("x")
    assert save(admin_client, account).status_code == 302
    assert (fresh(account).zone, network.count("refresh")) == ("Asia/Tokyo", 1)
    assert account_refresh(account) is None


def test_a_refresh_that_fails_while_saving_loses_nothing(admin_client, network):
    account = connect(network, "x")
    network.expire_sessions("x")
    network.fail(Fault.ERROR_BEFORE, "refresh")
    assert errors(save(admin_client, account))
    assert save(admin_client, account).status_code == 302


def test_an_idle_accounts_token_is_renewed_weekly(db, network, clock):
    account_refresh(connect(network, "x"))
    for days, refreshes in (2, 1), (6, 2), (2, 2):
        clock.shift(timedelta(days=days))
        publish_due()
        assert network.count("refresh") == refreshes


def test_check_account_tries_each_account_and_posts_nothing(db, network, capsys):
    for kind in "x", "linkedin":
        connect(network, kind)
    network.expire_sessions("x")
    call_command("check_account", "x")
    assert capsys.readouterr().out == "x (X): works, as @x.\n"
    network.revoke("linkedin")
    with pytest.raises(CommandError, match="1 of 2 did not pass"):
        call_command("check_account")
    assert "linkedin (LinkedIn): FAILED. " in capsys.readouterr().out
    with pytest.raises(CommandError, match="No account is labelled 'y'"):
        call_command("check_account", "y")
    assert (network.count("refresh"), network.count("publish")) == (1, 0)
