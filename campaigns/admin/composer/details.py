"""The release's own fields, and filling them from its page."""

import json
from contextlib import suppress
from typing import Any

from django import forms

from campaigns.admin.forms import MergingForm, TextField
from campaigns.admin.media import MediaField
from campaigns.models import Media, Release
from campaigns.webpages import address_clean, release_at, webpage_picture, webpage_read
from channels.content import Video
from channels.errors import Refused


class DetailsForm(MergingForm):
    uses = MediaField(label="Media")

    twin: Release | None = None  # another release that has the typed URL
    said = ""  # what came of reading the page

    class Meta:
        model = Release
        fields = ["url", "title", "proposition", "utm_campaign", "archived"]
        field_classes = {"proposition": TextField}
        widgets = {
            "url": forms.TextInput({"inputmode": "url", "placeholder": "Paste a link"}),
            "proposition": forms.Textarea({"rows": 3, "dir": "auto"}),
            "utm_campaign": forms.TextInput({"placeholder": "No tags"}),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.filled = self.data.get("filled", "")  # what the last reading put in, as JSON
        # A browser would cut pasted text to this length without a word.
        for field in self.fields.values():
            field.widget.attrs.pop("maxlength", None)
        if self.existing:
            self.initial["uses"] = list(self.instance.media.select_related("asset"))
        else:
            del self.fields["archived"]
            self.fields["url"].widget.attrs["autofocus"] = not self.is_bound

    def their_change(self, name: str) -> str:
        return "the media" if name == "uses" else super().their_change(name)

    def written(self) -> Release:
        """The release as the form now holds it."""
        names = ("url", "title", "proposition", "utm_campaign")
        return Release(**{name: self.typed(name, self[name].value() or "") for name in names})

    def _has_twin(self, url: str) -> bool:
        twin = release_at(url) if url != self.initial.get("url") else None
        self.twin = twin if twin != self.instance else None
        return bool(self.twin)

    def clean_url(self) -> str:
        if self._has_twin(url := self.cleaned_data["url"]):
            raise forms.ValidationError("Another release has this URL.")
        return url

    def clean_uses(self) -> list[Media]:
        media = self.cleaned_data["uses"]
        if sum(isinstance(row.file, Video) for row in media) > 1:
            raise forms.ValidationError("A release may have one video. Remove the others.")
        return media

    def fill(self) -> None:
        """From the page, put in whatever is empty or came from an earlier page. Typing stays."""
        try:
            self.repost("url", url := address_clean(self.data.get("url", "")))
            if self._has_twin(url) or self._has_twin((page := webpage_read(url)).url):
                return
        except Refused as refusal:
            self.said = f"{refusal} Nothing was changed, and you can fill in the rest yourself."
            return
        earlier, filled, notes = {}, {}, []
        with suppress(ValueError, TypeError):
            earlier = dict(json.loads(self.filled))
        for name, value in (("title", page.title), ("proposition", page.summary), ("uses", None)):
            field = self.fields[name]
            with suppress(forms.ValidationError):
                if field.to_python(self[name].data) not in ("", "[]", earlier.get(name)):
                    continue
            if name == "uses" and page.picture_url:
                try:
                    picture = Media(asset=webpage_picture(page), alt=page.picture_alt)
                    value = field.prepare_value([picture])
                except Refused as refusal:
                    notes.append(f"Its picture could not be used: {refusal}")
            self.repost(name, value or "")
            filled[name] = field.to_python(value)
        self.filled = json.dumps(filled)

        given = {"title": page.title, "summary": page.summary, "picture": page.picture_url}
        if lacks := [name for name, value in given.items() if not value]:
            notes.append(f"The page gives no {' and no '.join(lacks)}.")
        if len(filled) < len(given):
            notes.append("What you had already filled in was kept.")
        if page.url != url:
            self.repost("url", page.url)
            notes.append(f"The link is now the page's canonical one, in place of {url}")
        self.said = " ".join(notes)
