"""From a release to a new sequence in one step."""

from typing import Any

from django import forms

from campaigns.admin.times import TimeFields
from campaigns.clocks import When
from campaigns.editing import main_rendering, placement_plan
from campaigns.ledger import changing
from campaigns.models import Placement, Release, Sequence
from channels.actors import Actor
from channels.models import Account


class PlanForm(TimeFields, forms.ModelForm):
    accounts = forms.ModelMultipleChoiceField(
        Account.objects.all(), error_messages={"required": "Tick at least one account."}
    )

    class Meta:
        model = Sequence
        fields = ["name", "kind"]

    def __init__(self, release: Release, data: Any) -> None:
        super().__init__(data)
        self.release = release
        self.times: dict[Account, When] = {}
        self.fields["zone"].widget.attrs["placeholder"] = "Each account's own"
        stem = f"{release.title[:180]} launch"
        taken = set(Sequence.objects.filter(name__startswith=stem).values_list("name", flat=True))
        names = [stem, *(f"{stem} {number}" for number in range(2, len(taken) + 2))]
        self.initial["name"] = next(name for name in names if name not in taken)

    def offers(self) -> list[tuple[Account, bool, bool]]:
        """Each account, whether the release has copy for it, and whether it is ticked."""
        written = set(self.release.renderings.filter(main=True).values_list("network", flat=True))
        ticked = self["accounts"].value() or []
        return [(a, a.network in written, str(a.pk) in ticked) for a in Account.objects.all()]

    def clean(self) -> dict[str, Any]:
        super().clean()
        if self.release.archived:
            self.add_error(None, "This release is archived. Take it out of the archive first.")
        for account in self.cleaned_data.get("accounts", ()):
            if when := self.resolve(account.zone):
                self.times[account] = when
        return self.cleaned_data

    def plan(self, actor: Actor) -> list[Placement]:
        with changing(actor) as changes:
            sequence = self.save()
            return [
                placement_plan(
                    changes,
                    sequence=sequence,
                    account=account,
                    rendering=main_rendering(self.release, account),
                    occurrence="launch",
                    when=when,
                )
                for account, when in self.times.items()
            ]
