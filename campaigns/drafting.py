"""First drafts of copy, and threads, fitted by each network's own count of the final text."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import regex

from campaigns.compose import text_compose
from campaigns.mentions import MENTION, Directory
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
_EMPTY_LINES = regex.compile(r"\n{3,}")

BLANK = regex.compile(r"(?<!@)\{(\w+)\}")  # in a step's pattern. @{Ada} is a mention
BLANKS = ("title", "proposition", "url")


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


def pattern_fill(pattern: str, values: Mapping[str, str]) -> str:
    """In one pass, so that braces in a title stay as they are."""
    return BLANK.sub(lambda blank: values.get(blank[1], blank[0]), pattern)


def text_start(release: Release, fits: Fits, pattern: str = "") -> str:
    """The proposition, or else the title, and the link, or what a step's pattern makes of them.

    Whole sentences go first to make room.
    """
    title, proposition = release.title.strip(), release.proposition.strip()
    blanks = BLANK.findall(pattern)
    # The one that gives way. The title stands in for a proposition, but is not said twice.
    both = "proposition" in blanks and "title" in blanks
    name = "title" if "title" in blanks and not (both and proposition) else "proposition"
    words = title if name == "title" else proposition or title

    def written(text: str) -> str:
        if not pattern:
            return "\n\n".join(filter(None, [text, "" if release.link in text else release.link]))
        values = {"title": title, "proposition": "", "url": release.link, name: text}
        return _EMPTY_LINES.sub("\n\n", pattern_fill(pattern, values)).strip()

    if fits(whole := written(words)):
        return whole
    end, is_sentence = _cut(words, lambda text: fits(written(f"{text}…")))
    if not end:
        return whole  # nothing fits, which the check will say
    return written(words[:end] if is_sentence else f"{words[:end].rstrip(',;:')}…")


def rendering_start(release: Release, accounts: list[Account], **fields: Any) -> Rendering:
    """Store starting copy that fits all these accounts, which are on one network."""
    rendering, directory = (
        Rendering(release=release, network=accounts[0].network, **fields),
        Directory(),
    )
    sources = [release.title, release.proposition, rendering.pattern]
    rendering.mentions = directory.mentions(sources, rendering.network)
    rendering.text = text_start(release, fitting(rendering, release, accounts), rendering.pattern)
    rendering.mentions = directory.mentions(rendering.texts, rendering.network)
    rendering.save()
    return rendering


def renderings_ensure(release: Release, accounts: list[Account]) -> dict[Account, Rendering]:
    """Each account's copy, started for the networks that have none. Lock the release first."""
    return {
        account: release.rendering_for(account)
        or rendering_start(release, [a for a in accounts if a.network == account.network])
        for account in accounts
    }
