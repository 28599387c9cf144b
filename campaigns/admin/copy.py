"""The form for a rendering's copy, counted and checked as its network would."""

import json
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from django import forms

from campaigns.admin.forms import MergingForm, TextField
from campaigns.compose import content_compose, content_problems
from campaigns.models import Release, Rendering
from channels.content import Picture, Video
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


def judges(network: str, accounts: Iterable[Account]) -> list[Account]:
    """One account for each set of limits on this network, or a stand-in with its usual ones."""
    theirs = {json.dumps(a.facts, sort_keys=True): a for a in accounts if a.network == network}
    return list(theirs.values()) or [Account(network=network)]


class CopyForm(MergingForm):
    text = TextField(
        required=False, strip=False, max_length=100_000, widget=forms.Textarea({"rows": 5})
    )
    thread = ThreadField(
        label="Further parts of a thread",
        required=False,
        strip=False,
        max_length=100_000,
        widget=forms.Textarea({"rows": 2}),
        help_text="Put a line of --- between parts.",
    )
    accounts: list[Account]  # those whose limits apply: see `judges`

    class Meta:
        model = Rendering
        fields = ["text", "thread", "content_warning", "attachment", "language", "visibility"]
        widgets = {"language": forms.TextInput({"placeholder": "en"})}

    def judge_by(self, accounts: list[Account]) -> None:
        """Also puts away the options that the network lacks, unless they are in use."""
        self.accounts = accounts
        if not self.rules:
            return
        can = self.rules.abilities
        offered = {
            "content_warning": can.content_warning,
            "language": can.language,
            "visibility": len(can.visibilities) > 1,
        }
        for name, has in offered.items():
            if not has and self[name].value() in (None, "", "public"):
                self.fields[name].widget = forms.HiddenInput()

    @cached_property
    def rules(self) -> Any:
        """Of the account that allows most."""
        known = [rules for account in self.accounts if (rules := account.rules())]
        return max(known, key=lambda rules: rules.abilities.max_length, default=None)

    @property
    def network_title(self) -> str:
        return self.accounts[0].network_title

    @property
    def lengths(self) -> list[tuple[int, int]]:
        """Of each part as the form now holds it, with the limit."""
        if not self.rules:
            return []
        text, thread = self.fields["text"], self.fields["thread"]
        assert isinstance(thread, ThreadField)
        parts = [text.to_python(self["text"].value()), *thread.split(self["thread"].value())]
        warning = (self["content_warning"].value() or "").strip()
        limit = self.rules.abilities.max_length
        return [(self.rules.length(part or "", warning), limit) for part in parts]

    def check(self, release: Release, pictures: Sequence[Picture | Video]) -> None:
        """Add an error if every account would refuse the copy. Call it once the form is valid."""
        found = [
            content_problems(content_compose(self.instance, release, pictures, account), account)
            for account in self.accounts
        ]
        if all(found):
            for problem in min(found, key=len):
                self.add_error(None, problem)
