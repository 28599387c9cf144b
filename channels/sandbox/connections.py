"""The listening socket and its connections."""

import contextlib
import socket
import socketserver
import struct
import sys
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl

from .wire import Refusal, Request

MAX_BODY = 128 * 1024 * 1024


class Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Listener"

    def _serve(self) -> None:
        length = self.headers.get("Content-Length", "0")
        if "Transfer-Encoding" in self.headers or not length.isdecimal():
            return self._refuse(411, "Send the body with a Content-Length")
        if len(length) > 12 or int(length) > MAX_BODY:
            return self._refuse(413, "The request is too large")
        body = self.rfile.read(int(length))
        if len(body) < int(length):
            return self.cut()
        path, _, query = self.path.partition("?")
        request = Request(self.command, path, dict(parse_qsl(query)), self.headers, body)
        self.server.answer(self, request)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def _refuse(self, status: int, error: str) -> None:
        self.close_connection = True
        self.send(bytes(Refusal(status, error).reply))

    def send(self, data: bytes) -> None:
        self.connection.sendall(data)

    def cut(self) -> None:
        self.close_connection = True
        _shut(self.connection)

    def reset(self) -> None:
        self.close_connection = True
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    def hang(self) -> None:
        self.close_connection = True
        while self.connection.recv(4096):
            pass

    def client_is_waiting(self) -> bool:
        try:
            return bool(self.connection.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT))
        except OSError as error:
            return isinstance(error, BlockingIOError)

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Listener(ThreadingHTTPServer):
    """Holds its port from the start, and refuses connections until it is opened."""

    request_queue_size = 4096

    def __init__(self, port: int, answer: Callable[[Connection, Request], None]) -> None:
        super().__init__(("127.0.0.1", port), Connection, bind_and_activate=False)
        self.answer = answer
        self.is_open = False
        self._sockets: set[socket.socket] = set()
        try:
            # HTTPServer's own version would look up the host's name.
            socketserver.TCPServer.server_bind(self)
        except (OSError, OverflowError):
            self.server_close()
            raise

    def open(self) -> None:
        self.server_activate()
        self.is_open = True
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def close(self) -> None:
        if self.is_open:
            _shut(self.socket)  # wakes the thread that listens, which would wait out its poll
            self.shutdown()
        self.server_close()
        for live in self._sockets.copy():
            _shut(live)

    def process_request(self, request: Any, client_address: Any) -> None:
        self._sockets.add(request)
        super().process_request(request, client_address)

    def shutdown_request(self, request: Any) -> None:
        # No orderly shutdown first: it would turn a reset into a plain close.
        self._sockets.discard(request)
        request.close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


def _shut(live: socket.socket) -> None:
    with contextlib.suppress(OSError):
        live.shutdown(socket.SHUT_RDWR)
