"""The schedule as RFC 5545 text. Not built with icalendar, which is too slow for so many events."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.urls import reverse

from campaigns import clocks
from campaigns.models import Placement
from campaigns.states import STOPPED, State
from channels.models import Account

BACK, AHEAD = timedelta(days=14), timedelta(days=90)
MOST_BACK, MOST_AHEAD = 500, 1500
_STATUS: dict[str, str] = {
    State.DRAFT: "TENTATIVE",
    **dict.fromkeys((State.CANCELLED, *STOPPED), "CANCELLED"),
}
_AS_PLANNED = (State.SCHEDULED, State.QUEUED, State.SENDING, State.PUBLISHED)
_READ = (
    *("pk", "key", "version", "instant", "local_time", "zone", "state", "withdrawn"),
    *("remote_url", "release__title", "release__url", "account__label"),
)
_SPECIAL = re.compile(r"[\\;,]")
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029]")


def schedule_ics(account: Account | None, asked_at: str) -> bytes:
    now = clocks.now()
    site = settings.ONCEWARD_PUBLIC_URL or asked_at
    page = site + reverse("admin:campaigns_placement_change", args=["PK"])
    lines = [
        "BEGIN:VCALENDAR",
        "VERSION:2.0",
        "PRODID:-//Onceward//Schedule//EN",
        f"X-WR-CALNAME:{_text(f'Onceward: {account}' if account else 'Onceward')}",
        "REFRESH-INTERVAL;VALUE=DURATION:PT15M",
        "X-PUBLISHED-TTL:PT15M",
    ]
    stamp = _moment(now)
    for row in _nearest(account, now):
        lines += _event(row, stamp, page.replace("/PK/", f"/{row.pk}/"))
    lines.append("END:VCALENDAR")
    return b"\r\n".join(map(_folded, lines)) + b"\r\n"


def _nearest(account: Account | None, now: datetime) -> QuerySet[Any, Any]:
    placements = Placement.objects.all()
    if account:
        # With its states named, the account's index also narrows the time.
        placements = placements.filter(account=account, state__in=State.values)
    past = placements.filter(instant__gte=now - BACK, instant__lt=now).order_by("-instant")
    coming = placements.filter(instant__gte=now, instant__lt=now + AHEAD).order_by("instant")
    ids = [
        *past.values_list("pk", flat=True)[:MOST_BACK],
        *coming.values_list("pk", flat=True)[:MOST_AHEAD],
    ]
    return Placement.objects.filter(pk__in=ids).order_by("pk").values_list(*_READ, named=True)


def _event(row: Any, stamp: str, page: str) -> Iterator[str]:
    state = "withdrawn" if row.withdrawn else row.state
    prefix = "" if state in _AS_PLANNED else f"{state.capitalize()}: "
    planned = f"{state.capitalize()}. Planned for {row.local_time[:16].replace('T', ' ')}"
    about = [f"{planned} in {row.zone}.", row.release__url, row.remote_url]
    yield "BEGIN:VEVENT"
    yield f"UID:{row.key}"
    yield f"SEQUENCE:{row.version}"
    yield f"DTSTAMP:{stamp}"
    yield f"DTSTART:{_moment(row.instant)}"
    yield "DURATION:PT15M"
    yield "TRANSP:TRANSPARENT"
    yield f"STATUS:{'CANCELLED' if row.withdrawn else _STATUS.get(state, 'CONFIRMED')}"
    yield "SUMMARY:" + _text(f"{prefix}{row.release__title} ({row.account__label})")
    yield "DESCRIPTION:" + _text("\n".join(filter(None, about)))
    yield f"URL:{page}"
    yield "END:VEVENT"


def _moment(instant: datetime) -> str:
    return f"{instant:%Y%m%dT%H%M%SZ}"


def _text(value: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", _CONTROL.sub(" ", value)).replace("\n", "\\n")


def _folded(line: str) -> bytes:
    """Into 75 bytes at most, never inside a character."""
    rest, done = line.encode(), b""
    while len(rest) > 74:
        cut = 74
        while rest[cut] & 0xC0 == 0x80:
            cut -= 1
        rest, done = rest[cut:], done + rest[:cut] + b"\r\n "
    return done + rest
