"""Text that Slack shows as it was written."""

import html
import re
from typing import Any

from channels.text import links

_LINK = re.compile(r"<(?:[^<>|]*\|)?([^<>]*)>")


def escape(text: str) -> str:
    """This also disarms <!channel> and its like."""
    return html.escape(text, quote=False)


def as_written(text: str) -> str:
    """A message's text, without the brackets that Slack puts round its links."""
    return html.unescape(_LINK.sub(r"\1", text))


def blocks(text: str) -> list[dict[str, Any]]:
    """For the words beside a file, where markup cannot be switched off."""
    pieces, done = [], 0
    for start, link in links(text):
        pieces += [{"type": "text", "text": text[done:start]}, {"type": "link", "url": link}]
        done = start + len(link)
    pieces.append({"type": "text", "text": text[done:]})
    elements = [piece for piece in pieces if piece.get("text") != ""]
    return [
        {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": elements}]}
    ]
