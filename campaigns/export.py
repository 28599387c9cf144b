"""The record of every placement, in a form that other programs can read."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from io import StringIO
from typing import Any

from django.db.models import QuerySet

from campaigns.models import Placement, Release, Sequence
from campaigns.states import State
from channels.errors import FieldRefused
from channels.models import Account

Record = dict[str, Any]

# Each field and where it is stored. Nothing else is read, so no secret can get out.
_SOURCES = {
    "key": "key",
    "sequence": "sequence__name",
    "release": "release__title",
    "url": "release__url",
    "account": "account__label",
    "network": "account__network",
    "occurrence": "occurrence",
    "text": "rendering__text",
    "thread": "rendering__thread",
    "content_warning": "rendering__content_warning",
    "local_time": "local_time",
    "zone": "zone",
    "instant": "instant",
    "state": "state",
    "cause": "cause",
    "reason": "reason",
    "published_at": "published_at",
    "remote_id": "remote_id",
    "remote_url": "remote_url",
    "verified": "verified",
    "delivery": "delivery",
    "attempts": "attempts",
}
FIELDS = tuple(_SOURCES)
_OPTIONAL = ("thread", "content_warning", "cause", "reason", "remote_id", "remote_url")
_PAGE = 2000
# JSON allows these unescaped, but they end a line for some readers, or drive a terminal.
_RAW = re.compile("[\x7f-\x9f\u2028\u2029]")
_FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@＝＋－＠]")


def placements_select(
    *, release: str | None = None, account: str | None = None, sequence: str | None = None
) -> QuerySet[Placement]:
    """By URL, label and name. One that does not exist is refused, not taken for an empty record."""
    placements = Placement.objects.all()
    for name, known, by, value in (
        ("release", Release.objects, "URL", release),
        ("account", Account.objects, "label", account),
        ("sequence", Sequence.objects, "name", sequence),
    ):
        if value is not None:
            if not (found := known.filter(**{by.lower(): value}).first()):
                raise FieldRefused(name, f"No {name} has the {by} {value!r}.")
            placements = placements.filter(**{name: found})
    return placements


def ledger_records(placements: QuerySet[Placement]) -> Iterator[Record]:
    """Oldest first. Read by pages, so that a slow reader holds nothing open in the database."""
    ids, last = placements.order_by("pk").values_list("pk", flat=True), 0
    while page := list(ids.filter(pk__gt=last)[:_PAGE]):
        last = page[-1]
        rows = placements.filter(pk__range=(page[0], last)).order_by("pk")
        for payload, *values in rows.values_list("payload", *_SOURCES.values()):
            record = dict(zip(FIELDS, values, strict=True))
            if payload and record["state"] != State.DRAFT:
                record["text"], *record["thread"] = payload["parts"]
                record["content_warning"] = payload["content_warning"]
            record["key"] = str(record["key"])
            record["instant"] = utc(record["instant"])
            record["published_at"] = record["published_at"] and utc(record["published_at"])
            for name in _OPTIONAL:
                record[name] = record[name] or None
            yield record


def utc(instant: datetime) -> str:
    return instant.isoformat().replace("+00:00", "Z")


def as_jsonl(records: Iterable[Record]) -> Iterator[str]:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    for record in records:
        yield _RAW.sub(lambda raw: f"\\u{ord(raw[0]):04x}", encode(record)) + "\n"


def as_csv(records: Iterable[Record]) -> Iterator[str]:
    buffer = StringIO()
    writer = csv.writer(buffer)

    def line(cells: Iterable[Any]) -> str:
        buffer.seek(0)
        buffer.truncate()
        # The apostrophe is how a spreadsheet is told that a cell is text.
        writer.writerow([f"'{c}" if type(c) is str and _FORMULA.match(c) else c for c in cells])
        return buffer.getvalue()

    yield line(FIELDS)
    for record in records:
        if thread := record["thread"]:
            record = {**record, "thread": json.dumps(thread, ensure_ascii=False)}
        yield line(record.values())


FORMATS = {"jsonl": as_jsonl, "csv": as_csv}
