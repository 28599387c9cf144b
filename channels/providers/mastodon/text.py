"""Text as Mastodon counts it, and as it comes back rewritten."""

import html
import unicodedata

import regex

from channels.text import graphemes, links

_REMOTE_MENTION = regex.compile(r"(?<![=/\w])(@\w+(?:[\w.-]+\w)?)@[\w.-]+\w")
_DOTTED_HOST = regex.compile(r"https?://(?:[\w-]+\.)+\p{L}[\w-]+(?:[:/?#]|$)", regex.IGNORECASE)
_MAX_URL = 4096


def status_length(text: str, content_warning: str, url_length: int) -> int:
    text, counted, position = text.strip(), [], 0
    for start, link in links(text):
        if len(link) <= _MAX_URL and _DOTTED_HOST.match(link):
            counted += [_local_mentions(text[position:start]), "x" * url_length]
            position = start + len(link)
    counted.append(_local_mentions(text[position:]))
    return graphemes(content_warning.strip() + "".join(counted))


def _local_mentions(text: str) -> str:
    return _REMOTE_MENTION.sub(r"\1", text) if "@" in text else text


def visible(markup: str) -> str:
    return html.unescape(regex.sub(r"<[^>]*>", "", markup))


def squeezed(text: str) -> str:
    """What is left of a text once a server has laid it out."""
    return "".join(unicodedata.normalize("NFC", text).split())


def displayed(text: str) -> str:
    """What a reader sees of a text, for comparing it with a status's HTML."""
    return squeezed(_local_mentions(text))


def resembles(ours: str, theirs: str) -> bool:
    """Whether Markdown, emoticons or shortened links could have turned one text into the other."""
    a, b = _words(ours), _words(theirs)
    return a == b or (a[0] == b[0] and len(a[1] & b[1]) >= 0.6 * max(len(a[1]), len(b[1])))


def _words(text: str) -> tuple[list[str], set[str]]:
    text = regex.sub(r"https?://\S+", " ", _local_mentions(text).casefold())
    # No server rewrites a number, so texts that differ in one are different texts.
    return regex.findall(r"\d{2,}|(?<![<:])\d", text), set(regex.findall(r"\p{L}{2,}", text))
