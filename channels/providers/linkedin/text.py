"""LinkedIn's "little text". A reserved character that is not escaped cuts a post short there."""

import unicodedata
from typing import Any

import regex

from channels.text import links, utf16_length

MENTION = regex.compile(
    r"@\[(?P<name>[^\[\]\n]{1,200})\]\((?P<urn>urn:li:(?P<kind>person|organization):[\w-]+)\)"
)
_RESERVED = regex.compile(r"[\\|{}@\[\]()<>#*_~]")
_TAG = r"(?<![\w&/#])#(?=\p{N}*+\p{L})"
_TOKEN = regex.compile(rf"{MENTION.pattern}|(?P<tag>{_TAG})|{_RESERVED.pattern}")
_STORED = regex.compile(
    r"\\(?P<plain>.)|\{hashtag\|\\?[#＃]\|(?P<tag>[^{}]*+)\}"
    r"|@\[(?P<name>(?:\\.|[^\]\\]){1,400}+)\]\(urn:li:[^()]*+\)"
)


def commentary(text: str) -> str:
    """Everything is escaped but a mention and the sign that starts a hashtag."""
    in_link = {at for start, link in links(text) for at in range(start, start + len(link))}

    def written(match: regex.Match[str]) -> str:
        if match["name"]:
            return f"@[{_escaped(match['name'])}]({match['urn']})"
        return "#" if match["tag"] and match.start() not in in_link else _escaped(match[0])

    return _TOKEN.sub(written, text)


def _escaped(text: str) -> str:
    return _RESERVED.sub(r"\\\g<0>", text)


def message(text: str) -> dict[str, Any]:
    """A comment is plain text, with its mentions beside it."""
    attributes = [
        {
            "start": utf16_length(displayed(text[: match.start()])),
            "length": utf16_length(match["name"]),
            "value": {match["kind"]: {match["kind"]: match["urn"]}},
        }
        for match in MENTION.finditer(text)
    ]
    return {"text": displayed(text), "attributes": attributes}


def displayed(text: str) -> str:
    """What a reader sees of our text."""
    return MENTION.sub(r"\g<name>", text)


def visible(stored: str) -> str:
    """What a reader sees of a commentary as LinkedIn gives it back."""

    def shown(match: regex.Match[str]) -> str:
        return match["plain"] or visible(match["name"] or f"#{match['tag']}")

    return _STORED.sub(shown, stored)


def wording(shown: str) -> str:
    """Without its links, which LinkedIn shortens, or its layout."""
    for _, link in list(links(shown)):
        shown = shown.replace(link, "\0", 1)
    return "".join(unicodedata.normalize("NFC", shown).split())


def is_same(ours: str, shown: str) -> bool:
    pairs = zip(links(displayed(ours)), links(shown), strict=False)
    return wording(displayed(ours)) == wording(shown) and all(
        theirs == own or theirs.startswith("https://lnkd.in/") for (_, own), (_, theirs) in pairs
    )
