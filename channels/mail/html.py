"""An email's HTML, for every email provider and for the preview. All of its text is escaped."""

import re
from collections.abc import Sequence

from django.utils.html import escape
from django.utils.text import normalize_newlines

from channels.content import Content, Entry
from channels.text import links

_WIDTH = 560


def subject_line(content: Content) -> str:
    return " ".join("".join(c if c >= " " else " " for c in content.title).split())


def email_html(content: Content, sources: Sequence[str]) -> str:
    """`sources` are the pictures' addresses. With no style attribute, it can be shown under the
    desk's content security policy, and takes on a newsletter's own template."""
    pictures = [
        f'<p><img src="{_address(source)}" alt="{escape(picture.alt)}" '
        f'width="{min(picture.width, _WIDTH)}"></p>'
        for picture, source in zip(content.pictures, sources, strict=True)
    ]
    blocks = [*_paragraphs(content.introduction), *pictures, *map(_entry, content.entries)]
    return "\n".join(['<div class="email">', *blocks, "</div>"])


def _entry(entry: Entry) -> str:
    title = _link(entry.url, entry.title) if entry.url else escape(entry.title)
    heading = f'<h2 dir="auto">{title}</h2>'
    return "\n".join([heading, *_paragraphs(entry.summary)])


def _paragraphs(text: str) -> list[str]:
    blocks = re.split(r"\n\s*\n", normalize_newlines(text))
    linked = (_linked(block).replace("\n", "<br>") for block in blocks if block.strip())
    return [f'<p dir="auto">{block}</p>' for block in linked]


def _linked(text: str) -> str:
    pieces, position = [], 0
    for start, link in links(text):
        pieces += [escape(text[position:start]), _link(link, link)]
        position = start + len(link)
    return "".join([*pieces, escape(text[position:])])


def _link(url: str, words: str) -> str:
    if not url.lower().startswith(("https://", "http://")):
        return escape(words)
    return f'<a href="{_address(url)}">{escape(words)}</a>'


def _address(url: str) -> str:
    # A newsletter's template language would read the braces.
    return escape(url.replace("{", "%7B").replace("}", "%7D"))
