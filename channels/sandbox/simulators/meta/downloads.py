"""Meta takes no uploads for Instagram and Threads: it downloads each file from an address."""

from collections.abc import Callable
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit


class Downloads:
    """Nothing can be downloaded, and no port is called, until whoever runs the sandbox says how."""

    def __init__(self) -> None:
        self.fetch: Callable[[str], bytes | None] = lambda url: None

    def from_loopback(self, port: int | None = None) -> None:
        """Over HTTP from this machine, and only from `port` if it is given."""
        self.fetch = lambda url: _download(url, port)


def _download(url: str, port: int | None) -> bytes | None:
    try:
        parts = urlsplit(url)
        is_local = parts.scheme == "http" and parts.hostname in ("127.0.0.1", "localhost")
        if not is_local or port not in (None, parts.port):
            return None
        with closing(HTTPConnection("127.0.0.1", parts.port, timeout=10)) as connection:
            connection.request("GET", f"{parts.path}?{parts.query}")
            reply = connection.getresponse()
            return reply.read() if reply.status == 200 else None
    except (OSError, ValueError, HTTPException):
        return None
