"""Reading a calendar, uploaded or subscribed. Nothing here uses the database."""

import json
import subprocess
import sys
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

from campaigns.models.quiet import QuietTime
from campaigns.sources import document_fetch
from channels.errors import Refused
from channels.text import printable

MAX_BYTES = 5_000_000
HORIZON = timedelta(days=730)
_SECONDS = 20
_EXPAND_EVERY = timedelta(days=7)  # even if it has not changed, as the horizon moves

Span = tuple[str, datetime, datetime, bool]  # a `QuietSpan`'s event, start, end and floating


@dataclass(frozen=True)
class Events:
    spans: list[Span]
    validators: dict[str, str] = field(default_factory=dict)


def span_of(event: str, start: str, end: str) -> Span:
    first, last = datetime.fromisoformat(start), datetime.fromisoformat(end)
    return event, first.replace(tzinfo=UTC), last.replace(tzinfo=UTC), not first.tzinfo


def calendar_parse(body: bytes, now: datetime) -> list[Span]:
    """In a process of its own: a rule can take any time to expand, and the library keeps the first
    definition that it meets of a zone's name, such as Outlook's "Customized Time Zone"."""
    if len(body) > MAX_BYTES:
        raise Refused(f"A calendar may have {MAX_BYTES // 1_000_000} MB at most.")
    window = [(now - timedelta(days=2)).isoformat(), (now + HORIZON).isoformat()]
    command = [sys.executable, "-P", str(Path(__file__).with_name("events.py")), *window]
    try:
        done = subprocess.run(command, input=body, capture_output=True, timeout=_SECONDS)
    except subprocess.TimeoutExpired:
        raise Refused(f"The calendar's events took more than {_SECONDS} s to work out.") from None
    said = "The calendar could not be read." if done.returncode else json.loads(done.stdout)
    if isinstance(said, str):
        raise Refused(printable(said, 400))
    return [span_of(printable(event, 200), start, end) for event, start, end in said]


def calendar_is_spent(quiet_time: QuietTime, now: datetime) -> bool:
    return not quiet_time.expanded_at or now - quiet_time.expanded_at > _EXPAND_EVERY


def calendar_fetch(quiet_time: QuietTime, now: datetime) -> Events | None:
    """None if it has not changed."""
    validators = {} if calendar_is_spent(quiet_time, now) else quiet_time.validators
    document = document_fetch(quiet_time.url, "text/calendar,*/*;q=0.5", validators)
    return Events(calendar_parse(document.body, now), document.validators) if document else None
