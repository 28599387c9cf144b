"""From cells to checked rows: all that can be judged without looking at stored placements."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple, TypeVar

from django.core.exceptions import ValidationError
from django.db.models import Model

from campaigns.clocks import When, when_resolve
from campaigns.compose import content_problems
from campaigns.models import Placement, Release, Rendering, Sequence
from campaigns.plans.problems import Problems
from campaigns.plans.reading import Sheet
from campaigns.plans.times import DateOrder, date_orders, time_parse
from campaigns.suggestions import suggestion
from channels.accounts import account_label
from channels.content import Content
from channels.errors import FieldRefused
from channels.models import Account
from channels.zones import zone_name

T = TypeVar("T")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


class Group(NamedTuple):
    """Rows are matched with the placements that share these."""

    sequence: str
    url: str
    account_id: int


@dataclass(slots=True, eq=False)
class Row:
    line: int
    sequence: str
    url: str
    account: Account
    when: When
    text: str
    content_warning: str | None  # None where the file has no such column
    occurrence: str  # empty where the file gives none
    refusals: list[tuple[str, str, str]]  # the network's; they count only if the copy is new


@dataclass
class Plan:
    groups: dict[Group, list[Row]] = field(default_factory=lambda: defaultdict(list))
    titles: dict[str, tuple[str, int]] = field(default_factory=dict)  # by URL, with their line
    incomplete: set[Group] = field(default_factory=set)  # one of its rows could not be read


def plan_check(sheet: Sheet, order: DateOrder | None, problems: Problems) -> Plan:
    checker = _Checker(sheet, order, problems)
    for line, cells in sheet.rows:
        checker.take(line, cells)
    for rows in checker.plan.groups.values():
        if len(rows) > 1:
            rows[:] = _without_duplicates(rows, problems)
    return checker.plan


def copy_refusals(text: str, warning: str, account: Account) -> list[tuple[str, str, str]]:
    """Why the account's network would refuse this copy: each cause, with its column and value."""
    if not text.strip():
        return [("The text is empty.", "text", "")]
    if too_long := _length_problem(text, Rendering, "text"):
        return [(too_long, "text", text)]
    return [
        (cause, "content_warning", warning) if "content warning" in cause else (cause, "text", text)
        for cause in content_problems(Content((text,), warning), account)
    ]


class _Checker:
    def __init__(self, sheet: Sheet, order: DateOrder | None, problems: Problems) -> None:
        self.plan = Plan()
        self.problems = problems
        self.accounts = Account.objects.in_bulk(field_name="label")
        proved = {order} if order else date_orders({cells["when"] for _, cells in sheet.rows})
        self.mixed = len(proved) > 1
        self.order = next(iter(proved)) if len(proved) == 1 else None
        self.seen: dict[tuple[str, str], tuple[str, Any]] = {}

    def take(self, line: int, cells: dict[str, str]) -> None:
        def read(column: str, clean: Callable[[str], T]) -> T | None:
            # Most columns repeat a few values, and suggesting a name is slow.
            key = column, cells.get(column, "")
            if key not in self.seen:
                try:
                    self.seen[key] = "", clean(key[1].strip())
                except FieldRefused as refusal:
                    self.seen[key] = str(refusal), None
            cause, value = self.seen[key]
            if cause:
                self.problems.add(line, cause, *key)
            return value

        sequence = read("sequence", lambda name: _name(_given(name), Sequence, "name"))
        title = read("release", lambda name: _name(_given(name), Release, "title"))
        url = read("url", _url)
        account = read("account", self._account)
        at = read("when", lambda at: time_parse(_given(at), self.order, mixed=self.mixed))
        zone = read("zone", lambda name: name and zone_name(name))
        occurrence = read("occurrence", lambda name: _name(name, Placement, "occurrence"))
        warning = read("content_warning", lambda text: _name(text, Rendering, "content_warning"))

        if url and title:
            first, first_line = self.plan.titles.setdefault(url, (title, line))
            if first != title:
                cause = f"Line {first_line} gives this URL another title: {first!r}."
                self.problems.add(line, cause, "release", title)
        when = None
        if zone == "" and account:
            zone = account.zone
        if at and zone:
            try:
                when = when_resolve(at, zone)
            except FieldRefused as refusal:
                self.problems.add(line, str(refusal), refusal.field, cells.get(refusal.field, ""))
        if not account:
            return
        text = cells["text"]
        refusals = copy_refusals(text, warning or "", account)
        group = Group(sequence or "", url or "", account.pk)
        if sequence and url and when and occurrence is not None:
            warning = warning if "content_warning" in cells else None
            row = Row(line, sequence, url, account, when, text, warning, occurrence, refusals)
            self.plan.groups[group].append(row)
        else:
            self.plan.incomplete.add(group)
            for refused in refusals:
                self.problems.add(line, *refused)

    def _account(self, label: str) -> Account:
        if account := self.accounts.get(account_label(_given(label))):
            return account
        alike = [known for known in self.accounts if known.casefold() == label.casefold()]
        if len(alike) == 1:
            return self.accounts[alike[0]]
        hint = suggestion(label, self.accounts) or " Add it first, in the admin or by add_accounts."
        raise FieldRefused("account", f"Unknown account.{hint}")


def _given(value: str) -> str:
    if not value:
        raise FieldRefused("", "This cell is empty.")
    return value


@cache
def _field(model: type[Model], name: str) -> Any:
    return model._meta.get_field(name)


def _length_problem(value: str, model: type[Model], name: str) -> str:
    limit = _field(model, name).max_length
    if len(value) > limit:
        return f"This has {len(value):,} characters, and the limit is {limit:,}."
    return ""


def _name(typed: str, model: type[Model], name: str) -> str:
    """One line that fits this field. A name that was wrapped inside its cell is joined up."""
    value = " ".join(filter(None, map(str.strip, typed.replace("\t", "\n").split("\n"))))
    if _CONTROL.search(value):
        raise FieldRefused(name, "This has a control character in it.")
    if problem := _length_problem(value, model, name):
        raise FieldRefused(name, problem)
    return value


def _url(typed: str) -> str:
    if problem := _length_problem(_given(typed), Release, "url"):
        raise FieldRefused("url", problem)
    try:
        _field(Release, "url").run_validators(typed)
        if typed.isprintable():
            return typed
    except ValidationError:
        pass
    raise FieldRefused("url", "This is not a web address such as https://example.org/essay.")


def _without_duplicates(rows: list[Row], problems: Problems) -> list[Row]:
    kept = []
    by_occurrence: dict[str, Row] = {}
    by_post: dict[object, Row] = {}
    for row in rows:
        named = by_occurrence.setdefault(row.occurrence, row) if row.occurrence else row
        twin = by_post.setdefault((row.when.instant, row.text), row)
        if named is not row:
            cause = f"Line {named.line} has the same sequence, release, account and occurrence."
            problems.add(row.line, cause, "occurrence", row.occurrence)
        elif twin is not row and not (row.occurrence and twin.occurrence):
            cause = f"This row is a duplicate of line {twin.line}, and would be posted twice."
            problems.add(row.line, cause, "text", row.text)
        else:
            kept.append(row)
    return kept
