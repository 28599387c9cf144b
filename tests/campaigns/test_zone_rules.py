import subprocess
import zoneinfo
from datetime import UTC, datetime, timedelta

import pytest
import tzdata

from campaigns import zone_rules
from campaigns.models import LedgerEntry, Placement, Sequence
from campaigns.slots.queueing import release_enqueue, slots_set
from campaigns.zone_rules import zone_rules_apply
from publishing.once import publish_due
from tests.factories import arm, armed, connect, draft, fresh
from tests.processes import program
from tests.slots.conftest import approve, plan, written

ZONE = "America/Vancouver"
NINE = datetime(2027, 11, 9, 9)
# In the later version the clocks go forward once more, on 1 November.
SOURCES = {"2027a": "-8 - PST", "2027b": "-8 - PST 2027 Nov 1\n-7 - MST"}


@pytest.fixture
def install(db, tmp_path, monkeypatch, clock):
    """Makes this machine's tzdata one of two versions, compiled to real TZif files."""
    zic = program("zic", "/usr/sbin/zic")
    for version, rules in SOURCES.items():
        (source := tmp_path / f"{version}.zi").write_text(f"Zone {ZONE} {rules}\n")
        subprocess.run([zic, "-d", tmp_path / version, source], check=True)

    def install(version):
        monkeypatch.setattr(tzdata, "IANA_VERSION", version)
        zoneinfo.reset_tzpath([tmp_path / version])
        zoneinfo.ZoneInfo.clear_cache()
        while zone_rules_apply():
            pass

    clock.move_to(datetime(2027, 10, 1, tzinfo=UTC))
    install("2027a")
    yield install
    zoneinfo.reset_tzpath([])
    zoneinfo.ZoneInfo.clear_cache()


def test_the_package_is_the_only_source():
    assert zoneinfo.TZPATH == ()


def test_the_local_time_wins_in_every_waiting_state(install, network, monkeypatch):
    monkeypatch.setattr(zone_rules, "_READ", 3)
    monkeypatch.setattr(zone_rules, "_MOVED", 2)
    on, off = connect(network, zone=ZONE), connect(network, "bluesky", zone=ZONE, enabled=False)
    others = [armed(on, at=NINE, zone="Europe/Berlin"), armed(on, at=NINE.replace(month=10))]
    moving = [draft(on, at=NINE), armed(on, at=NINE), armed(off, at=NINE)]
    install("2027b")
    for before in moving:
        now = fresh(before)
        assert (now.local_time, now.state, now.key) == (before.local_time, before.state, before.key)
        assert (before.instant.hour, now.instant.hour) == (17, 16)
        entry = now.ledger.last()
        assert (entry.by_person, entry.data["by"]) == (False, "zone_rules")
        assert f"The rules of {ZONE} changed (tzdata 2027b)" in entry.reason
    assert fresh(moving[1]).due_at.hour == 16
    assert [fresh(p).version for p in others] == [p.version for p in others]


def test_unchanged_rules_cost_one_query(install, django_assert_num_queries):
    with django_assert_num_queries(1):
        assert not zone_rules_apply()


def test_an_older_machine_moves_nothing_back_and_its_own_plans_are_corrected(
    install, network, clock
):
    account = connect(network, zone=ZONE)
    armed(account, at=NINE)
    install("2027b")
    install("2027a")
    armed(account, at=NINE)
    for version in ["2027b", "2027a"] * 3:
        clock.shift(timedelta(minutes=4))
        install(version)
    assert [p.instant.hour for p in Placement.objects.all()] == [16, 16]
    assert LedgerEntry.objects.filter(event="moved").count() == 2


@pytest.mark.parametrize(("window", "state"), [(None, "published"), (10, "missed")])
def test_a_time_that_has_now_passed_is_sent_or_reported(
    transactional_db, install, network, clock, window, state
):
    sequence = Sequence.objects.create(name="Launch", catch_up_minutes=window)
    arm(placement := draft(connect(network, zone=ZONE), at=NINE, sequence=sequence))
    clock.move_to(datetime(2027, 11, 9, 16, 30, tzinfo=UTC))
    install("2027b")
    publish_due()
    assert fresh(placement).state == state
    assert "That has passed" in placement.ledger.get(event="moved").reason


def test_a_queue_follows_before_its_slot_comes(install, network, clock, approver):
    clock.move_to(datetime(2027, 11, 8, 20, tzinfo=UTC))
    slots_set(account := connect(network, zone=ZONE), "daily at 09:00", approver)
    approve(sequence := release_enqueue(written("A"), [account], approver), approver)
    install("2027b")
    plan()
    assert sequence.placements.get().instant == datetime(2027, 11, 9, 16, tzinfo=UTC)
