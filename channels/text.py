"""Counting text and finding its links, for the providers that share those rules."""

from collections.abc import Iterator

import regex

_GRAPHEME = regex.compile(r"\X")
_FLAG = regex.compile("[\U0001f1e6-\U0001f1ff]{2}")
_URL = regex.compile(
    r"(?<![A-Za-z0-9@$#])https?://(?:(?!\(https?://)[^\s<>\"])++", regex.IGNORECASE
)
_TRAILING = ".,;:!?'*]’”»…。、！？）」"


def graphemes(text: str) -> int:
    if text.isascii():
        return len(text) - text.count("\r\n")
    # Flags first: \X would count back through the whole run of them at each one.
    return len(_GRAPHEME.findall(_FLAG.sub("x", text)))


def utf16_length(text: str) -> int:
    """No network counts a text as longer than this, unless it counts bytes."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def trim_link(link: str) -> str:
    """Without the punctuation of the sentence around it."""
    depth = 0
    if ")" in link:
        for index, character in enumerate(link):
            depth += (character == "(") - (character == ")")
            if depth < 0:
                link = link[:index]
                break
    return link.rstrip(_TRAILING)


def links(text: str) -> Iterator[tuple[int, str]]:
    """Each URL that has a scheme, with where it starts."""
    for match in _URL.finditer(text):
        link = trim_link(match[0])
        if link.partition("://")[2]:
            yield match.start(), link


def printable(text: str, limit: int) -> str:
    """A network's words as one short line that any database and terminal can take."""
    line = "".join(c if c.isprintable() else " " for c in text[: limit + 1])
    return line if len(line) <= limit else f"{line[: limit - 1]}…"
