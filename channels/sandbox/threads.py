"""Posts, arranged and dressed for the timeline."""

from typing import Any

from .network import Network
from .records import Post
from .simulators.bluesky.lexicon import LINK
from .text import URL
from .wire import iso


def threads(net: Network, posts: list[Post]) -> list[list[dict[str, Any]]]:
    """The newest thread first, each in reading order."""
    found: list[list[dict[str, Any]]] = []
    thread_of: dict[str | None, list[dict[str, Any]]] = {}
    for post in posts:
        thread = thread_of[post.id] = thread_of.get(post.reply_to, [])
        if not thread:
            found.append(thread)
        thread.append(_dress(net, post))
    return found[::-1]


def _dress(net: Network, post: Post) -> dict[str, Any]:
    api, card = net.dialects[post.dialect], post.card or {}
    thumb = f"{post.account}:{card['thumb']['ref']['$link']}" if "thumb" in card else ""
    copies = net.copies[post.account, post.text]
    return {
        "post": post,
        "path": post.url.removeprefix(net.url),
        "network": api.title,
        "counts": [(name, post.counts[name]) for name in api.counts],
        "time": iso(post.created_at),
        "pieces": _pieces(post),
        "card_link": _web_link(card.get("uri", "")),
        "thumb": thumb,
        "copies": copies if copies > 1 and post.text else 0,
    }


def _pieces(post: Post) -> list[tuple[str, str]]:
    """The text as (words, link) pairs."""
    if not post.record:
        return [(text, text if n % 2 else "") for n, text in enumerate(URL.split(post.text))]
    # Bluesky links only what a facet covers.
    data, pieces, done = post.text.encode(), [], 0
    for facet in sorted(post.record.get("facets", []), key=lambda f: f["index"]["byteStart"]):
        start, end = facet["index"]["byteStart"], facet["index"]["byteEnd"]
        links = [feature["uri"] for feature in facet["features"] if feature["$type"] == LINK]
        if links and start >= done:
            pieces.append((data[done:start].decode(), ""))
            pieces.append((data[start:end].decode(), _web_link(links[0])))
            done = end
    return [*pieces, (data[done:].decode(), "")]


def _web_link(uri: str) -> str:
    return uri if uri.lower().startswith(("http://", "https://")) else ""
