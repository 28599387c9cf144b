"""A row, and what its account's network would say to its copy."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from django.db.models import Model

from campaigns.clocks import When
from campaigns.compose import content_compose, content_problems
from campaigns.models import Release, Rendering
from campaigns.plans.media import Uses
from channels.content import Content, Picture, Video
from channels.models import Account

_BLAMED = {
    "content warning": "content_warning",
    "first comment": "first_comment",
    "title": "title",
    "alt text": "alt_text",
    "picture": "media",
    "video": "media",
}


class Group(NamedTuple):
    """Rows are matched with the placements that share these."""

    sequence: str
    url: str
    account_id: int


@dataclass(slots=True, eq=False)
class Row:
    line: int
    sequence: str
    release: str
    url: str
    account: Account
    when: When
    text: str
    extras: dict[str, str]  # the rendering's other fields, of those that the file has columns for
    occurrence: str  # empty where the file gives none
    media: Uses  # as the row names them
    files: Sequence[Picture | Video] = ()  # that its copy is judged with
    judged: bool = False

    @property
    def group(self) -> Group:
        return Group(self.sequence, self.url, self.account.pk)

    @property
    def extras_shown(self) -> list[tuple[str, str]]:
        return [(n.replace("_", " ").capitalize(), text) for n, text in self.extras.items() if text]


@cache
def model_field(model: type[Model], name: str) -> Any:
    return model._meta.get_field(name)


def length_problem(value: str, model: type[Model], name: str) -> str:
    limit = model_field(model, name).max_length
    if len(value) > limit:
        return f"This has {len(value):,} characters, and the limit is {limit:,}."
    return ""


def copy_refusals(
    copy: dict[str, str],
    account: Account,
    files: Sequence[Picture | Video],
    title: str,
    url: str,
) -> list[tuple[str, str, str]]:
    """Why the network would refuse this copy of that release: each cause, its column and value."""
    text = copy["text"]
    if not text.strip() and not files:
        return [("The text is empty.", "text", "")]
    if too_long := length_problem(text, Rendering, "text"):
        return [(too_long, "text", text)]
    rules = account.rules()
    can = rules.abilities if rules else None
    is_plain = not (files or copy.get("first_comment") or copy.get("title"))
    if is_plain and not (can and (can.title_length or can.canonical)):
        causes = content_problems(Content((text,), copy.get("content_warning", "")), account)
    else:
        rendering = Rendering(network=account.network, main=False, **copy)
        content = content_compose(rendering, Release(title=title, url=url), files, account)
        # A video that is still being converted is for review to wait on.
        causes = list(rules.problems(content)) if rules else []
    if can and can.requires and not files:  # the release may have some, or get them before review
        causes = [cause for cause in causes if f" needs a {can.requires[0]}" not in cause]
    blamed = (next((c for w, c in _BLAMED.items() if w in x.lower()), "text") for x in causes)
    return [(x, column, copy.get(column, "")) for x, column in zip(causes, blamed, strict=True)]
