"""What LinkedIn makes of a commentary."""

import re

RESERVED = re.compile(r"[\\|{}@\[\]()<>#*_~]")
_PLAIN = r"\\[\\|{}@\[\]()<>#*_~]|[^\\|{}@\[\]()<>#*_~]"
_ELEMENT = re.compile(
    rf"(?P<plain>(?:{_PLAIN})+)|#(?P<tag>[^\W_]+)"
    rf"|@\[(?P<name>(?:{_PLAIN})+)\]\(urn:li:(?:person|organization):[\w-]+\)"
)


def parse(commentary: str) -> tuple[str, str]:
    """What readers see, and what the API gives back. Both end at the first bare reserved sign."""
    shown, stored, at = "", "", 0
    while element := _ELEMENT.match(commentary, at):
        at, tag = element.end(), element["tag"]
        shown += f"#{tag}" if tag else re.sub(r"\\(.)", r"\1", element["plain"] or element["name"])
        stored += f"{{hashtag|\\#|{tag}}}" if tag else element[0]
    return shown, re.sub(r"https?://(?:\\.|[^\s\\]){20,}", "https://lnkd.in/sandbox", stored)
