"""What `parts/post.html` needs to draw a post in its network's look."""

from contextlib import suppress
from urllib.parse import urlsplit

import regex
from django import template
from django.utils.html import escape, format_html
from django.utils.safestring import mark_safe

from channels.content import Content
from channels.models import Account
from channels.text import links

register = template.Library()

_MENTION_OR_TAG = regex.compile(r"(?<![^\s(])(?:@\w++(?:[.@-]\w++)*+|#(?=\d*+[^\W\d])\w++)")


@register.filter
def highlighted(text: str) -> str:
    """Every character as it is, with links, mentions and tags marked."""
    spans = [(start, start + len(link)) for start, link in links(text)]
    spans += [match.span() for match in _MENTION_OR_TAG.finditer(text)]
    pieces, position = [], 0
    for start, end in sorted(spans):
        if start >= position:
            pieces.append(escape(text[position:start]))
            pieces.append(format_html('<span class="post-link">{}</span>', text[start:end]))
            position = end
    return mark_safe("".join([*pieces, escape(text[position:])]))


@register.filter
def initial(account: Account) -> str:
    return next((c for c in account.label or account.network if c.isalnum()), "").upper()


@register.filter
def fetched_card_site(content: Content, account: Account) -> str:
    """The site that the network will make a card from by itself, if any."""
    rules = account.rules()
    if rules and rules.abilities.card == "fetched" and not (content.pictures or content.video):
        with suppress(StopIteration, ValueError):
            return urlsplit(next(links(content.parts[0]))[1]).hostname or ""
    return ""
