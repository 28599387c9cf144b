"""One message to a list's address. The list server fans it out, and nothing can be read back."""

from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from channels.errors import FieldRefused
from channels.failures import Unknown
from channels.http.guard import is_sandbox_mail
from channels.mail.client import Relay, smtp_url
from channels.mail.message import message_bytes, message_id
from channels.providers.emails import EMAIL, REPORTS, EmailProvider
from channels.providers.reports import Reports
from channels.providers.types import Login, Post, Profile, Recovery, Send, Setting, Step


class _ByMessageId(Reports):
    def post_id(self, data: Any) -> Any:
        return data[self.id_member].strip().strip("<>")


class Smtp(EmailProvider):
    network = "smtp"
    title = "Email (SMTP)"
    asks_for = (
        Setting("server", "Mail server", "Such as mail.example.org:587, or :465."),
        Setting("username", "Username", "If the server asks for a login.", required=False),
        Setting("password", "Password", secret=True, required=False),
        Setting("from_address", "Sender's address", "It must be allowed to post to the list."),
        Setting("from_name", "Sender's name", required=False),
        Setting("list_address", "List's address", "The one address that each email goes to."),
        REPORTS,
    )
    defaults = replace(EMAIL, language=True)
    recovery = Recovery.NOTHING
    finds_out = "It cannot. A person looks for the Message-ID in the list's archive."
    met = "Mailpit"
    reports = _ByMessageId()

    @classmethod
    def server_url(cls, typed: str) -> str:
        return smtp_url(typed)

    @classmethod
    def login_check(cls, login: Login) -> None:
        super().login_check(login)
        for name in ("from_address", "list_address"):
            try:
                validate_email(address := login.settings[name])
                address.encode("ascii")
            except (ValidationError, UnicodeError):
                problem = "Give one address in ASCII, with no name, such as news@example.org."
                raise FieldRefused(name, problem) from None
        if len(login.settings.get("from_name", "")) > 100:
            raise FieldRefused("from_name", "The name may have 100 characters at most.")
        if bool(login.settings.get("username")) != bool(login.secrets.get("password")):
            missing = "password" if login.settings.get("username") else "username"
            raise FieldRefused(missing, f"A login needs its {missing} too.")

    @property
    def is_sandbox(self) -> bool:
        parts = urlsplit(self.login.server)
        return is_sandbox_mail(parts.hostname or "", parts.port or 0)

    @property
    def _relay(self) -> Relay:
        given = self.login.settings
        domain = given["from_address"].rpartition("@")[2]
        password = self.login.secrets.get("password", "")
        return Relay(self.login.server, domain, given.get("username", ""), password)

    def connect(self) -> Profile:
        self._relay.check(settings.ONCEWARD_REQUEST_SECONDS)
        address = self.login.settings["list_address"]
        return Profile(address, f"mailto:{address.lower()}", address, "")

    def next_step(self, send: Send) -> Step:
        return Step("send", partial(self._send, send), publishes=True, uploads=bool(send.files))

    def _send(self, send: Send) -> Post:
        given = self.login.settings
        sender, recipient = given["from_address"], given["list_address"]
        message = message_bytes(send, sender, given.get("from_name", ""), recipient)
        seconds = max(map(self.upload_seconds, send.pictures), default=0)
        ours = message_id(send, sender)
        try:
            self._relay.send(
                sender, recipient, message, seconds or settings.ONCEWARD_REQUEST_SECONDS
            )
        except Unknown as doubt:
            raise Unknown(f"{doubt} Look for Message-ID <{ours}>.") from None
        return Post(ours)
