import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from aiosmtpd.controller import Controller

from campaigns import clocks
from publishing.models import WebhookDelivery
from tests.engine.conftest import run  # noqa: F401
from tests.processes import free_port


def backlog(endpoint, count):
    now = clocks.now()
    times = {"created_at": now, "since": now, "next_at": now}
    WebhookDelivery.objects.bulk_create(
        WebhookDelivery(endpoint=endpoint, message_id=f"msg_{n}", body="{}", **times)
        for n in range(count)
    )


@dataclass
class Call:
    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def id(self):
        return self.headers["webhook-id"]

    @property
    def json(self):
        return json.loads(self.body)


class Receiver(ThreadingHTTPServer):
    """Records each call and answers as told. A path with "hang" in it is never answered."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls, self.closing = [], threading.Event()
        self.answer(200)

    def answer(self, status, text="", **headers):
        self.reply = status, text.encode(), headers

    def types(self):
        return [call.json["type"] for call in self.calls]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.calls.append(Call(self.command, self.path, dict(self.headers), body))
        if "hang" in self.path:
            self.server.closing.wait()
            return
        status, text, headers = self.server.reply
        with suppress(OSError):
            self.send_response(status)
            for name, value in {"Content-Length": len(text), **headers}.items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()
            self.wfile.write(text)

    do_GET = do_POST

    def log_message(self, *arguments):
        pass


@pytest.fixture
def receiver():
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


class Relay:
    def __init__(self):
        self.port, self.messages, self.refusals = free_port(), [], 0
        self.url = f"smtp://127.0.0.1:{self.port}"

    async def handle_DATA(self, server, session, envelope):
        if self.refusals:
            self.refusals -= 1
            return "451 Try later"
        message = message_from_bytes(envelope.content, policy=policy.default)
        assert envelope.rcpt_tos == [message["To"]]
        self.messages.append(message)
        return "250 OK"

    def recipients(self):
        return sorted(message["To"] for message in self.messages)


@pytest.fixture
def relay(settings):
    """A real SMTP server on loopback, which this process is set to use."""
    relay = Relay()
    controller = Controller(relay, hostname="127.0.0.1", port=relay.port, server_hostname="relay")
    controller.start()
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", relay.port
    settings.ONCEWARD_SENDS_EMAIL = True
    yield relay
    controller.stop()
