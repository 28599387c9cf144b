"""The message that goes over SMTP. The same send gives the same bytes."""

from email import policy
from email.header import Header
from email.message import EmailMessage
from email.utils import format_datetime, formataddr
from functools import cache
from pathlib import Path
from typing import Any

from django.conf import settings
from django.utils.html import escape

from channels.mail.html import email_html, subject_line
from channels.providers.types import Send

# Seven bits pass every relay. Headers that are encoded here are not parsed and folded again.
_POLICY = policy.SMTP.clone(cte_type="7bit", refold_source="none")


def message_id(send: Send, sender: str) -> str:
    """Without its angle brackets."""
    return f"{send.key}@{sender.rpartition('@')[2].lower()}"


@cache
def _style() -> str:
    sheet = (Path(settings.STATICFILES_DIRS[0]) / "onceward/email.css").read_text()
    return sheet.partition("*/")[2]


def _encoded(subject: str) -> str:
    # Text that looks like an encoded word is itself encoded, or a reader would decode it.
    plain = subject.isascii() and subject.isprintable() and "=?" not in subject
    return subject if plain else Header(subject, "utf-8", header_name="Subject").encode()


def message_bytes(send: Send, sender: str, sender_name: str, recipient: str) -> bytes:
    content, subject = send.content, subject_line(send.content)
    ours = message_id(send, sender)
    message = EmailMessage(_POLICY)
    message.set_raw("From", formataddr((sender_name, sender)))
    message.set_raw("To", recipient)
    message.set_raw("Subject", _encoded(subject))
    message.set_raw("Date", format_datetime(send.since))
    message.set_raw("Message-ID", f"<{ours}>")
    if content.language:
        message.set_raw("Content-Language", content.language)

    ids = [f"{number}.{ours}" for number, _ in enumerate(content.pictures, 1)]
    language = f' lang="{escape(content.language)}"' if content.language else ""
    page = (
        f'<!DOCTYPE html>\n<html{language}><head><meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width">\n'
        f"<title>{escape(subject)}</title>\n<style>{_style()}</style></head>\n"
        f"<body>{email_html(content, [f'cid:{id}' for id in ids])}</body></html>"
    )
    message.set_content(send.text, cte="quoted-printable")
    message.add_alternative(page, subtype="html", cte="quoted-printable")
    html: Any = list(message.iter_parts())[-1]
    for number, (picture, id) in enumerate(zip(content.pictures, ids, strict=True), 1):
        kind = picture.mime.partition("/")[2]
        name = f"picture-{number}.{kind}"
        data = b"".join(picture.chunks())
        html.add_related(data, "image", kind, filename=name, disposition="inline")
        list(html.iter_parts())[-1].set_raw("Content-ID", f"<{id}>")
    # Neither quoted-printable nor base64 can hold "=_".
    for depth, part in enumerate(part for part in message.walk() if part.is_multipart()):
        part.set_boundary(f"=_{depth}_{send.key.hex}")
    return message.as_bytes()
