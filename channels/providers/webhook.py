"""The operator's own program as a network: each post is one signed Standard Webhooks call."""

import base64
import hashlib
import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings

from channels import http
from channels.content import Content, Picture, Video
from channels.failures import Credential, Failure, OperatorFault, RateLimit, Rejected, Unknown
from channels.outgoing import outgoing_hidden, outgoing_url
from channels.providers.base import Provider, web_address
from channels.providers.types import (
    Abilities,
    Login,
    Post,
    Profile,
    Recovery,
    Send,
    Setting,
    Sighting,
    Step,
    VideoLimits,
)
from channels.signing import signed_headers

_REPLAY_WITHIN = timedelta(days=1)  # the docs ask a receiver to keep ids for longer


class Webhook(Provider):
    network = "webhook"
    title = "Webhook"
    asks_for = (
        Setting("server", "Address", "Such as https://example.org/hook. Editors can see it."),
        Setting(
            "secret_path",
            "Secret end of the address",
            "Added to the address. For a query, or a part that must stay hidden.",
            secret=True,
            required=False,
        ),
        Setting(
            "secret",
            "Signing secret",
            "whsec_ and then the output of `openssl rand -base64 32`. The receiver needs it too.",
            secret=True,
        ),
        Setting(
            "drops_repeats",
            "Drops repeated ids",
            "yes or no. Say yes only if the receiver ignores a webhook-id that it has seen.",
            default="no",
        ),
    )
    defaults = Abilities(
        max_length=20_000,
        max_pictures=10,
        picture_bytes=10_000_000,
        picture_side=4096,
        alt_length=10_000,
        content_warning=True,
        language=True,
        video=VideoLimits(2_000_000_000, max_seconds=4 * 3600, max_side=3840, with_pictures=True),
        threads=False,
        first_comment=False,
        title_length=1000,
        canonical=True,
    )
    recovery = Recovery.NOTHING
    finds_out = "A person decides, unless the receiver is declared to drop repeated ids."

    def __init__(self, login: Login) -> None:
        super().__init__(login)
        if login.settings.get("drops_repeats", "").lower() == "yes":
            self.recovery = Recovery.NATIVE_KEY

    @classmethod
    def server_url(cls, typed: str) -> str:
        """To a receiver, a final slash makes it another address."""
        return super().server_url(typed) + "/" * typed.strip().endswith("/")

    def problems(self, content: Content) -> Iterator[str]:
        yield from super().problems(content)
        is_local = urlsplit(self.login.server).hostname in ("127.0.0.1", "localhost")
        if (content.pictures or content.video) and not (settings.ONCEWARD_PUBLIC_URL or is_local):
            yield (
                "The receiver downloads pictures and video from Onceward, which has no public "
                "address. Ask the operator to set ONCEWARD_PUBLIC_URL."
            )

    def connect(self) -> Profile:
        if not _is_secret(self.login.secrets["secret"]):
            raise Credential("The secret must be whsec_ and then at least 24 bytes in base64.")
        if self.login.settings["drops_repeats"].lower() not in ("yes", "no"):
            raise OperatorFault("Whether the receiver drops repeated ids must be yes or no.")
        # No POST, and no GET: many receivers act on whatever they are sent.
        if 300 <= (reply := http.request("OPTIONS", self._url)).status < 400:
            raise self.unclear(reply)
        identity = hashlib.sha256(self._url.encode()).hexdigest()
        return Profile(identity, identity, self.login.server, "")

    @property
    def _url(self) -> str:
        if not (rest := self.login.secrets.get("secret_path", "")) or rest.startswith("?"):
            return self.login.server + rest
        return f"{self.login.server.rstrip('/')}/{rest.lstrip('/')}"

    def next_step(self, send: Send) -> Step:
        waited = (datetime.now(UTC) - send.since).total_seconds()
        if self.recovery == Recovery.NATIVE_KEY and waited > settings.ONCEWARD_SETTLE_SECONDS:
            return Step("send again", partial(self._replay, send), publishes=True)
        return Step("send", partial(self._send, send), publishes=True)

    def _replay(self, send: Send) -> Post:
        """However this call fails, the first may have arrived."""
        try:
            return self._send(send)
        except Failure as failure:
            raise Unknown(failure.reason) from None

    def _send(self, send: Send) -> Post:
        message_id, body = f"msg_{send.key.hex}", json.dumps(_event(send))
        headers = signed_headers(message_id, body, [self.login.secrets["secret"]])
        reply = http.request("POST", self._url, headers=headers, data=body.encode())
        match reply.status:
            case status if 200 <= status < 300:
                link = web_address(reply.field("url"))  # some only echo what they were sent
                is_safe = link == self._redact(outgoing_hidden(link))
                return Post(message_id, link if is_safe else "")
            case 401 | 403:
                raise Credential("The receiver refuses the signature. Check the secret and clocks.")
            case 404 | 405 | 410:
                raise OperatorFault(f"Nothing receives posts at this address ({reply.status}).")
            case 429:
                raise RateLimit("The receiver asks Onceward to slow down.", reply.retry_after())
            case 400 | 413 | 415 | 422:
                words = outgoing_hidden(reply.field("error"))
                raise Rejected(f"The receiver refused it ({reply.status}). {words}".strip())
        raise self.unclear(reply)

    def search(self, send: Send, owned: Collection[str]) -> Sighting:
        return Sighting(blind=True)

    def proves_absence(self, send: Send) -> bool:
        """It proves only that a replay does no harm."""
        return super().proves_absence(send) and datetime.now(UTC) - send.since < _REPLAY_WITHIN

    def post_at(self, link: str) -> Post:
        return Post("", link)  # the person's word is the record

    def _redact(self, text: str) -> str:
        rest = self.login.secrets.get("secret_path", "").strip("/?")
        return super()._redact(text.replace(rest, "[hidden]") if len(rest) >= 4 else text)


def _is_secret(secret: str) -> bool:
    with suppress(ValueError):
        return secret.startswith("whsec_") and len(base64.b64decode(secret[6:], None, True)) >= 24
    return False


def _event(send: Send) -> dict[str, Any]:
    content = send.content
    return {
        "type": "post.created",
        "timestamp": send.since.astimezone(UTC).isoformat().replace("+00:00", "Z"),
        "data": {
            "key": str(send.key),
            "title": content.title,
            "url": content.url,
            "text": send.text,
            "content_warning": content.content_warning,
            "language": content.language,
            "media": [_described(send, file) for file in send.files.values()],
        },
    }


def _described(send: Send, file: Picture | Video) -> dict[str, Any]:
    return {
        "type": "video" if isinstance(file, Video) else "picture",
        "url": outgoing_url(send.key, file),
        **{name: getattr(file, name) for name in ("mime", "size", "width", "height", "alt")},
    }
