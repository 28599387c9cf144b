import pytest

from campaigns.slots.week import week_read, week_words
from channels.errors import Refused


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("weekdays at 09:00 and 17:00", ["Weekdays at 09:00 and 17:00"]),
        ("Mon-Fri 9am, 5.30 p.m.", ["Weekdays at 09:00 and 17:30"]),
        ("every day at noon.", ["Daily at 12:00"]),
        ("Tuesdays & Thurs: 12am\r\nSat to Sun 9", ["Tue and Thu at 00:00", "Weekends at 09:00"]),
        ("Fri–Mon\xa0０９：００", ["Mon, Fri, Sat and Sun at 09:00"]),
        ("mon 09:00, tue 10:00 10:00; wed 18h30", ["Mon at 09:00", "Tue at 10:00", "Wed at 18:30"]),
        (" ", []),
    ],
)
def test_a_week_as_people_type_it(text, words):
    assert week_words(keys := week_read(text)) == words
    assert week_read("\n".join(words)) == keys


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("09:00", "not clear"),
        ("weekdays", "not clear"),
        ("daily 09:00-17:00", "not clear"),
        ("daily 24:00", "not a time"),
        ("daily 13pm", "not a time"),
        ("daily 0900", "neither"),
        ("daily 9:5", "morning or afternoon"),
        ("weekdays at 9 and 5", "morning or afternoon"),
        ("daily except Sunday 09:00", "“except” is neither"),
        ("daily " + " ".join(f"10:{m:02}" for m in range(49)), "more than 48"),
        ("x" * 6000, "5,000 characters"),
    ],
)
def test_what_is_unclear_is_refused(text, problem):
    with pytest.raises(Refused, match=problem):
        week_read(text)
