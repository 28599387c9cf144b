from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from campaigns.clocks import when_resolve
from channels.errors import Refused


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("local", "zone", "instant"),
    [
        ("2027-03-22 09:00", "Europe/London", "2027-03-22 09:00"),
        ("2027-03-29 09:00", "Europe/London", "2027-03-29 08:00"),
        ("2027-03-16 07:30", "America/Los_Angeles", "2027-03-16 14:30"),
        ("2027-06-01 09:00", " asia/kathmandu ", "2027-06-01 03:15"),
    ],
)
def test_a_local_time_takes_the_offset_of_its_own_date(local, zone, instant):
    when = when_resolve(datetime.fromisoformat(local), zone)
    assert (when.instant, when.oddity) == (utc(instant), "")


@pytest.mark.parametrize("second", [False, True])
@pytest.mark.parametrize(
    ("local", "zone", "shown"),
    [
        ("2027-03-28 02:30", "Europe/Berlin", "03:30"),
        ("2027-10-03 02:15", "Australia/Lord_Howe", "02:45"),
    ],
)
def test_a_missing_time_moves_forward_by_the_gap(local, zone, shown, second):
    when = when_resolve(datetime.fromisoformat(local), zone, second=second)
    assert f"{when.shown:%H:%M}" == shown
    assert "does not exist" in when.oddity


def test_a_repeated_time_is_the_first_unless_the_second_is_chosen():
    local = datetime(2027, 10, 31, 2, 30)
    first = when_resolve(local, "Europe/Berlin")
    second = when_resolve(local, "Europe/Berlin", second=True)
    assert (first.instant, second.instant) == (utc("2027-10-31 00:30"), utc("2027-10-31 01:30"))
    assert first.oddity.endswith("the first.")
    assert second.oddity.endswith("the second.")


def test_an_unknown_zone_is_refused_with_a_suggestion():
    with pytest.raises(Refused, match="Did you mean Europe/Berlin"):
        when_resolve(datetime(2027, 1, 1), "Europe/Berlni")


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.integers(0, 365 * 96).map(lambda n: utc("2027-01-01") + timedelta(minutes=15 * n)),
    st.sampled_from(["Europe/London", "America/Santiago", "Australia/Lord_Howe"]),
)
def test_an_instant_survives_being_stored_as_a_local_time(instant, zone):
    when = when_resolve(instant, zone)
    assert when.local == instant.astimezone(ZoneInfo(zone)).replace(tzinfo=None)
    assert when_resolve(when.local, zone, second=when.second).instant == instant
