"""Write @{Ada Lovelace} once, and each network gets her handle there."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

from campaigns.models import Person

MENTION = re.compile(r"@\{([^{}\n]{1,100})\}")


def name_key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


class Directory:
    def __init__(self) -> None:
        self.people = {name_key(person.name): person for person in Person.objects.all()}

    def mentions(self, texts: Iterable[str], network: str) -> dict[str, str]:
        """What each name in these texts becomes: its handle, or else the plain name."""
        found = {}
        for name in (name for text in texts for name in MENTION.findall(text)):
            person = self.people.get(name_key(name))
            found[name] = person.handles.get(network, name) if person else name
        return found


def mentions_replace(text: str, mentions: Mapping[str, str]) -> str:
    return MENTION.sub(lambda match: mentions.get(match[1], match[0]), text) if mentions else text


def mentions_plain(text: str) -> str:
    return MENTION.sub(r"\1", text)
