"""When two posts read the same, or nearly."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import regex

from channels.text import links

# Scripts without spaces, and emoji, count by the character.
_SINGLE = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{So}]"
WORD = rf"{_SINGLE}|[\w--{_SINGLE}]+"
_WORD = regex.compile(WORD, regex.V1)
_ASCII_GAPS = bytes(code if chr(code).isalnum() else 32 for code in range(256))
_LINK = regex.compile(r"https?://(?:www\.)?([^/?#]*)([^?#]*)\??([^#]*)(.*)", regex.I | regex.S)

ALIKE = 0.75  # of their pairs of neighbouring words
ALIKE_IN_A_SERIES = 0.9  # where a number or a link tells them apart
_FEWEST_WORDS = 5
_CANDIDATES = 8


def link_key(link: str) -> str:
    """The page that it leads to, whatever its UTM tags."""
    if not (match := _LINK.match(link)):
        return link
    host, path, query, fragment = match.groups()
    kept = sorted(pair for pair in query.split("&") if pair and pair[:4].lower() != "utm_")
    return f"{host.lower()}{path.rstrip('/')}?{'&'.join(kept)}{fragment}"


@dataclass(frozen=True)
class Reading:
    """A post without its case, spacing, punctuation or tags. Equal ones are the same post."""

    words: tuple[str, ...]
    links: frozenset[str]
    files: tuple[str, ...]  # only where there are no words to go by

    @cached_property
    def pairs(self) -> frozenset[tuple[str, str]]:
        return frozenset(pairwise(self.words) if len(self.words) >= _FEWEST_WORDS else ())

    @cached_property
    def numbers(self) -> set[str]:
        return {word for word in self.words if not word.isalpha() and any(map(str.isdigit, word))}

    def is_like(self, other: "Reading") -> bool:
        shared = len(self.pairs & other.pairs)
        likeness = shared / (len(self.pairs) + len(other.pairs) - shared or 1)
        if not ALIKE <= likeness < ALIKE_IN_A_SERIES:
            return likeness >= ALIKE
        marks = ((self.numbers, other.numbers), (self.links, other.links))
        return not any(ours - theirs and theirs - ours for ours, theirs in marks)


def reading(payload: dict[str, Any]) -> tuple[Reading, frozenset[str]]:
    """How the post itself reads, and every link in it, its thread, its comment and its card."""
    text, *rest = payload["parts"]
    found = [link for _, link in links(text)]
    for link in sorted(found, key=len, reverse=True):
        text = text.replace(link, " ")
    words = _words(text)
    own = frozenset(map(link_key, found))
    more = [link for part in rest for _, link in links(part)]
    if card := payload["card"]:
        more.append(card["url"])
    every = own.union(map(link_key, set(more).difference(found)))
    files = () if words else (*payload["pictures"], *filter(None, [payload["video"]]))
    return Reading(words, own if words else every, tuple(file["path"] for file in files)), every


def _words(text: str) -> tuple[str, ...]:
    if text.isascii():  # the same, several times sooner
        return tuple(text.encode().lower().translate(_ASCII_GAPS).decode().split())
    plain = unicodedata.normalize("NFKC", text).casefold().replace("_", " ")
    return tuple(_WORD.findall(plain))


def alike(readings: list[Reading], wanted: set[Reading]) -> Iterator[tuple[Reading, Reading]]:
    """Pairs that are nearly the same, at least one of them wanted. Give them in order of time.

    Two that are alike must share one of their rarest pairs of words. Each is compared with only
    the latest few that do, so that thousands from one template take linear time.
    """
    vocabulary = set(chain.from_iterable(r.words for r in wanted))
    # A quarter of its pairs hold no more than a quarter of its words, and one.
    readings = [
        r for r in readings if len(set(r.words) - vocabulary) <= len(r.words) * (1 - ALIKE) + 1
    ]
    counts = Counter(chain.from_iterable(r.pairs for r in readings))
    shared = sorted((count, pair) for pair, count in counts.items() if count > 1)
    rank = {pair: index for index, (_, pair) in enumerate(shared)}
    holders: dict[int, list[int]] = defaultdict(list)
    for index, this in enumerate(readings):
        ranks = sorted(rank[pair] for pair in this.pairs if pair in rank)
        unshared = len(this.pairs) - len(ranks)
        candidates: list[int] = []
        for rare in ranks[: max(0, int(len(this.pairs) * (1 - ALIKE)) + 1 - unshared)]:
            candidates += holders[rare][: -_CANDIDATES - 1 : -1]
            holders[rare].append(index)
        for earlier in list(dict.fromkeys(candidates))[:_CANDIDATES]:
            that = readings[earlier]
            if this.is_like(that) and (this in wanted or that in wanted):
                yield this, that
