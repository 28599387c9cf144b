"""smtplib, stage by stage, on the HTTP client's sockets: its guard, its TLS and its deadlines."""

import base64
import math
import re
import smtplib
import socket
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from channels.errors import FieldRefused
from channels.failures import (
    Credential,
    NotSent,
    OperatorFault,
    RateLimit,
    Rejected,
    Unknown,
    long_rest,
)
from channels.http import guard
from channels.http.client import connection_failure
from channels.http.deadlines import current_limits, ticks
from channels.http.transport import Call, current_call, guarded_connect, tls_context

_PORTS = {"smtp": 587, "smtps": 465, "smtp+plain": 25}
_QUOTA = re.compile(r"\brate\b|ratelimit|quota|too many|throttl|limit exceeded", re.IGNORECASE)


def smtp_url(typed: str) -> str:
    """A mail server's address as it is stored, from what a person typed."""
    url = typed.strip().rstrip("/").lower()
    if "://" not in url:
        url = f"{'smtps' if url.endswith(':465') else 'smtp'}://{url}"
    try:
        parts = urlsplit(url)
        host, port = parts.hostname, parts.port or _PORTS[parts.scheme]
        valid = parts.scheme in _PORTS and url.isprintable() and " " not in url
    except (ValueError, KeyError):
        valid = False
    if not valid or not host or len(url) > 500:
        raise FieldRefused("server", "This is not a mail server such as mail.example.org:587.")
    if "@" in parts.netloc or parts.path or parts.query or parts.fragment:
        raise FieldRefused("server", "Give the server's name and port alone.")
    if parts.scheme == "smtp+plain" and not guard.is_listed(host, port):
        raise FieldRefused(
            "server", f"Plain SMTP is only for hosts in ONCEWARD_PRIVATE_HOSTS, and {host} is not."
        )
    scheme = "smtps" if (parts.scheme, port) == ("smtp", 465) else parts.scheme
    return f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}"


class _Connection(smtplib.SMTP):
    def __init__(self, host: str, name: str, tls: bool) -> None:
        super().__init__(local_hostname=name)
        self.tls = tls
        self._host = host  # what STARTTLS checks the certificate against

    def _get_socket(self, host: str, port: int, timeout: float) -> socket.socket:
        sock = guarded_connect(host, port)
        return tls_context().wrap_socket(sock, server_hostname=host) if self.tls else sock


@dataclass(frozen=True)
class Relay:
    url: str
    name: str  # ours, for the greeting
    username: str
    password: str = field(repr=False)

    def check(self, seconds: float) -> None:
        with self._session(seconds):
            pass

    def send(self, sender: str, recipient: str, message: bytes, seconds: float) -> None:
        """Raises Unknown only if some of the message left and no clear answer came."""
        with self._session(seconds) as smtp:
            size = [f"SIZE={len(message)}"] if smtp.has_extn("size") else []
            code, words = smtp.mail(sender, size)
            if code >= 500 and code not in (530, 534, 535, 552):
                raise OperatorFault(f"The mail server refuses the sender: {_said(code, words)}")
            _expect((code, words), 250)
            _expect(smtp.rcpt(recipient), 250, 251)
            _expect(smtp.docmd("DATA"), 354)
            # The socket checks the send-by time at its first write, and none has counted so far.
            call = current_call.get()
            call.written, call.send_by = False, current_limits.get().send_by
            try:
                smtp.send(re.sub(rb"(?m)^\.", b"..", message) + b".\r\n")
                code, words = smtp.getreply()
            except OSError as error:
                raise connection_failure(error, self._place, call.written) from None
            if not (code == 250 or 400 <= code < 600):
                raise Unknown("The mail server's answer could not be understood.")
            _expect((code, words), 250)

    @property
    def _place(self) -> str:
        return urlsplit(self.url).netloc

    @contextmanager
    def _session(self, seconds: float) -> Iterator[smtplib.SMTP]:
        parts = urlsplit(self.url)
        host, port = parts.hostname or "", parts.port or 0
        call = Call(min(ticks() + seconds, current_limits.get().until), math.inf, False)
        token = current_call.set(call)
        try:
            with closing(_Connection(host, self.name, parts.scheme == "smtps")) as smtp:
                _greeted(smtp.connect(host, port))
                _greeted(smtp.ehlo())
                if parts.scheme == "smtp" and smtp.has_extn("starttls"):
                    if smtp.sock:
                        smtp.sock.settimeout(call.remaining())
                    smtp.starttls(context=tls_context())
                    _greeted(smtp.ehlo())
                elif parts.scheme != "smtps" and not guard.is_listed(host, port):
                    raise OperatorFault(f"{self._place} offers no STARTTLS, so nothing was sent.")
                if self.username:
                    self._log_in(smtp)
                yield smtp
                with suppress(OSError):  # the outcome is known, so its answer is not awaited
                    smtp.putcmd("QUIT")
        except ssl.SSLCertVerificationError:
            raise OperatorFault(f"The certificate of {self._place} is not valid.") from None
        except (OSError, ValueError) as error:
            raise connection_failure(error, self._place, written=False) from None
        finally:
            current_call.reset(token)

    def _log_in(self, smtp: smtplib.SMTP) -> None:
        """One try, where smtplib would make one for each method, and take only ASCII."""
        offered = smtp.esmtp_features.get("auth", "").upper().split()
        if "PLAIN" in offered:
            code, _ = smtp.docmd("AUTH PLAIN", _base64(f"\0{self.username}\0{self.password}"))
        elif "LOGIN" in offered:
            code, _ = smtp.docmd("AUTH LOGIN")
            for answer in (self.username, self.password):
                if code == 334:
                    code, _ = smtp.docmd(_base64(answer))
        else:
            raise OperatorFault(f"{self._place} offers no login by password.")
        # Its words are left out: they may repeat the login, encoded.
        if code >= 500:
            raise Credential(f"The mail server does not accept the username and password ({code}).")
        if code != 235:
            raise NotSent(f"The mail server cannot check the login now ({code}).")


def _base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def _said(code: int, words: bytes) -> str:
    return f"{code} {words.decode(errors='replace')}"


def _greeted(reply: tuple[int, bytes]) -> None:
    if reply[0] >= 500:
        raise OperatorFault(f"The mail server refuses this machine: {_said(*reply)}")
    _expect(reply, 220, 250)


def _expect(reply: tuple[int, bytes], *good: int) -> None:
    code, said = reply[0], _said(*reply)
    if code in good:
        return
    if code in (530, 534, 535):
        raise Credential(f"The mail server asks for a login that it accepts: {said}")
    if code >= 500:
        raise Rejected(f"The mail server refused it: {said}")
    if code >= 400 and _QUOTA.search(said):
        raise RateLimit(f"The mail server asks this account to slow down: {said}", long_rest())
    raise NotSent(f"The mail server cannot take it now: {said}")
