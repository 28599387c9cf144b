"""A person's way through the admin and a simulator's consent page."""

from channels import http
from channels.models import Account
from channels.sandbox.sign_in import SignInDialect
from tests.channels.pages import errors, url


def begin(client, network, kind, account=None, label="news", way="", **more):
    server = network.url + network.dialects[kind].prefix
    values = {"server": server, "label": label, "zone": "Asia/Tokyo", "enabled": "on"}
    address = url("sign_in", account.pk if account else kind)
    return client.post(f"{address}?way={way}", values | SignInDialect.client | more)


def consent(begun, name="news"):
    """Where the network sends the person back to."""
    assert begun.status_code == 302, errors(begun)
    reply = http.request("POST", begun["Location"], data={"account": name})
    assert reply.status == 302, reply.body
    return reply.headers["Location"]


def choose(client, asked, number=0):
    return client.post(url("signed_in"), {"state": asked.context["state"], "choice": number})


def sign_in(client, network, kind, account=None, label="news", **more):
    """Connects the sandbox's account of that name, taking the first of any choice."""
    if label not in network.accounts:
        network.add_account(kind, label)
    back = client.get(consent(begin(client, network, kind, account, label, **more), label))
    if back.status_code == 200:
        back = choose(client, back)
    page = client.get(back["Location"])
    assert "is connected as" in page.text, list(page.context["messages"])
    return Account.objects.get(label=label)
