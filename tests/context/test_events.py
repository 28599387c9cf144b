from datetime import UTC, datetime

import pytest

from campaigns.quiet.calendars import calendar_parse
from campaigns.quiet.events import Unreadable, occurrences_read
from channels.errors import Refused
from tests.context.conftest import MONDAY, ics

AT_NINE = "DTSTART:20310304T090000Z\nDURATION:PT1H"


def read(body):
    found = occurrences_read(body, MONDAY, datetime(2031, 4, 10, tzinfo=UTC))
    return [f"{start[5:]} {end[5:]}".replace(":00+00:00", "Z") for _, start, end in found]


@pytest.mark.parametrize(
    ("event", "spans"),
    [
        ("DTSTART;VALUE=DATE:20310304", ["03-04T00:00:00 03-05T00:00:00"]),
        ("DTSTART:20310304\nDTEND:20310304", ["03-04T00:00:00 03-05T00:00:00"]),
        ("DTSTART;VALUE=DATE:19800304\nRRULE:FREQ=YEARLY", ["03-04T00:00:00 03-05T00:00:00"]),
        ("DTSTART:20310304T090000\nDURATION:PT2H", ["03-04T09:00:00 03-04T11:00:00"]),
        ("DTSTART:20300101T000000Z\nDTEND:20320101T000000Z", ["01-01T00:00Z 01-01T00:00Z"]),
        (
            "DTSTART;TZID=AUS Eastern Standard Time:20310305T090000\nDURATION:PT1H",
            ["03-04T22:00Z 03-04T23:00Z"],
        ),
        (f"{AT_NINE}\nSTATUS:CANCELLED", []),
    ],
)
def test_events_as_publishers_write_them(event, spans):
    assert read(ics(event)) == spans


@pytest.mark.parametrize("line_end", [b"\r\n", b"\r", b"  \n"])
def test_line_ends_change_nothing(line_end):
    assert read(ics(AT_NINE).replace(b"\n", line_end)) == ["03-04T09:00Z 03-04T10:00Z"]


def test_a_series_keeps_its_local_time_and_its_exceptions():
    london = ";TZID=Europe/London:2031"
    body = ics(
        f"UID:a\nDTSTART{london}0310T090000\nDURATION:PT1H\nRRULE:FREQ=WEEKLY\n"
        f"EXDATE{london}0317T090000",
        f"UID:a\nRECURRENCE-ID{london}0324T090000\nDTSTART{london}0325T150000\nDURATION:PT1H",
        f"UID:a\nRECURRENCE-ID{london}0407T090000\nDTSTART{london}0407T090000\nSTATUS:CANCELLED",
    )
    assert [span[:12] for span in read(body)] == ["03-10T09:00Z", "03-25T15:00Z", "03-31T08:00Z"]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (ics(f"{AT_NINE}\nRRULE:FREQ=SECONDLY"), "more often than once an hour"),
        (ics(f"{AT_NINE}\nRRULE:FREQ=HOURLY;BYMINUTE=0,1"), "more often than once an hour"),
        (ics(f"{AT_NINE}\nRRULE:FREQ=DAILY;INTERVAL=0"), "more often|cannot be read"),
        (ics(f"{AT_NINE}\nRRULE:FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30"), "never comes"),
        (
            ics("SUMMARY:Vote\nDTSTART;TZID=Mars:20310304T090000"),
            "“Vote” is in the time zone “Mars”",
        ),
        (ics("DTSTART:soon"), "DTSTART that cannot be read"),
        (ics(AT_NINE)[:-20], "cut short"),
        (b"<html>Sign in</html>", "not an iCalendar"),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(body, words):
    with pytest.raises(Unreadable, match=words):
        read(body)


def test_two_files_may_define_one_zone_differently():
    def hour(offset):
        zone = (
            "BEGIN:VTIMEZONE\nTZID:Customized Time Zone\nBEGIN:STANDARD\nDTSTART:16010101T000000\n"
            f"TZOFFSETFROM:{offset}\nTZOFFSETTO:{offset}\nEND:STANDARD\nEND:VTIMEZONE\n"
        )
        body = ics("DTSTART;TZID=Customized Time Zone:20310304T090000\nDURATION:PT1H", head=zone)
        return calendar_parse(body, MONDAY)[0][1].hour

    assert (hour("+0200"), hour("-0500")) == (7, 14)
    with pytest.raises(Refused, match="5 MB"):
        calendar_parse(bytes(5_000_001), MONDAY)
