import re
from datetime import timedelta
from io import StringIO
from uuid import uuid4

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from channels import vault
from publishing.api import resources  # noqa: F401
from publishing.api.operations import OPERATIONS
from publishing.models.api import Scope, Token
from tests.api.calling import Caller, refusal
from tests.factories import connect

PAGE = "/admin/publishing/token/"
DEAD = (401, "bad_token", "Authorization")


def status_with(secret):
    return (
        Client().get("/api/v1/accounts", headers={"Authorization": f"Bearer {secret}"}).status_code
    )


def calls(scope):
    chosen = [operation for operation in OPERATIONS if operation.scope == scope]
    assert chosen
    return [(each.method, each.path.format(id=1, key=uuid4())) for each in chosen]


@pytest.mark.parametrize("scope", Scope.values)
def test_each_call_needs_its_scope_and_the_right_that_its_user_has_now(approver, scope):
    others, whole = Caller(approver, *set(Scope.values) - {scope}), Caller(approver)
    assert {others.refused(*call)[0] for call in calls(scope)} == {403}
    approver.groups.clear()
    assert {whole.refused(*call)[0] for call in calls(scope)} == {403}


def test_a_session_is_no_token(client, approver):
    client.force_login(approver)
    for method, path in [call for scope in Scope for call in calls(scope)]:
        assert refusal(client.generic(method, f"/api/v1{path}")) == DEAD


@pytest.mark.parametrize("flag", ["is_active", "is_staff"])
def test_it_dies_with_its_user(api, editor, flag):
    setattr(editor, flag, False)
    editor.save()
    assert api.refused("GET", "/accounts") == DEAD


def test_it_expires_and_its_last_use_is_known(editor, clock):
    api = Caller(editor, days=2)
    clock.shift(timedelta(days=1))
    api.ok("GET", "/accounts")
    clock.shift(timedelta(days=1))
    assert api.refused("GET", "/accounts") == DEAD
    token = Token.objects.get()
    assert (token.used_at - token.created_at).days == 1


def test_its_owner_makes_it_sees_it_once_and_revokes_it(client, viewer, editor):
    client.force_login(editor)
    assert PAGE in client.get("/admin/").text
    form = {"name": "<b>Hook", "scopes": ["read", "write"], "days": "30"}
    client.post(PAGE, form | {"scopes": ["arm"]})
    assert not Token.objects.exists()
    secret = re.search(r"onceward_[\w-]{43}", client.post(PAGE, form).text)[0]
    assert "already has a token" in client.post(PAGE, form).text  # a reload makes no second
    listed = client.get(PAGE).text
    assert "&lt;b&gt;Hook" in listed
    assert secret[9:] not in listed + str(list(Token.objects.values()))

    revoke = f"{PAGE}{Token.objects.get().pk}/revoke/"
    client.force_login(viewer)
    assert "Hook" not in client.get(PAGE).text
    assert (client.post(revoke).status_code, status_with(secret)) == (404, 200)
    client.force_login(editor)
    assert (client.post(revoke).status_code, status_with(secret)) == (302, 401)


def test_the_commands(editor):
    call_command("add_token", "Hook", "--as", "editor", stdout=(out := StringIO()))
    assert (status_with(out.getvalue().strip()), Token.objects.get().scopes) == (200, ["read"])
    with pytest.raises(CommandError, match="does not have the right to arm"):
        call_command("add_token", "Other", "--as", "editor", "--scope", "arm")
    with pytest.raises(CommandError, match="They have: 'Hook'"):
        call_command("revoke_token", "hook", "--as", "editor")
    call_command("revoke_token", "Hook", "--as", "editor")
    assert status_with(out.getvalue().strip()) == 401


def test_no_secret_of_an_account_is_shown(api, network):
    accounts = [connect(network, kind) for kind in ("mastodon", "bluesky", "discord", "telegram")]
    shown = api.send("GET", "/accounts").text
    for account in accounts:
        assert account.label in shown
        hidden = [*vault.unseal(account.sealed).values(), account.sealed, str(account.callback_id)]
        assert not [secret for secret in hidden if secret and secret in shown]
