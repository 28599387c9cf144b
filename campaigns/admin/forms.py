"""Forms that save only what their editor changed."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.forms.utils import ErrorDict
from django.utils.text import Truncator, normalize_newlines


class TextField(forms.CharField):
    """Browsers send CRLF, which would count twice and differ from what was approved."""

    widget = forms.Textarea

    def to_python(self, value: Any) -> Any:
        return normalize_newlines(super().to_python(value) or "")


class LiveForm(forms.BaseForm):
    """One that is read while it is still being filled in."""

    def hush(self) -> None:
        """Show what was typed, and no errors yet."""
        self._errors = ErrorDict()

    def typed(self, name: str, otherwise: Any = None) -> Any:
        try:
            return self.fields[name].clean(self[name].value())
        except ValidationError:
            return otherwise


class MergingForm(LiveForm, forms.ModelForm):
    """Remembers what each field held when the page was opened.

    A field that comes back untouched keeps what is stored now, byte for byte, whoever wrote it. A
    field that two people changed is an error, once, so that the second decides knowingly.
    """

    seen = forms.CharField(widget=forms.HiddenInput, required=False)

    refused: Sequence[str] = ()  # why an earlier try at saving this same data was rolled back
    together: tuple[str, ...] = ()  # fields that mean something only as a whole

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.existing = self.instance.pk is not None
        self.fields["seen"].initial = lambda: json.dumps(self._stored)

    def repost(self, name: str, value: str) -> None:
        """Change what a field holds when this bound form is shown again."""
        self.data = self.data.copy()  # type: ignore[attr-defined]
        self.data[self.add_prefix(name)] = value

    def typed(self, name: str, otherwise: Any = None) -> Any:
        """What is stored, byte for byte, if only the browser's round trip has touched it."""
        if self._stored.get(name) == self._digest(name, self[name].value()):
            return self[name].initial
        return super().typed(name, otherwise)

    def their_change(self, name: str) -> str:
        shown = self._shown(name)
        return f"this to “{Truncator('' if shown is None else shown).chars(600)}”"

    def _digest(self, name: str, value: Any) -> str:
        field = self.fields[name]
        with suppress(ValidationError):
            value = field.to_python(value)
        text = normalize_newlines("" if value is None else value)
        if not isinstance(field.widget, forms.Textarea):
            text = text.replace("\n", "")  # as a browser does to a one-line input
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    def _shown(self, name: str) -> Any:
        return self.fields[name].prepare_value(self[name].initial)

    @cached_property
    def _stored(self) -> dict[str, str]:
        if not self.existing:
            return {}
        return {
            name: self._digest(name, self._shown(name))
            for name, field in self.fields.items()
            if name not in ("seen", "DELETE")
            and not field.disabled
            and not isinstance(field, forms.FileField | forms.ModelChoiceField)
            and not isinstance(field, forms.models.InlineForeignKeyField)
        }

    @cached_property
    def _seen(self) -> dict[str, str]:
        with suppress(ValueError, TypeError):
            return {**self._stored, **json.loads(self["seen"].data)}
        return self._stored

    @cached_property
    def _typed(self) -> dict[str, str]:
        return {name: self._digest(name, self[name].data) for name in self._stored}

    @cached_property
    def changed_data(self) -> list[str]:
        def changed(name: str) -> bool:
            if name in self._stored:
                return self._typed[name] not in (self._seen[name], self._stored[name])
            field = self.fields[name]
            return name != "seen" and field.has_changed(self[name].initial, self[name].data)

        return [name for name in self.fields if changed(name)]

    def clean(self) -> dict[str, Any]:
        for problem in self.refused:
            self.add_error(None, problem)
        changed = set(self.changed_data)
        if changed & set(self.together):
            changed |= set(self.together)
        overtaken = {}
        for name, stored in self._stored.items():
            if name not in changed:
                self.errors.pop(name, None)
                self.cleaned_data[name] = self[name].initial
            elif stored not in (self._seen[name], self._typed[name]):
                overtaken[name] = stored
                self.add_error(
                    name,
                    f"Someone else changed {self.their_change(name)} after you opened the page. "
                    "Save again to replace that with yours.",
                )
        if overtaken:
            self.repost("seen", json.dumps({**self._seen, **overtaken}))
        return self.cleaned_data


class RowsFormSet(forms.BaseInlineFormSet):
    def add_fields(self, form: Any, index: int | None) -> None:
        super().add_fields(form, index)
        gone = "Someone else has removed this. Tick Remove here too, then save."
        form.fields["id"].error_messages["invalid_choice"] = gone
        if "DELETE" in form.fields:
            form.fields["DELETE"].label = "Remove"

    def forms_and_blank(self) -> list[Any]:
        """The admin's own list would leave out a row that someone else has removed."""
        return [*self.forms, self.empty_form]

    def kept(self) -> list[Any]:
        """The valid forms of the rows that there will be after saving."""
        forms: list[Any] = self.forms
        return [
            form
            for form in forms
            if (form.existing or form.has_changed())
            and not form.errors
            and not form.cleaned_data.get("DELETE")
        ]
