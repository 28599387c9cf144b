"""A card of copy for each network in use, and for each account that has its own."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from campaigns.admin.copy import CopyForm, Preview
from campaigns.drafting import text_start
from campaigns.mentions import Directory
from campaigns.models import Release, Rendering
from campaigns.states import PENDING
from channels.models import Account


class Card(CopyForm):
    """Always bound: one that the browser has not sent begins with what is stored."""

    shown: Preview | None = None
    armed = 0  # placements that saving it would take back to review

    def __init__(self, rendering: Rendering, posted: Mapping[str, Any]) -> None:
        self.owner = rendering.account_id
        prefix = f"account-{self.owner}" if self.owner else f"copy-{rendering.network}"
        if rendering.step:
            prefix = f"step-{rendering.pk}"
        super().__init__(instance=rendering, prefix=prefix, use_required_attribute=False)
        self.key, self.posted = prefix, posted
        self.on_page = self.add_prefix("seen") in posted
        # A digest of the starting text that it was last given. While it has that text, it follows.
        self.start = posted.get(self.add_prefix("start"), "")
        self.apart = bool(posted.get(self.add_prefix("apart")) if self.on_page else self.owner)

    def bind(self, accounts: list[Account], stored: Release, directory: Directory) -> None:
        self.active = bool(accounts)
        self.judge_by(accounts)
        data = {
            field.html_name: self.posted.get(field.html_name) if self.on_page else field.value()
            for field in self
        }
        self.data, self.is_bound = data, True
        if self.existing and not self.on_page:
            self.start = self._digest("text", self._starting(stored, directory))

    def _starting(self, release: Release, directory: Directory) -> str:
        return text_start(release, self.fits(release, directory), self.instance.pattern)

    @cached_property
    def _seen(self) -> dict[str, str]:
        if self["seen"].data == "{}":  # someone else has written it since this page was opened
            blank = Rendering()
            shown = {n: self.fields[n].prepare_value(getattr(blank, n)) for n in self._stored}
            return {name: self._digest(name, value) for name, value in shown.items()}
        return super()._seen

    @property
    def follows(self) -> bool:
        return self._digest("text", self["text"].value()) == self.start

    def restart(self, release: Release, directory: Directory) -> None:
        text = self._starting(release, directory)
        self.start = self._digest("text", text)
        self.repost("text", text)

    def begin_as(self, other: "Card") -> None:
        self.start = other.start
        for name in self.fields.keys() & other.fields.keys() - {"seen"}:
            self.repost(name, other[name].value())

    @property
    def visible(self) -> bool:
        return self.active or bool(self.errors)

    @property
    def worth_keeping(self) -> bool:
        """Copy for an account that was unticked is kept, if someone wrote it."""
        if self.owner and not self.apart:
            return False
        extras = any(
            self.typed(name) for name in ("thread", "first_comment") if name in self.fields
        )
        return self.active or self.existing or extras or not self.follows

    @property
    def values(self) -> dict[str, str]:
        """Those that the server may have changed."""
        texts: dict[str, str] = {
            name: self[name].value() or "" for name in ("text", "thread") if name in self.fields
        }
        values = {**texts, "start": self.start, "apart": "1" if self.apart else ""}
        return {self.add_prefix(name): value for name, value in values.items()}


def cards_deal(
    release: Release,
    renderings: list[Rendering],
    accounts: list[Account],
    wanted: set[int],
    posted: Mapping[str, Any],
    directory: Directory,
) -> list[Card]:
    """Those stored, those that the page has, and those that the wanted accounts need."""
    act, _, subject = posted.get("action", "").partition(":")
    stored = {r.account_id or r.network: r for r in renderings}
    cards = []
    for network in sorted(
        {account.network for account in accounts} | {r.network for r in renderings}
    ):
        theirs = [account for account in accounts if account.network == network]
        in_use = [account for account in theirs if account.pk in wanted]
        own = {}
        for account in theirs:
            key = f"account-{account.pk}"
            if account.pk in stored or f"{key}-seen" in posted or (act, subject) == ("own", key):
                new = Rendering(release=release, network=network, main=False, account=account)
                own[account] = card = Card(stored.get(account.pk, new), posted)
                if subject == key and act in ("own", "share"):
                    card.apart = act == "own"
        if not (in_use or own or network in stored or f"copy-{network}-seen" in posted):
            continue
        shared = Card(stored.get(network) or Rendering(release=release, network=network), posted)
        sharing = [a for a in in_use if a not in own or not own[a].apart]
        shared.bind(sharing, release, directory)
        for account, card in own.items():
            card.bind([account], release, directory)
            card.active = card.apart and account in in_use
            if not card.on_page and not card.existing:
                card.begin_as(shared)
        cards += [shared, *own.values()]
    return cards


def step_cards(
    release: Release, accounts: list[Account], posted: Mapping[str, Any], directory: Directory
) -> list[Card]:
    """For the template steps that have words of their own, and are still to go out."""
    pending = release.placements.filter(state__in=PENDING).exclude(rendering__step="")
    users = defaultdict(set)
    for rendering, account in pending.values_list("rendering", "account"):
        users[rendering].add(account)
    cards = []
    for stored in release.renderings.filter(pk__in=users).order_by("pk"):
        cards.append(card := Card(stored, posted))
        card.bind([a for a in accounts if a.pk in users[stored.pk]], release, directory)
    return cards
