"""A receiver of Standard Webhooks that publishes whatever it is sent with a good signature."""

import base64
import secrets
from dataclasses import dataclass
from typing import Any

from standardwebhooks import Webhook, WebhookVerificationError

from channels.sandbox.dialect import Dialect
from channels.sandbox.files import file_type
from channels.sandbox.network import Network
from channels.sandbox.records import Account, Picture, media
from channels.sandbox.simulators.meta.downloads import Downloads
from channels.sandbox.wire import Refusal, Request


@dataclass
class Switches:
    drops_repeats: bool = False


class Receiver(Dialect):
    name, title = "webhook", "Webhook"
    credential = "secret"

    def issue(self, account: Account) -> None:
        account.secret = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"

    def settings(self, net: Network, account: Account) -> dict[str, str]:
        return {
            "server": f"{net.url}{self.prefix}/{account.name}",
            "secret": account.secret,
            "drops_repeats": "yes" if net.state(Switches).drops_repeats else "no",
        }

    def identify(self, net: Network, request: Request) -> Account | None:
        return net.accounts.get(request.path.rpartition("/")[2])

    def authorize(self, request: Request) -> Account:
        if not (account := request.account) or account.dialect != self.name:
            raise Refusal(404, "Not found")
        if not account.secret:
            raise self.unauthorized()
        try:
            Webhook(account.secret).verify(request.body, dict(request.headers.items()))
        except (WebhookVerificationError, ValueError):
            raise self.unauthorized() from None
        return account


api = Receiver()


@api.route("POST", "/*", "publish")
def receive(net: Network, request: Request, name: str) -> Any:
    account, id, data = api.authorize(request), request.headers["webhook-id"], request.data["data"]
    if id in net.live and net.state(Switches).drops_repeats:
        return {"url": net.live[id].url}
    files = [_download(net, account, file) for file in data["media"]]
    post = net.new_post(account, data["text"], id="" if id in net.live else id, **media(files))
    post.content_warning, post.extra = data["content_warning"], {"event": request.data}
    if not request.phantom:
        for file in files:
            net.save(file)
        net.save(post)
    return {"url": post.url}


def _download(net: Network, account: Account, file: dict[str, Any]) -> Picture:
    data = net.state(Downloads).fetch(file["url"])
    if not data or len(data) != file["size"]:
        raise Refusal(422, f"Could not download {file['url']}")
    return Picture(secrets.token_hex(8), account.name, data, file_type(data) or "", file["alt"])
