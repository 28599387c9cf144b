"""The running sandbox: it takes each call, records it, and lets a fault spoil it."""

import json
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from . import callbacks, page
from .connections import Connection, Listener
from .dialect import Dialect
from .faults import KINDS, Fault
from .network import Network
from .records import Call, Post
from .simulators import DIALECTS
from .wire import HTML, Refusal, Reply, Request, Route

BAD_GATEWAY = "<html><body><h1>502 Bad Gateway</h1></body></html>"
MAINTENANCE = b"<html><body><h1>We will be back soon</h1></body></html>"


class Sandbox(Network):
    latency: float = 0

    def __init__(self, port: int = 0, state_file: str | Path | None = None) -> None:
        listener = Listener(port, self._answer)
        try:
            super().__init__(listener.server_address[1], state_file, DIALECTS)
        except Exception:
            listener.close()
            raise
        self.calls: list[Call] = []
        self.on_call: Callable[[Call, str], object] | None = None
        self._listener: Listener | None = listener
        self._in_flight: dict[str | None, set[Connection]] = defaultdict(set)
        self._peaks: Counter[str | None] = Counter()
        self._services = ExitStack()

    def start(self) -> Self:
        self._listener = self._listener or Listener(self.port, self._answer)
        if not self._listener.is_open:
            self.stopped = threading.Event()
            self._listener.open()
            for api in self.dialects.values():
                self._services.enter_context(api.serving(self))
        return self

    def stop(self) -> None:
        listener, self._listener = self._listener, None
        if listener:
            listener.close()
        self.stopped.set()
        self._services.close()

    def serve_forever(self) -> None:
        try:
            self.start().stopped.wait()
        finally:
            self.stop()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *error: object) -> None:
        self.stop()

    def add_post(
        self, name: str, text: str, created_at: float | None = None, content_warning: str = ""
    ) -> Post:
        """Someone posts by hand."""
        with self.lock:
            account = self.accounts[name]
            post = self.new_post(account, text, created_at, content_warning=content_warning)
            self.dialects[account.dialect].written_by_hand(account, post)
            self.save(post)
            return post

    def send_callback(self, post_id: str, type: str, message_id: str | None = None) -> int:
        """Sends one callback now and returns the receiver's HTTP status."""
        account = self.accounts[self.live[post_id].account]
        return callbacks.Callback(account, post_id, type, message_id).send()

    def count(self, kind: str, name: str | None = None) -> int:
        if kind not in KINDS:
            raise ValueError(f"Unknown kind of call: {kind}.")
        return sum(call.kind == kind and name in (None, call.account) for call in self.calls)

    def most_in_flight(self, name: str) -> int:
        """The most publish calls that clients were waiting on at once, on that account."""
        return self._peaks[name]

    def begin_call(
        self, kind: str, name: str | None, path: str
    ) -> tuple[Call, Fault | None, dict[str, Any]]:
        """Records a call and draws its fault, which a simulator without HTTP plays itself."""
        self.calls.append(call := Call(kind, name, path, None, time.time()))
        return call, *self.draw_fault(kind, name)

    def _answer(self, connection: Connection, request: Request) -> None:
        for api in self.dialects.values():
            if found := api.find(request):
                return self._call(connection, request, api, *found)
        if found := page.pages.find(request):
            reply = page.pages.run(self, request, *found)
        else:
            reply = Refusal(404, "Not found").reply
        connection.send(bytes(reply))

    def _call(
        self,
        connection: Connection,
        request: Request,
        api: Dialect,
        route: Route,
        arguments: list[str],
    ) -> None:
        request.account = api.identify(self, request)
        name = request.account.name if request.account else None
        call, fault, options = self.begin_call(api.kind(route, request), name, request.path)
        request.phantom = fault is Fault.PHANTOM

        def work() -> Reply:
            reply = api.run(self, request, route, arguments)
            self._tell(call, "after")
            return reply

        if call.kind == "publish":
            self._take_off(name, connection)
        try:
            self._tell(call, "before")
            reply = self._play(fault, options, connection, api, work)
            if reply is None or (self.latency and self.stopped.wait(self.latency)):
                return
            call.status = reply.status
            data = bytes(reply)
            if fault is Fault.DRIP:
                for byte in data[:-1]:
                    connection.send(bytes([byte]))
                    self.stopped.wait(options.get("interval", 0.2))
                data = data[-1:]
        finally:
            # Before the last byte, or the client's next call could seem to overlap this one.
            self._in_flight[name].discard(connection)
        connection.send(data)

    def _play(
        self,
        fault: Fault | None,
        options: dict[str, Any],
        connection: Connection,
        api: Dialect,
        work: Callable[[], Reply],
    ) -> Reply | None:
        match fault:
            case None | Fault.DRIP | Fault.PHANTOM:
                return work()
            case Fault.RATE_LIMIT:
                return api.rate_limited(options["reset"])
            case Fault.REJECT:
                return api.rejected()
            case Fault.ERROR_BEFORE:
                return _scripted(options)
            case Fault.ERROR_AFTER:
                work()
                return _scripted(options)
            case Fault.GARBLE:
                work()
                return Reply(200, MAINTENANCE, {"Content-Type": HTML})
            case Fault.SLOW:
                if not self.stopped.wait(options.get("seconds", 1)):
                    return work()
            case Fault.LOSE_REPLY:
                work()
                connection.cut()
            case Fault.RESET:
                connection.reset()
            case Fault.HANG_AFTER:
                work()
                connection.hang()
            case Fault.HANG_BEFORE:
                connection.hang()
            case Fault.LATE:
                connection.cut()
                if not self.stopped.wait(options.get("seconds", 1)):
                    work()
        return None

    def _take_off(self, name: str | None, connection: Connection) -> None:
        with self.lock:
            # A call that its client gave up is over, even if our thread has yet to notice.
            others = sum(other.client_is_waiting() for other in self._in_flight[name].copy())
            self._peaks[name] = max(self._peaks[name], others + 1)
            self._in_flight[name].add(connection)

    def _tell(self, call: Call, phase: str) -> None:
        if listener := self.on_call:
            listener(call, phase)


def _scripted(options: dict[str, Any]) -> Reply:
    body, content_type = options.get("body", BAD_GATEWAY), HTML
    if not isinstance(body, str | bytes):
        body, content_type = json.dumps(body), "application/json"
    return Reply(
        options.get("status", 502),
        body.encode() if isinstance(body, str) else body,
        {"Content-Type": content_type} | options.get("headers", {}),
    )
