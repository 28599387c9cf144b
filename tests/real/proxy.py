"""A loopback HTTP proxy that loses chosen requests or replies on their way to a real server."""

import threading
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

# These describe one connection, and the proxy frames each side for itself.
FRAMING = {"connection", "keep-alive", "transfer-encoding", "content-length"}


@dataclass
class Fault:
    match: str
    times: int
    forward: bool
    callback: Callable[[], object] | None = None


class Proxy:
    """Forwards everything to `target_url`. A `match` is a part of "METHOD /path?query"."""

    def __init__(self, target_url):
        self.target = urlsplit(target_url).netloc
        self._lock = threading.Lock()
        self._faults = []
        self._seen = []
        self._callback_errors = []

    def __enter__(self):
        self._server = Listener(("127.0.0.1", 0), Relay)
        self._server.proxy = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()
        # On the relay's thread, a failed callback would have looked like the intended cut.
        if self._callback_errors:
            raise self._callback_errors[0]

    def drop_reply(self, match, times=1):
        """Forward the request, wait for the real answer, then cut the connection."""
        self._add(Fault(match, times, forward=True))

    def drop_request(self, match, times=1):
        """Cut the connection without forwarding."""
        self._add(Fault(match, times, forward=False))

    def after(self, match, callback):
        """Once: forward the request, run `callback()`, then cut the connection."""
        self._add(Fault(match, 1, forward=True, callback=callback))

    def count(self, match):
        """How many matching requests reached the proxy, dropped ones included."""
        with self._lock:
            return sum(match in line for line in self._seen)

    def _add(self, fault):
        with self._lock:
            self._faults.append(fault)

    def _receive(self, line):
        """Count a request, and use up the earliest fault that is waiting for it."""
        with self._lock:
            self._seen.append(line)
            for fault in self._faults:
                if fault.times > 0 and fault.match in line:
                    fault.times -= 1
                    return fault
        return None


class Listener(ThreadingHTTPServer):
    request_queue_size = 128


class Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        if "Transfer-Encoding" in self.headers:
            self.send_error(411, "The test proxy needs a Content-Length")
            return
        proxy = self.server.proxy
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = proxy._receive(f"{self.command} {self.path}")
        # One request a connection, so that none outlives the proxy.
        self.close_connection = True
        if fault and not fault.forward:
            return

        headers = {key: value for key, value in self.headers.items() if key.lower() not in FRAMING}
        with closing(HTTPConnection(proxy.target, timeout=60)) as upstream:
            upstream.request(self.command, self.path, body or None, headers)
            reply = upstream.getresponse()
            content = reply.read()

        if not fault:
            self.answer(reply, content)
        elif fault.callback:
            try:
                fault.callback()
            except BaseException as error:
                proxy._callback_errors.append(error)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = relay

    def answer(self, reply, content):
        self.send_response_only(reply.status, reply.reason)
        for key, value in reply.getheaders():
            if key.lower() not in FRAMING:
                self.send_header(key, value)
        self.send_header("Content-Length", reply.getheader("Content-Length", str(len(content))))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(content)
