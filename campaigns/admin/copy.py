"""The form for a rendering's copy, counted and checked as its network would."""

import json
import re
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django import forms

from campaigns.admin.forms import MergingForm, TextField
from campaigns.compose import content_compose, content_problems
from campaigns.drafting import Fits, fitting, text_split
from campaigns.mentions import Directory
from campaigns.models import Release, Rendering
from channels.content import Content, Picture, Video
from channels.models import Account

_BREAK = re.compile(r"^[ \t]*---[ \t]*$", re.MULTILINE)
_LIKE_A_BREAK = re.compile(r"^(?=\\*[ \t]*---[ \t]*$)", re.MULTILINE)
_ESCAPE = re.compile(r"^\\(?=\\*[ \t]*---[ \t]*$)", re.MULTILINE)


class ThreadField(TextField):
    """Parts with a line of --- between them. A part's own such line is written \\---."""

    def prepare_value(self, value: Any) -> Any:
        if isinstance(value, list):
            return "\n---\n".join(_LIKE_A_BREAK.sub(r"\\", part) for part in value)
        return value

    def split(self, value: Any) -> list[str]:
        pieces = _BREAK.split(self.to_python(value))
        return [_ESCAPE.sub("", piece.strip("\n")) for piece in pieces if piece.strip()]

    def clean(self, value: Any) -> list[str]:
        return self.split(super().clean(value))

    def has_changed(self, initial: Any, data: Any) -> bool:
        return self.split(data) != (initial or [])


@dataclass(frozen=True)
class Preview:
    account: Account
    content: Content
    problems: list[str]
    notes: list[str]
    can_split: bool


def _text(kind: type[TextField], label: str, placeholder: str) -> Any:
    widget = forms.Textarea({"rows": 3, "dir": "auto", "placeholder": placeholder})
    return kind(label=label, required=False, strip=False, max_length=100_000, widget=widget)


class CopyForm(MergingForm):
    text = _text(TextField, "Text", "")
    thread = _text(ThreadField, "Further parts", "Put a line of --- between parts.")
    first_comment = _text(TextField, "First comment", "A reply that follows the post at once.")

    accounts: list[Account]  # those that it is for

    class Meta:
        model = Rendering
        fields = [
            "title",
            "text",
            "thread",
            "first_comment",
            "content_warning",
            "attachment",
            "language",
            "visibility",
        ]
        labels = {"attachment": "Attach"}
        widgets = {
            "title": forms.TextInput({"placeholder": "The release's title"}),
            "language": forms.TextInput({"placeholder": "en"}),
        }

    def judge_by(self, accounts: list[Account]) -> None:
        """Also drops the options that the network lacks, unless they are in use."""
        self.accounts = accounts or [Account(network=self.instance.network)]
        if not (rules := self.judges[0].rules()):
            return
        can = rules.abilities
        offered = {
            "title": can.title_length,
            "thread": can.threads,
            "first_comment": can.first_comment,
            "content_warning": can.content_warning,
            "language": can.language,
            "visibility": len(can.visibilities) > 1,
        }
        for name, has in offered.items():
            if not (has or {self[name].value(), self._shown(name)} - {None, "", "public"}):
                del self.fields[name]

    @cached_property
    def judges(self) -> list[Account]:
        """One account for each set of limits, the tightest first."""
        kinds = {json.dumps(a.facts, sort_keys=True): a for a in reversed(self.accounts)}
        return sorted(
            kinds.values(), key=lambda a: r.abilities.max_length if (r := a.rules()) else 0
        )

    def written(self, directory: Directory, *more: str) -> Rendering:
        """The rendering as the form now holds it, able to name the people in `more` as well."""
        rendering = copy(self.instance)
        for name in self.fields.keys() - {"seen"}:
            setattr(rendering, name, self.typed(name, getattr(rendering, name)))
        rendering.mentions = directory.mentions([*rendering.texts, *more], rendering.network)
        return rendering

    def fits(self, release: Release, directory: Directory) -> Fits:
        return fitting(
            self.written(directory, release.proposition, self.instance.pattern),
            release,
            self.judges,
        )

    def split(self, release: Release, directory: Directory) -> None:
        """Make a thread of whatever is too long."""
        if "thread" not in self.fields or None in (self.typed("text"), self.typed("thread")):
            return
        fits, texts = self.fits(release, directory), [self.typed("text"), *self.typed("thread")]
        first, *rest = (part for text in texts for part in text_split(text, fits))
        self.repost("text", first)
        self.repost("thread", self.fields["thread"].prepare_value(rest))

    def preview(
        self, release: Release, files: Sequence[Picture | Video], directory: Directory
    ) -> Preview:
        rendering = self.written(directory)
        contents = [content_compose(rendering, release, files, a) for a in self.judges]
        problems = [
            f"{field.label} is over 100,000 characters or has a null character."
            for name, field in self.fields.items()
            if isinstance(field, TextField) and self.typed(name) is None
        ]
        for content, account in zip(contents, self.judges, strict=True):
            problems += content_problems(content, account)
        title = self.judges[0].network_title
        notes = [
            f"The directory has no {title} handle for {name}, so the name stays as plain words."
            for name, handle in rendering.mentions.items()
            if name == handle
        ]
        on_card = bool(contents[0].card and contents[0].card.picture)
        if len(files) > on_card and rendering.attachment != Rendering.Attachment.AUTO:
            notes.append("The release's media is not attached to this post.")
        fits = fitting(rendering, release, self.judges)
        too_long = bool(problems) and not all(map(fits, [rendering.text, *rendering.thread]))
        problems = list(dict.fromkeys(problems))
        can_split = too_long and "thread" in self.fields
        return Preview(self.judges[0], contents[0], problems, notes, can_split)

    def store(self, directory: Directory) -> bool:
        """Save the valid form, with today's handles. Whether anything changed."""
        rendering = self.instance
        mentions = directory.mentions(rendering.texts, rendering.network)
        if changed := not self.existing or self.has_changed() or mentions != rendering.mentions:
            rendering.mentions = mentions
            rendering.save()
        return changed
