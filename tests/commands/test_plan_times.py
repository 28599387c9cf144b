from datetime import datetime

import pytest

from campaigns.plans.times import date_orders, time_parse
from channels.errors import FieldRefused
from tests.commands.running import row


def parse(typed):
    return time_parse(typed, next(iter(date_orders([typed])), None))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *(
            (typed, "2027-03-25 09:00")
            for typed in (
                "2027-03-25T09:00:00",
                "2027/3/25  9:00",
                "25.03.2027 09:00",
                "25/03/2027, 09:00",
                "3/25/2027 9:00\u202fAM",
                "3/25/27 9:00",
                "25 Mar 2027 09:00",
                "25-Mar-27 9:00",
                "Thursday, March 25th, 2027 at 9 a.m.",
            )
        ),
        ("03.03.2027 12:05 am", "2027-03-03 00:05"),
        ("25 Sept 2027 12:05PM", "2027-09-25 12:05"),
        ("2027-03-25 09:00:07.25", "2027-03-25 09:00:07.250"),
        ("2027-03-25T09:00:07.123456789Z", "2027-03-25 09:00:07.123456Z"),
        ("2027-03-25 09:00 UTC", "2027-03-25 09:00Z"),
        ("2027-03-25 09:00 -0330", "2027-03-25 12:30Z"),
        ("2027-03-25 09:00 GMT+1", "2027-03-25 08:00Z"),
    ],
)
def test_it_reads_times_as_people_write_them(typed, meant):
    assert parse(typed) == datetime.fromisoformat(meant)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("25 Mar 2027", "no time of day"),
        ("2027-03-25 9", "no time of day"),
        ("2027-03-25+01:00", "not a date and time"),
        ("2027-03-25 09:00 CST", "not a date and time"),
        ("46471.375", "a number of days"),
        ("2027-02-30 09:00", "no such date"),
        ("2027-03-25 09:00+25:00", "14 hours"),
        ("2027-03-25 13:00 PM", "1 to 12"),
        ("Mon 25 Mar 2027 09:00", "another weekday: Thu"),
        ("03.04.2027 09:00", "day or the month comes first"),
        ("27/03/25 09:00", "day or the month comes first"),
    ],
)
def test_it_refuses_a_time_that_it_would_have_to_guess(typed, cause):
    with pytest.raises(FieldRefused, match=cause):
        parse(typed)


def test_one_date_settles_the_order_for_the_whole_file(desk):
    desk.load(row(when="03/04/2097 09:00"), row(when="25/04/2097 09:00"))
    assert desk.fields("local_time") == [("2097-04-03T09:00:00",), ("2097-04-25T09:00:00",)]


def test_it_asks_for_the_order_and_holds_the_file_to_it(desk):
    mdy = ["--date-order", "mdy"]
    assert "--date-order" in desk.refuse(row(when="03/04/2097 09:00"))
    assert "Use one order" in desk.refuse(row(when="25/4/2097 9:00"), row(when="4/26/2097 9:00"))
    assert "in the order mdy" in desk.refuse(row(when="25/04/2097 09:00"), options=mdy)
    desk.load(row(when="03/04/2097 09:00"), options=mdy)
    assert desk.fields("local_time") == [("2097-03-04T09:00:00",)]


def test_an_offset_fixes_the_instant_and_the_zone_shows_it(desk):
    desk.load(row(when="2097-03-02T09:00:00Z", zone="Asia/Tokyo"))
    assert desk.fields("local_time", "zone", "instant") == [
        ("2097-03-02T18:00:00", "Asia/Tokyo", "2097-03-02T09:00:00Z")
    ]


def test_it_points_out_past_missing_and_repeated_times(desk, clock):
    clock.move_to(datetime.fromisoformat("2027-03-01T00:00Z"))
    times = ["2027-02-01 09:00", "2027-03-28 02:30", "2027-10-31 02:30", "2027-10-31 02:30+01:00"]
    rows = [row(when=when) for when in times]
    notes = desk.load(*rows).err.splitlines()
    assert "Line 2: 2027-02-01 09:00 Europe/Berlin is in the past" in notes[0]
    assert "Line 3: 2027-03-28 02:30 in Europe/Berlin does not exist" in notes[1]
    assert notes[2].endswith("This is the first.")
    assert notes[3].endswith("This is the second.")
    assert [instant[5:16] for (instant,) in desk.fields("instant")] == [
        "02-01T08:00",
        "03-28T01:30",
        "10-31T00:30",
        "10-31T01:30",
    ]
    assert desk.load(*rows).out == "Tides: 4 unchanged\n"


def test_a_span_of_hours_does_not_pass_for_an_offset_unremarked(desk):
    rows = [row(when=f"2097-03-02 09:00{end}") for end in ("-10:00", "+01:00", "Z")]
    assert "an offset from UTC that is not its zone's: line 2." in desk.load(*rows).err
