"""A mail relay with one list for each account, speaking as much of RFC 5321 as a client needs."""

import base64
import contextlib
import re
import socket
import socketserver
import sys
import threading
from collections.abc import Iterator
from email import message_from_bytes, policy
from typing import TYPE_CHECKING, Any

from channels.sandbox.dialect import Dialect
from channels.sandbox.faults import Fault
from channels.sandbox.network import Network
from channels.sandbox.records import Account, Picture

if TYPE_CHECKING:
    from channels.sandbox.sandbox import Sandbox

PORT_OFFSET = 25  # above the sandbox's own port, where Onceward allows it
MAX_BYTES = 25_000_000
_LOST = (Fault.LOSE_REPLY, Fault.ERROR_AFTER, Fault.GARBLE, Fault.HANG_AFTER)


def list_address(account: Account) -> str:
    return f"list-{account.id}@lists.test"


class Session(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True
    server: "Listener"
    account: Account | None = None
    stage = ""

    def handle(self) -> None:
        self.say("220 sandbox ESMTP")
        while line := self.rfile.readline(4096).decode(errors="replace"):
            verb, _, rest = line.strip().partition(" ")
            if verb.upper() == "QUIT":
                return self.say("221 2.0.0 Bye")
            if not (reply := self.command(verb.upper(), rest)):
                return
            self.say(reply)

    def say(self, reply: str) -> None:
        self.wfile.write(f"{reply}\r\n".encode())

    def command(self, verb: str, rest: str) -> str | None:
        """The reply, or None to hang up."""
        if verb == "EHLO":
            return f"250-sandbox\r\n250-SIZE {MAX_BYTES}\r\n250 AUTH PLAIN"
        if verb == "AUTH":
            return self.log_in(rest.partition(" ")[2])
        if not self.account:
            return "530 5.7.0 Authentication required"
        if (self.stage, verb) not in (("", "MAIL"), ("MAIL", "RCPT"), ("RCPT", "DATA")):
            return "503 5.5.1 Bad sequence of commands"
        if verb == "RCPT" and rest.lower() != f"to:<{list_address(self.account)}>":
            return "550 5.1.1 No such list"
        self.stage = verb if verb != "DATA" else ""
        return self.data(self.account) if verb == "DATA" else "250 2.1.0 Ok"

    def log_in(self, answer: str) -> str | None:
        net = self.server.net
        try:
            _, name, password = base64.b64decode(answer).decode().split("\0")
        except ValueError:
            return "501 5.5.2 Cannot decode the response"
        account = net.accounts.get(name)
        if net.begin_call("login", name if account else None, "AUTH")[1]:
            return "454 4.7.0 Temporary authentication failure"
        if not account or account.dialect != api.name or password not in account.tokens:
            return "535 5.7.8 Authentication credentials invalid"
        self.account = account
        return "235 2.7.0 Authentication successful"

    def data(self, account: Account) -> str | None:
        self.say("354 End data with <CR><LF>.<CR><LF>")
        lines, size = [], 0
        while (line := self.rfile.readline(4096)) != b".\r\n":
            if not line or (size := size + len(line)) > MAX_BYTES:
                return None
            lines.append(line.removeprefix(b"."))
        net = self.server.net
        call, fault, options = net.begin_call("publish", account.name, "DATA")

        def work() -> str:
            reply = _accept(net, account, lines, fault is Fault.PHANTOM)
            if net.on_call:
                net.on_call(call, "after")
            return reply

        if net.on_call:
            net.on_call(call, "before")
        if fault in (Fault.SLOW, Fault.LATE):
            if fault is Fault.LATE:
                self.connection.shutdown(socket.SHUT_RDWR)
            if net.stopped.wait(options.get("seconds", 1)):
                return None
        reply = self.spoil(fault, options, work)
        if reply is None or net.stopped.wait(net.latency):
            return None
        if fault is Fault.DRIP:
            for character in reply:
                self.wfile.write(character.encode())
                net.stopped.wait(options.get("interval", 0.2))
            self.say("")
            return None
        call.status = int(reply[:3]) if reply[:3].isdecimal() else None
        return reply

    def spoil(self, fault: Fault | None, options: dict[str, Any], work: Any) -> str | None:
        if fault in _LOST:
            work()
        match fault:
            case None | Fault.SLOW | Fault.LATE | Fault.DRIP | Fault.PHANTOM:
                return work()
            case Fault.RATE_LIMIT:
                return "450 4.7.1 Sending quota exceeded, try again later"
            case Fault.REJECT:
                return "554 5.7.1 This content is not allowed here"
            case Fault.ERROR_BEFORE if isinstance(options.get("body"), str):
                return f"{options.get('status', 451)} {options['body']}"
            # In SMTP an error code is a clear refusal, so a gateway's failure is just noise.
            case Fault.GARBLE | Fault.ERROR_AFTER | Fault.ERROR_BEFORE:
                return "Bad gateway"
            case Fault.HANG_AFTER | Fault.HANG_BEFORE:
                self.rfile.read()
        return None


def _accept(net: Network, account: Account, lines: list[bytes], phantom: bool) -> str:
    if any(len(line) > 1000 or not re.fullmatch(rb"[^\r\n\x80-\xff]*\r\n", line) for line in lines):
        return "554 5.6.0 A line is too long, is not 7-bit, or does not end in CRLF"
    raw = b"".join(lines)
    message: Any = message_from_bytes(raw, policy=policy.default)
    if not (message["From"] and message["Date"] and (body := message.get_body(["plain"]))):
        return "554 5.6.0 The message needs From, Date and a text"
    text = body.get_content().replace("\r\n", "\n").removesuffix("\n")
    with net.lock:
        # A relay takes the same Message-ID twice, and so mails it twice.
        id = str(message["Message-ID"] or "").strip().strip("<>")
        post = net.new_post(account, text, id="" if id in net.live else id)
        post.extra = {"subject": str(message["Subject"] or "")}
        if html := message.get_body(["html"]):
            post.extra["html"] = html.get_content()
        for part in message.walk():
            if part.get_content_maintype() == "image":
                name = str(net.next_number(net.now()))
                picture = Picture(name, account.name, part.get_content(), part.get_content_type())
                post.pictures.append(picture)
        if not phantom:
            for picture in post.pictures:
                net.save(picture)
            net.save(post)
    return f"250 2.0.0 Ok: queued as {post.number}"


class Listener(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    block_on_close = False
    request_queue_size = 1024
    net: "Sandbox"

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


class Relay:
    """It listens only once it has an account."""

    sandbox: "Sandbox | None" = None
    listener: Listener | None = None
    port = 0

    def open(self, net: Network) -> None:
        self.port = self.port or net.port + PORT_OFFSET
        if self.sandbox and not self.listener:
            try:
                self.listener = Listener(("127.0.0.1", self.port), Session)
            except (OSError, OverflowError):
                self.listener = Listener(("127.0.0.1", 0), Session)
            self.listener.net, self.port = self.sandbox, self.listener.server_address[1]
            threading.Thread(target=self.listener.serve_forever, args=[0.02], daemon=True).start()

    def close(self) -> None:
        if self.listener:
            self.listener.shutdown()
            self.listener.server_close()
        self.sandbox = self.listener = None


class Smtp(Dialect):
    name, title, credential = "smtp", "Email (SMTP)", "password"

    def settings(self, net: Network, account: Account) -> dict[str, str]:
        (relay := net.state(Relay)).open(net)
        return {
            "server": f"smtp://127.0.0.1:{relay.port}",
            "username": account.name,
            "password": account.secret,
            "from_address": "desk@sandbox.test",
            "list_address": list_address(account),
        }

    @contextlib.contextmanager
    def serving(self, sandbox: "Sandbox") -> Iterator[None]:
        with contextlib.closing(relay := sandbox.state(Relay)):
            relay.sandbox = sandbox
            if any(account.dialect == self.name for account in sandbox.accounts.values()):
                relay.open(sandbox)
            yield


api = Smtp()
