"""UTM tags. They go on a text's links to its release, and never on the canonical URL itself."""

from collections.abc import Iterator
from urllib.parse import urlencode

from campaigns.models import Release
from channels.text import links


def links_to(release: Release, text: str) -> Iterator[tuple[int, str]]:
    """The text's own links to the release, with whatever tags they carry."""
    stem = release.url.partition("#")[0].rstrip("/")
    for start, link in links(text):
        if link.startswith(stem) and link[len(stem) :].removeprefix("/")[:1] in ("", "?", "#", "&"):
            yield start, link


def link_tag(link: str, release: Release, network: str) -> str:
    """A tag that the link already has is kept."""
    if not release.utm_campaign:
        return link
    address, mark, fragment = link.partition("#")
    path, _, query = address.partition("?")
    present = {pair.partition("=")[0] for pair in query.split("&")}
    tags = {"utm_source": network, "utm_medium": "social", "utm_campaign": release.utm_campaign}
    added = urlencode({name: value for name, value in tags.items() if name not in present})
    if added.endswith("."):  # which a network would take for the end of the sentence
        added = f"{added[:-1]}%2E"
    return f"{path}?{'&'.join(filter(None, [query, added]))}{mark}{fragment}"


def links_tag(text: str, release: Release, network: str) -> str:
    if not release.utm_campaign:
        return text
    pieces, position = [], 0
    for start, link in links_to(release, text):
        pieces += [text[position:start], link_tag(link, release, network)]
        position = start + len(link)
    return "".join([*pieces, text[position:]])


def link_untagged(link: str) -> str:
    """A link as it was before someone shared it."""
    path, _, query = link.partition("#")[0].partition("?")
    tags = ("utm_", "fbclid=", "gclid=")
    kept = "&".join(pair for pair in query.split("&") if not pair.startswith(tags))
    return f"{path}?{kept}" if kept else path


def link_spellings(link: str) -> tuple[str, str, str]:
    """How a release may have this address: as given, with no tags, and with a final slash."""
    bare = link_untagged(link).rstrip("/") if "#" not in link else link
    return link, bare, f"{bare}/"
