"""First drafts of copy, and threads, fitted by each network's own count of the final text."""

from bisect import bisect_left
from collections.abc import Callable, Iterable

import regex

from campaigns.compose import text_compose
from campaigns.mentions import MENTION
from campaigns.models import Release, Rendering
from channels.models import Account
from channels.text import links

Fits = Callable[[str], bool]

_TITLE = r"\b(?:\p{Lu}|Mrs?|Ms|Dr|Prof|St|vs|e\.g|i\.e)\."
_SENTENCE_END = regex.compile(
    rf"""[.!?…؟।](?<!{_TITLE})["'”’»)\]]*+(?=\s++(?:\P{{Ll}}|https?://))"""
    r"|[。！？][」』）]*+|\S(?=[ \t]*+\n)"
)
_WORD_END = regex.compile(r"\S(?=\s)")
_CHARACTER = regex.compile(r"\X")


def fitting(rendering: Rendering, release: Release, accounts: Iterable[Account]) -> Fits:
    """Whether a part would be short enough for all these accounts, once it is composed."""
    judges = [rules for account in accounts if (rules := account.rules())]

    def fits(text: str) -> bool:
        final = text_compose(text, rendering, release)
        return not any(rules.length_problem(final, rendering.content_warning) for rules in judges)

    return fits


def _cut(text: str, fits: Fits) -> tuple[int, bool]:
    """How much of the text fits, and whether that ends a sentence. No link or name is cut."""
    reach = 512
    while reach < len(text) and fits(text[:reach]):
        reach *= 2
    near = text[: reach + 2100]  # far enough to see the end of a link
    whole = {i for start, link in links(near) for i in range(start + 1, start + len(link))}
    whole |= {i for name in MENTION.finditer(near) for i in range(name.start() + 1, name.end())}
    for pattern in (_SENTENCE_END, _WORD_END, _CHARACTER):
        ends = [end for match in pattern.finditer(near) if (end := match.end()) not in whole]
        if taken := bisect_left(ends, True, key=lambda end: not fits(text[:end])):
            return ends[taken - 1], pattern is _SENTENCE_END
    return 0, False


def text_split(text: str, fits: Fits) -> list[str]:
    """At sentence ends, or between words where one sentence is too long. No word is lost."""
    parts, rest = [], text.strip()
    while rest:
        end = _cut(rest, fits)[0] if len(rest) > 20_000 or not fits(rest) else 0
        end = end or len(rest)
        parts.append(rest[:end].rstrip())
        rest = rest[end:].lstrip()
    return parts or [""]


def text_start(release: Release, fits: Fits) -> str:
    """The proposition, or else the title, and the link. Whole sentences go first to make room."""
    words = release.proposition.strip() or release.title.strip()

    def linked(text: str) -> str:
        return "\n\n".join(filter(None, [text, "" if release.url in text else release.url]))

    if fits(whole := linked(words)):
        return whole
    end, is_sentence = _cut(words, lambda text: fits(linked(f"{text}…")))
    if not end:
        return whole  # nothing fits, which the check will say
    return linked(words[:end] if is_sentence else f"{words[:end].rstrip(',;:')}…")
