"""A year of slots through the dispatcher, judged by a count that shares no code with it."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
import time_machine
from django.utils import timezone

from campaigns import clocks
from campaigns.arming import sequences_arm
from campaigns.ledger import changing
from campaigns.models import LedgerEntry, Placement, Sequence
from campaigns.models.slots import SlotRecord
from campaigns.slots.planning import queues_plan, slots_take
from campaigns.slots.queueing import queue_run, release_enqueue, slots_set
from campaigns.states import Event, State
from publishing.dispatcher import claim
from tests.factories import TESTER, connect
from tests.slots.conftest import written

START, END = datetime(2027, 1, 1, tzinfo=UTC), datetime(2028, 1, 1, tzinfo=UTC)
# A slot in the hour that each zone skips and in the one that it repeats. Sunday is 6.
WEEKS = {
    "Europe/London": [(6, "01:30")],
    "America/New_York": [(6, "01:30"), (6, "02:30")],
    "Australia/Sydney": [(6, "02:30"), (6, "03:30")],
    "Australia/Lord_Howe": [(6, "01:45"), (6, "02:15")],
    "America/Santiago": [(5, "23:30"), (6, "00:30")],
    "Asia/Kathmandu": [(2, "00:00")],
}
QUARTER = timedelta(minutes=15)


def expected_slots(zone):
    """By watching a wall clock: a time fires when it is first shown, or if the clocks jump over
    it, as long after the jump as it would have been."""
    zone, week, found, seen = ZoneInfo(zone), WEEKS[zone], set(), set()
    ticks = (START + QUARTER * n for n in range((END - START + timedelta(14)) // QUARTER))
    walls = ((tick, tick.astimezone(zone).replace(tzinfo=None)) for tick in ticks)
    wanted = {(day, int(at[:2]), int(at[3:])) for day, at in week}
    for (before, was), (tick, wall) in pairwise(walls):
        skipped = [
            (before + QUARTER * n, was + QUARTER * n) for n in range(1, (wall - was) // QUARTER)
        ]
        for instant, local in [*skipped, (tick, wall)]:
            if (local.weekday(), local.hour, local.minute) in wanted and local not in seen:
                seen.add(local)
                found.add(instant)
    return sorted(found)


def send(account):
    """Stands in for the workers, which have their own proof."""
    with changing(TESTER) as changes:
        for placement in Placement.objects.filter(account=account, state=State.QUEUED).locked():
            changes.move(placement, State.PUBLISHED, Event.PUBLISHED, published_at=changes.now)


def dispatch(account, user):
    while claim(wake=False):
        pass


def cron(account, user):
    queues_plan()
    dispatch(account, user)


def run_now(account, user):
    queue_run(account, user)


def stale_claim(account, user):
    """A second dispatcher that saw the same item due, and then waited for the account's lock."""
    slots_take([account.pk])


OVERLAPS = [
    [cron],
    [dispatch],
    [run_now, cron],
    [dispatch, run_now, stale_claim],
    [stale_claim, cron, cron],
]


@pytest.mark.parametrize("zone", WEEKS)
def test_a_year_of_outages_and_overlapping_runs(zone, network, approver, monkeypatch):
    dice, slots = random.Random(zone), expected_slots(zone)
    windows = {
        slot: min(max((following - slot) / 4, timedelta(hours=1)), timedelta(hours=18))
        for slot, following in pairwise(slots)
        if slot < END
    }
    outages = [START + timedelta(dice.uniform(0, 365)) for _ in range(6)]
    outages = [(start, start + timedelta(dice.uniform(1, 25))) for start in outages]
    runs = {slot + windows[slot] * dice.choice([0, 0, 0.3, 1, 1.01, 3]) for slot in windows}
    runs = sorted(at for at in runs if at < END and not any(a < at < b for a, b in outages))
    due = set()
    for at in [*runs, END]:
        latest = max(slot for slot in windows if slot <= at)
        if at - latest <= windows[latest]:
            due.add(latest)

    monkeypatch.setattr(clocks, "_server_time", timezone.now)
    with time_machine.travel(START, tick=False) as clock:
        account = connect(network, zone=zone)
        days = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
        slots_set(account, "\n".join(f"{days[day]} {at}" for day, at in WEEKS[zone]), approver)
        for number, at in enumerate([*runs, END]):
            if not Placement.objects.filter(state=State.SCHEDULED).exists():
                for extra in "abcdef":
                    release_enqueue(written(f"{number}{extra}"), [account], approver)
                sequences_arm(Sequence.objects.with_drafts(), approver, accept_warnings=True)
            clock.move_to(at)
            for runner in dice.choices(OVERLAPS, [3, 3, 1, 1, 1])[0]:
                runner(account, approver)
            send(account)

    records = list(SlotRecord.objects.order_by("instant"))
    assert [record.instant for record in records] == list(windows)
    assert len(windows) >= 52
    assert 10 < len(due) < len(windows) - 10
    assert {r.instant for r in records if r.outcome == "released"} == due
    assert {r.outcome for r in records if r.instant not in due} == {"abandoned"}
    published = list(Placement.objects.filter(state=State.PUBLISHED).order_by("pk"))
    assert [placement.instant for placement in published] == sorted(due)
    assert all(p.instant <= p.published_at <= p.instant + windows[p.instant] for p in published)
    claims = LedgerEntry.objects.filter(event=Event.CLAIMED).values_list("placement", flat=True)
    assert Counter(claims) == {placement.pk: 1 for placement in published}
    assert not Placement.objects.exclude(state__in=["published", "scheduled"]).exists()
