"""Signed reports of delivery, sent to a receiver on this machine."""

import base64
import contextlib
import json
import re
import secrets
import threading
import time
from datetime import UTC, datetime
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

from standardwebhooks import Webhook

from .records import Account
from .wire import iso

LOOPBACK_URL = re.compile(r"http://(127\.0\.0\.1|localhost|\[::1\])(:\d+)?(/[!-~]*)?")
# Seconds before each try.
DELAYS = (0.2, 0.5, 1, 2, 5)


def check(url: str, secret: str) -> None:
    if not LOOPBACK_URL.fullmatch(url) or urlsplit(url).port == 0:
        raise ValueError("The callback's url must be http:// on 127.0.0.1, localhost or [::1]")
    with contextlib.suppress(ValueError):
        if secret.startswith("whsec_") and base64.b64decode(secret[6:], validate=True):
            return
    raise ValueError("The callback's secret must be whsec_ followed by base64")


class Callback:
    def __init__(self, account: Account, post_id: str, type: str, id: str | None = None) -> None:
        if not account.callback_url:
            raise ValueError(f"{account.name} has registered no callback.")
        self.account = account
        self.id = id or f"msg_{secrets.token_hex(12)}"
        event = {"type": type, "timestamp": iso(time.time()), "data": {"post_id": post_id}}
        self.body = json.dumps(event)

    def send(self) -> int:
        now = datetime.fromtimestamp(int(time.time()), UTC)
        headers = {
            "Content-Type": "application/json",
            "webhook-id": self.id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": Webhook(self.account.callback_secret).sign(
                self.id, now, self.body
            ),
        }
        url = urlsplit(self.account.callback_url)
        target = (url.path or "/") + (f"?{url.query}" if url.query else "")
        # http.client uses no proxy and follows no redirect, so this stays on loopback.
        with contextlib.closing(HTTPConnection(url.netloc, timeout=10)) as connection:
            connection.request("POST", target, self.body.encode(), headers)
            return connection.getresponse().status

    def send_soon(self, stopped: threading.Event) -> None:
        def keep_trying() -> None:
            for delay in DELAYS:
                with contextlib.suppress(OSError, HTTPException):
                    if stopped.wait(delay) or 200 <= self.send() < 300:
                        return

        threading.Thread(target=keep_trying, daemon=True).start()
