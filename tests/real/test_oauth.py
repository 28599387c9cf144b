from urllib.parse import parse_qs, urlsplit

import pytest

from channels.models import Account, OAuthApp
from tests.channels.pages import said, url
from tests.real.servers import call

pytestmark = pytest.mark.real


def new_user(snac):
    snac.add_account()
    return list(snac.passwords)[-1]


def begin(client, snac, account=None, label="news"):
    values = {"server": snac.url, "label": label, "zone": "Europe/Berlin", "enabled": "on"}
    return client.post(
        url("sign_in", account.pk) if account else url("sign_in", "mastodon"), values
    )["Location"]


def sign_in(client, snac, name, **options):
    address = begin(client, snac, **options)
    assert "x-snac-login" in call("GET", address).text
    asked = parse_qs(urlsplit(address).query)
    form = {"redir": asked["redirect_uri"], "cid": asked["client_id"], "state": asked["state"]}
    form |= {"login": name, "passwd": snac.passwords[name]}
    reply = call("POST", f"{snac.url}/oauth/x-snac-login", data=form, allow_redirects=False)
    return client.get(reply.headers["Location"])


def whose(label):
    return Account.objects.get(label=label).provider().check().name.split("@")[1]


def test_it_connects_and_reconnects_accounts_on_snac(admin_client, snac):
    first, second = new_user(snac), new_user(snac)
    sign_in(admin_client, snac, first)
    app = OAuthApp.objects.get()
    sign_in(admin_client, snac, second, label="arts")
    assert (whose("news"), whose("arts")) == (first, second)

    news = Account.objects.get(label="news")
    assert "under a new label" in said(sign_in(admin_client, snac, second, account=news))
    sign_in(admin_client, snac, first, account=news)
    assert Account.objects.get(label="news").credentials_version == news.credentials_version + 1
    assert (whose("news"), OAuthApp.objects.get().client_id) == (first, app.client_id)


def test_it_registers_again_when_snac_has_forgotten_the_app(admin_client, snac):
    begin(admin_client, snac)
    (snac.data / "app" / f"{OAuthApp.objects.get().client_id}.json").unlink()
    sign_in(admin_client, snac, name := new_user(snac))
    assert whose("news") == name


def test_the_token_that_snac_gives_for_a_wrong_code_is_not_stored(admin_client, snac):
    [state] = parse_qs(urlsplit(begin(admin_client, snac)).query)["state"]
    response = admin_client.get(url("signed_in"), {"state": state, "code": "wrong"})
    assert "does not accept" in said(response)
    assert not Account.objects.exists()
