import random
import time
from datetime import UTC, datetime, timedelta
from uuid import UUID

import pytest
import regex

from channels.content import Content
from channels.providers.bluesky import Bluesky, records
from channels.providers.mastodon import Mastodon
from channels.providers.mastodon import text as words
from channels.providers.types import Login
from channels.text import graphemes, links, printable

FAMILY = "👨\u200d👩\u200d👧\u200d👦"
TRACKED = "https://example.org/tides?utm_source=network&utm_medium=social&utm_campaign=".ljust(
    90, "x"
)


def problems(kind, text, facts=None, **content):
    return list(kind(Login("", facts=facts or {})).problems(Content((text,), **content)))


def marked(text, dids=None):
    """What each facet covers, and what it points to."""
    return [
        (
            text.encode()[slice(*facet["index"].values())].decode(),
            [*facet["features"][0].values()][1],
        )
        for facet in records.facets(text, dids or {})
    ]


def test_it_counts_graphemes_as_unicode_does():
    dice = random.Random(1)
    pieces = ["a", "\r", "\n", "\u0301", "\u200d", "\ufe0f", "🇩", "🇪", "👨", "🏽", "\u0600", "한"]
    for _ in range(2000):
        text = "".join(dice.choices(pieces, k=8))
        assert graphemes(text) == len(regex.findall(r"\X", text)), ascii(text)


def test_a_tracked_link_is_counted_in_the_final_text():
    text = f"{'a' * 260} {TRACKED}"
    assert problems(Bluesky, text) == [
        "The text is too long: 351 characters as Bluesky counts them, and the limit is 300."
    ]
    assert Mastodon(Login("")).length(text) == 284


def test_a_family_emoji_is_one_character():
    assert problems(Bluesky, "a" * 299 + FAMILY) == []
    assert "301 characters" in problems(Bluesky, "a" * 300 + FAMILY)[0]


def test_bluesky_also_limits_bytes():
    assert problems(Bluesky, FAMILY * 120) == []
    assert "3,001 bytes" in problems(Bluesky, FAMILY * 120 + "a")[0]


def test_mastodon_counts_the_warning_and_keeps_the_servers_limits():
    assert problems(Mastodon, "a" * 496, content_warning="Food") == []
    assert "501 characters" in problems(Mastodon, "a" * 497, content_warning="Food")[0]
    facts = {"max_length": 1000, "url_length": 32}
    assert problems(Mastodon, f"{'a' * 967} {TRACKED}", facts) == []
    assert "1,001 characters" in problems(Mastodon, f"{'a' * 968} {TRACKED}", facts)[0]


@pytest.mark.parametrize(
    ("before", "link", "after"),
    [
        ("", "https://a.org", ""),
        ("See ", "HTTP://Example.ORG:8080/tides?a=1&b=2#end", "."),
        ("(", "https://example.org/wiki/Tide_(sea)", ")"),
        ("", "https://example.org/a_(b_(c))/d", "!?"),
        ("", "https://example.org/tides", "(unclosed"),
        ("", "https://example.org/wiki/潮_", "(海)"),
        ("", "https://example.org/100", "%"),
        ("", "https://example.org/a", "=="),
        ("", "https://example.org/?q=a", "{b}-and-more"),
        ("", "https://example.org", "#a-fragment-with-no-path"),
        ("", "https://example.org", ".Afterwards/more"),
        ("見て。", "https://example.org", "。次へ"),
        ("", "https://bücher.example.de/é", ""),
        ("", "https://пример.рф/море", ""),
        ("", "https://xn--e1afmkfd.xn--p1ai/", ""),
        ("", "gemini://a.org", ""),
        ("@ann@example.org-", "https://a.org", ""),
        ("ann@example.org/", "https://a.org", ""),
        ("", "https://example.org/@ann@social.example", ""),
        ("", "https://t.co/abc", "?amp=1"),
    ],
)
def test_mastodon_counts_a_link_as_23(before, link, after):
    assert words.status_length(before + link + after, "", 23) == len(before) + 23 + len(after)


@pytest.mark.parametrize(
    "text",
    [
        "example.org/a-bare-address-that-is-long",
        "https://intranet/a-host-with-no-dot",
        "https://news.example/no-such-top-level-domain",
        "https://127.0.0.1/an-address-in-numbers",
        "https://ann@example.org/with-a-login",
        "seehttps://example.org/joined-to-a-word",
        "archive.example.org/2020/https://example.org/inside-a-bare-address",
        f"https://{'a' * 64}.org",
        f"https://example.org/{'a' * 4096}",
        "ann@social.example",
        "@änn@social.example",
        f"@ann@{'a' * 250}.org",
        "\u00a0kept spaces\u3000",
    ],
    ids=lambda text: text[:40],
)
def test_mastodon_counts_anything_else_as_written(text):
    assert words.status_length(text, "", 23) == len(text)


def test_mastodon_counts_a_mention_without_its_server():
    text = " Ask @ann.lee@social.example, (@bo@a.example). \n"
    assert words.status_length(text, "", 23) == len("Ask @ann.lee, (@bo).")


def test_a_link_facet_is_in_utf8_bytes():
    assert records.facets("Café ☕ https://example.org/tea", {}) == [
        {
            "index": {"byteStart": 10, "byteEnd": 33},
            "features": [
                {"$type": "app.bsky.richtext.facet#link", "uri": "https://example.org/tea"}
            ],
        }
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(see https://a.org/Tide_(sea)).", [("https://a.org/Tide_(sea)",) * 2]),
        ("“https://a.org/x”, he said", [("https://a.org/x",) * 2]),
        ("(https://a.org)(https://b.org)", [("https://a.org",) * 2, ("https://b.org",) * 2]),
        ("https://a.org/#top", [("https://a.org/#top",) * 2]),
        ("Read example.org/tides.", [("example.org/tides", "https://example.org/tides")]),
        ("notes.txt, i.e. 3.14 or ann@example.org or https://", []),
        ("é @Ann.Test, @nobody.test", [("@Ann.Test", "did:plc:ann")]),
        ("@ann.test@social.example", []),
        ("🌊 #marée! ＃海 #2027 a#b", [("#marée", "marée"), ("＃海", "海")]),
        (f"#{'é' * 64} #{'é' * 65}", [(f"#{'é' * 64}", "é" * 64)]),
        ("($tide) costs $5 or US$X", [("$tide", "$TIDE")]),
    ],
)
def test_it_finds_facets(text, expected):
    assert marked(text, {"ann.test": "did:plc:ann"}) == expected


def test_it_lists_each_handle_once():
    assert records.handles("@Bo.test and @ann.test, then @bo.test.") == ["ann.test", "bo.test"]


def test_a_record_key_is_a_tid_that_depends_only_on_the_placement():
    at = datetime(2027, 3, 2, 9, tzinfo=UTC)
    dice = random.Random(1)
    uuids = [UUID(int=dice.getrandbits(128), version=4) for _ in range(20_000)]
    keys = {records.record_key(key, at) for key in uuids}
    assert len(keys) == len(uuids)
    assert all(regex.fullmatch(r"[2-7a-j][2-7a-z]{12}", key) for key in keys)
    assert records.tid(at - timedelta(minutes=72)) < min(keys) < max(keys) < records.tid(at, 1023)
    # A change to this value would post again whatever was unanswered at an upgrade.
    assert records.record_key(UUID("0b7e4c1e-52d3-4a5f-9c61-3f2a8d90e7b4"), at) == "3ncqmcnrzybxo"


def test_a_networks_words_become_one_short_line():
    assert printable("a\x00b\nc\ud800", 10) == "a b c "
    assert printable("x" * 11, 10) == "x" * 9 + "…"


@pytest.mark.parametrize(
    ("start", "unit"),
    [
        ("@", "a"),
        ("@a@", "a."),
        ("", "@a@a."),
        ("", "<"),
        ("#", "🇩"),
        ("#", "."),
        ("", "a-"),
        ("", "a."),
        ("", "é a.org "),
        ("https://", "a."),
        ("", "https://a.org/("),
        ("", "https://a.org/)"),
        ("https://a.org/", "(é)"),
        ("https://a.org/", "?"),
        ("a", "\u0315\u0300"),
    ],
)
def test_awkward_text_takes_time_in_proportion_to_its_length(start, unit):
    def cost(length):
        text, began = start + unit * (length // len(unit)), time.process_time()
        words.status_length(text, "", 23)
        words.displayed(words.visible(text))
        words.resembles(text, "")
        records.facets(text, {})
        list(links(text))
        return time.process_time() - began

    # Ten times the text: about 10 if linear, and 100 if quadratic.
    assert cost(100_000) < 40 * max(cost(10_000), 0.01)
