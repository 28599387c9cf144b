"""Endpoints and their log, in the admin and on the command line."""

import re

import pytest
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import Permission
from django.core.management import CommandError, call_command
from standardwebhooks import Webhook

from channels import vault
from publishing.models import Topic, WebhookDelivery, WebhookEndpoint
from publishing.notices.endpoints import endpoint_add
from tests.factories import armed, connect, fresh
from tests.notices.conftest import backlog

ENDPOINTS, LOG = "/admin/publishing/webhookendpoint/", "/admin/publishing/webhookdelivery/"


def secret_on(page):
    assert "no-store" in page["Cache-Control"]
    return re.search(r"whsec_[\w+/=]+", page.text)[0]


def test_the_secret_and_the_url_are_shown_once(admin_client, network, receiver, run):
    form = {"url": f" {receiver.url}/HUSH ", "events": ["placement.published"], "enabled": "on"}
    first = secret_on(admin_client.post(f"{ENDPOINTS}add/", form))
    endpoint = WebhookEndpoint.objects.get()
    admin_client.post(f"{ENDPOINTS}{endpoint.pk}/change/", form | {"url": "", "name": "Desk"})
    assert admin_client.get(f"{ENDPOINTS}{endpoint.pk}/rotate/").status_code == 405
    second = secret_on(admin_client.post(f"{ENDPOINTS}{endpoint.pk}/rotate/"))
    armed(connect(network))
    run()
    [call] = receiver.calls
    assert (call.path, fresh(endpoint).name) == ("/HUSH", "Desk")
    for secret in (first, second):
        Webhook(secret).verify(call.body, call.headers)

    delivery = WebhookDelivery.objects.get()
    pages = [ENDPOINTS, f"{ENDPOINTS}{endpoint.pk}/change/", LOG, f"{LOG}{delivery.pk}/change/"]
    for page in map(admin_client.get, pages):
        assert endpoint.host in page.text
        assert not re.search("whsec_|HUSH", page.text)
    assert not re.search("whsec_|HUSH", f"{list(LogEntry.objects.values())}{admin_client.cookies}")


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("", "not a web address"),
        ("example.org/HUSH", "not a web address"),
        ("https://[/HUSH", "not a web address"),
        ("https://example.org:99999/HUSH", "not a web address"),
        ("https://me:HUSH@example.org/", "without a login"),
        ("http://example.org/HUSH", "Use https"),
        ("https://127.0.0.1/HUSH", "private address"),
    ],
)
def test_a_bad_url_is_refused_before_any_call(admin_client, settings, url, words):
    settings.ONCEWARD_PRIVATE_HOSTS = []
    assert words in admin_client.post(f"{ENDPOINTS}add/", {"url": url, "events": Topic.values}).text
    with pytest.raises(CommandError, match=words) as refusal:
        call_command("add_webhook", url)
    assert "HUSH" not in str(refusal.value)
    assert not WebhookEndpoint.objects.exists()


def test_add_webhook_prints_only_the_secret(db, receiver, capsys):
    call_command("add_webhook", receiver.url, "--events", "gone,failed", "account.needs_reconnect")
    endpoint = WebhookEndpoint.objects.get()
    assert capsys.readouterr().out == vault.unseal(endpoint.sealed)["secret"] + "\n"
    assert endpoint.events == ["placement.failed", "placement.gone", "account.needs_reconnect"]
    with pytest.raises(CommandError, match="no event 'posted'"):
        call_command("add_webhook", receiver.url, "--events", "posted")


def test_the_log_shows_each_try_as_text_and_sends_again(admin_client, receiver, run):
    endpoint, _ = endpoint_add(receiver.url, Topic.values)
    backlog(endpoint, 1)
    receiver.answer(410, "<i>Moved on</i>")
    run()
    page = f"{LOG}{WebhookDelivery.objects.get().pk}"
    assert "410</td><td>&lt;i&gt;Moved on" in admin_client.get(f"{page}/change/").text
    assert "Switch it on, then" in admin_client.post(f"{page}/resend/", follow=True).text

    receiver.answer(200)
    form = {"events": Topic.values, "enabled": "on"}
    admin_client.post(f"{ENDPOINTS}{endpoint.pk}/change/", form)
    admin_client.post(f"{page}/resend/")
    run()
    chosen = {"action": "send_again", "_selected_action": page.rpartition("/")[2]}
    admin_client.post(f"{LOG}?endpoint__id__exact={endpoint.pk}", chosen)
    run()
    assert [call.id for call in receiver.calls] == ["msg_0"] * 3


def test_deleting_an_endpoint_takes_its_log(admin_client, receiver):
    endpoint, _ = endpoint_add(receiver.url, Topic.values)
    backlog(endpoint, 3)
    admin_client.post(f"{ENDPOINTS}{endpoint.pk}/delete/", {"post": "yes"})
    assert (WebhookEndpoint.objects.count(), WebhookDelivery.objects.count()) == (0, 0)


def test_looking_is_not_the_right_to_rotate_or_send(client, approver, receiver):
    endpoint, _ = endpoint_add(receiver.url, Topic.values)
    backlog(endpoint, 1)
    delivery = WebhookDelivery.objects.get()
    client.force_login(approver)
    assert client.get(ENDPOINTS).status_code == client.get(LOG).status_code == 403
    approver.user_permissions.set(Permission.objects.filter(codename__startswith="view_webhook"))
    assert "Replace the secret" not in client.get(f"{ENDPOINTS}{endpoint.pk}/change/").text
    assert "Send again" not in client.get(f"{LOG}{delivery.pk}/change/").text
    assert client.post(f"{ENDPOINTS}{endpoint.pk}/rotate/").status_code == 403
    assert client.post(f"{LOG}{delivery.pk}/resend/").status_code == 403
