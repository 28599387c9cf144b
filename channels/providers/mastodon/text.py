"""Text as Mastodon counts it, and as it comes back rewritten."""

import html
import unicodedata
from collections.abc import Iterator

import regex

from channels.addresses_in_text import NOT_IN_HOST, addresses
from channels.text import graphemes

_REMOTE_MENTION = regex.compile(
    r"(?<![=/\w])(@[A-Za-z0-9_]++(?:[.-]++[A-Za-z0-9_]++)*+)@(\w++(?:[.-]++\w++)*+)(?![@＠]|://)"
)
_MAX_DOMAIN = 253
_MAX_URL = 4096

# Mastodon is strict about where a link ends, and counts in full whatever it leaves out of one.
_SCHEME = r"(?<![a-z0-9@＠$#＃])(?:https?|dat|dweb|ipfs|ipns|ssb|gopher|gemini)://"
_ADDRESS = regex.compile(
    rf"(?P<scheme>{_SCHEME})?(?P<host>(?:(?!{_SCHEME})[^{NOT_IN_HOST}])++)", regex.IGNORECASE
)
_STEP = r"[^\s<>()?]"
_LATIN = r"[[!-~\p{Latin}\p{Cyrillic}\p{Pd}]--[\"<>()?\\^`{}]]"
_PATH_END = rf"""[^\s()?!*"'「」<>;:=,.$%\[\]~&|@]|\((?:{_LATIN}|\({_LATIN}++\))++\)"""
_PATH = rf"/(?:(?:{_STEP}|\((?:{_STEP}|\({_STEP}++\))++\))*(?:{_PATH_END}))?"
_QUERY = r"""\?[^\x00-\x20"<>\\`{}\x7f-\x9f]*[a-zA-Z0-9_&=#/\xa0-\U0010ffff-]"""
_TWITTER_LINK = r"(?<=(?i:https?://t\.co))/[a-zA-Z0-9]+"  # it ends there
_AFTER_HOST = regex.compile(
    rf"{_TWITTER_LINK}|(?::[0-9]+)?(?:{_PATH})?(?:{_QUERY})?", regex.VERSION1
)


def status_length(text: str, content_warning: str, url_length: int) -> int:
    text, counted, position = _stripped(text), [], 0
    for start, end in _links(text) if "://" in text else ():
        # With a scheme after it, because a mention that runs into a link is not a mention.
        before = _local_mentions(f"{text[position:start]}https://").removesuffix("https://")
        counted += [before, "x" * url_length]
        position = end
    counted.append(_local_mentions(text[position:]))
    return graphemes(_stripped(content_warning) + "".join(counted))


def _stripped(text: str) -> str:
    return text.strip(" \t\n\v\f\r")  # Mastodon keeps, and counts, any other kind of space


def _links(text: str) -> Iterator[tuple[int, int]]:
    """An address with no scheme counts as written, and so does a link inside its path."""
    for address, end in addresses(text, _ADDRESS, _AFTER_HOST):
        if address["scheme"] and end - address.start() <= _MAX_URL:
            yield address.start(), end


def _local_mentions(text: str) -> str:
    if "@" not in text:
        return text
    return _REMOTE_MENTION.sub(lambda m: m[1] if len(m[2]) <= _MAX_DOMAIN else m[0], text)


def visible(markup: str) -> str:
    return html.unescape(regex.sub(r"<[^<>]*>", "", markup))


def squeezed(text: str) -> str:
    """What is left of a text once a server has laid it out."""
    # Unicode's stream-safe form: normalizing an unbroken run of marks takes quadratic time.
    text = regex.sub(r"\p{M}{30}", "\\g<0>\u034f", text)
    return "".join(unicodedata.normalize("NFC", text).split())


def displayed(text: str) -> str:
    """What a reader sees of a text, for comparing it with a status's HTML."""
    return squeezed(_local_mentions(text))


def is_another(ours: str, theirs: str) -> bool:
    """A server may drop and decorate, but adds neither numbers nor prose."""
    numbers, its_words = _words(theirs)
    ours = ours.casefold()
    foreign = sum(word not in ours for word in its_words)
    return any(number not in ours for number in numbers) or foreign > max(3, len(its_words) / 2)


def resembles(ours: str, theirs: str) -> bool:
    """Whether Markdown, emoticons or shortened links could have turned one text into the other."""
    a, b = _words(ours), _words(theirs)
    return a == b or (a[0] == b[0] and len(a[1] & b[1]) >= 0.6 * max(len(a[1]), len(b[1])))


def _words(text: str) -> tuple[list[str], set[str]]:
    text = regex.sub(r"https?://\S+", " ", _local_mentions(text).casefold())
    # No server rewrites a number, so texts that differ in one are different texts.
    return regex.findall(r"\d{2,}|(?<![<:])\d", text), set(regex.findall(r"\p{L}{2,}", text))
