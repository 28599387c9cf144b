"""Discord reads every message as Markdown, so plain text has to be escaped."""

import re

from channels.text import trim_link

# Even in the middle of a word, as Discord finds them.
_LINK = re.compile(r'https?://[^\s<>"]+')
_INLINE = re.compile(r"[\\*_~|`\[<]")
# A heading, a quote, small print or a list. The match ends where the backslash belongs.
_LINE_START = re.compile(r"^[ \t]*(?:(?=[#>+-])|\d+(?=\.\s))", re.MULTILINE)
# Discord takes everything up to the next space as part of a link, but for some punctuation.
_ENDS_LINK = re.compile(r"""[.,:;"')\]]*(?:\s|\Z)""")


def escape(text: str) -> str:
    pieces, done = [], 0
    while match := _LINK.search(text, done):
        start, link = match.start(), trim_link(match[0])
        pieces.append(_INLINE.sub(r"\\\g<0>", text[done:start]))
        done = start + len(link)
        # Angle brackets mark its end, at the price of its preview.
        pieces.append(link if _ENDS_LINK.match(text, done) else f"<{link}>")
    pieces.append(_INLINE.sub(r"\\\g<0>", text[done:]))
    return _LINE_START.sub(r"\g<0>\\", "".join(pieces))
