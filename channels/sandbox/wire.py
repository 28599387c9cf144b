"""Requests, replies and routes, as the dialects see them."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.message import Message
from email.parser import BytesParser
from functools import cached_property
from http.client import responses
from typing import Any, TypeVar
from urllib.parse import parse_qsl, unquote

from .network import Network
from .records import Account

HTML = "text/html; charset=utf-8"


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)

    def __bytes__(self) -> bytes:
        headers = {"Content-Length": str(len(self.body))} | self.headers
        lines = [f"HTTP/1.1 {self.status} {responses.get(self.status, 'Unknown')}"]
        lines += [f"{name}: {value}" for name, value in headers.items()]
        return "\r\n".join([*lines, "", ""]).encode() + self.body


def as_json(data: Any, status: int = 200, headers: dict[str, str] | None = None) -> Reply:
    content_type = {"Content-Type": "application/json; charset=utf-8"}
    return Reply(status, json.dumps(data).encode(), content_type | (headers or {}))


def iso(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


class Refusal(Exception):
    """Ends a call with a JSON error. A dict is the whole body, in the network's own form."""

    def __init__(
        self, status: int, error: str | dict[str, Any], message: str | None = None
    ) -> None:
        super().__init__(error)
        body = error if isinstance(error, dict) else {"error": error}
        self.reply = as_json(body | ({"message": message} if message else {}), status)


class Unreadable(Exception):
    """The body is not what its Content-Type says."""


@dataclass
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: Message
    body: bytes
    # Whom the call is about. It proves nothing: each dialect checks the credentials.
    account: Account | None = None
    phantom: bool = False

    @property
    def token(self) -> str:
        scheme, _, token = self.headers.get("Authorization", "").partition(" ")
        return token if scheme.lower() == "bearer" else ""

    @cached_property
    def data(self) -> dict[str, Any]:
        """The fields of a JSON, form or multipart body. A file is a (bytes, type) pair."""
        try:
            match self.headers.get_content_type():
                case "application/json":
                    data = json.loads(self.body or "{}")
                    if not isinstance(data, dict):
                        raise ValueError("expected an object")
                    # JSON can spell half a surrogate pair, which is no text.
                    json.dumps(data, ensure_ascii=False).encode()
                    return data
                case "application/x-www-form-urlencoded":
                    return _fields(parse_qsl(self.body.decode(), keep_blank_values=True))
                case "multipart/form-data":
                    return _fields(self._parts())
        except ValueError as error:
            raise Unreadable(f"The request's body cannot be read: {error}") from error
        return {}

    def _parts(self) -> list[tuple[str, Any]]:
        # Split by hand: a mail parser goes line by line, which takes seconds over a video.
        boundary = f"\r\n--{self.headers.get_boundary()}".encode()
        parts = []
        for chunk in (b"\r\n" + self.body).split(boundary)[1:-1]:
            head, _, data = chunk.partition(b"\r\n\r\n")
            part = BytesParser().parsebytes(head.lstrip())
            if isinstance(name := part.get_param("name", header="Content-Disposition"), str):
                is_file = part.get_filename() is not None
                parts.append((name, (data, part.get_content_type()) if is_file else data.decode()))
        return parts


def _fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    lists: dict[str, Any] = {}
    for name, value in pairs:
        if name.endswith("[]"):
            lists.setdefault(name[:-2], []).append(value)
    return {name: value for name, value in pairs if not name.endswith("[]")} | lists


View = TypeVar("View", bound=Callable[..., Any])


@dataclass
class Route:
    method: str
    pattern: re.Pattern[str]
    kind: str
    view: Callable[..., Any]


class Routes:
    def __init__(self, prefix: str = "") -> None:
        self.prefix = prefix
        self._routes: list[Route] = []

    def route(self, method: str, path: str, kind: str = "") -> Callable[[View], View]:
        """A `*` in the path is an argument of the view, which returns a Reply or JSON data."""

        def register(view: View) -> View:
            pattern = re.compile(re.escape(self.prefix + path).replace(r"\*", "([^/]+)"))
            self._routes.append(Route(method, pattern, kind, view))
            return view

        return register

    def find(self, request: Request) -> tuple[Route, list[str]] | None:
        for route in self._routes:
            if route.method == request.method and (match := route.pattern.fullmatch(request.path)):
                return route, [unquote(argument) for argument in match.groups()]
        return None

    def unreadable(self, reason: str) -> Reply:
        return Refusal(400, reason).reply

    def run(self, net: Network, request: Request, route: Route, arguments: list[str]) -> Reply:
        try:
            with net.lock:
                result = route.view(net, request, *arguments)
        except Refusal as refusal:
            return refusal.reply
        except Unreadable as error:
            return self.unreadable(str(error))
        return result if isinstance(result, Reply) else as_json(result)
