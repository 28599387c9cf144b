import html
import json
import re
from datetime import UTC, datetime, timedelta
from io import StringIO

import pytest
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from campaigns.dragging import placement_drag
from campaigns.editing import placement_cancel
from campaigns.ledger import changing
from campaigns.models import Placement
from campaigns.pauses.stopping import pause_start
from campaigns.states import State
from channels.errors import Refused
from channels.models import Account
from tests.admin.pages import many, put_in, url, visit
from tests.factories import TESTER, armed, draft, fresh, make_release

CALENDAR = "/admin/calendar/"
VIEWS = ("month", "week", "list")
LA, LONDON = "America/Los_Angeles", "Europe/London"
FRIDAY = datetime(2027, 3, 12, 7, 30)  # US clocks go forward on the 14th, London's on the 28th


@pytest.fixture(autouse=True)
def _first_of_march(clock):
    clock.move_to(datetime(2027, 3, 1, 12, tzinfo=UTC))


def items(page):
    """Each item's spoken name, by its placement's id."""
    found = re.findall(r'id="item-(\d+)"[^>]*title="([^"]*)"', page.markup)
    return {int(pk): html.unescape(name) for pk, name in found}


def post(user, placement, when, zone=LA, **fields):
    fields = {"when": when, "zone": zone, "version": placement.version, **fields}
    return visit(user, "/admin/password_change/").client.post(
        f"{CALENDAR}{placement.pk}/move/", fields
    )


def drag(*args, **kwargs):
    return post(*args, **kwargs).json()


def test_a_time_beyond_a_clock_change_means_the_same_everywhere(editor, bluesky):
    placement = armed(bluesky, at=datetime(2027, 3, 16, 7, 30))
    assert visit(editor, url(placement)).fields["when"] == "2027-03-16T07:30"
    listed = visit(editor, url(Placement, "changelist")).text
    assert f"Tue 16 Mar, 07:30 {LA}" in listed
    for view in VIEWS:
        for zone, time in ((LA, "07:30"), ("UTC", "14:30")):
            page = visit(editor, f"{CALENDAR}?view={view}&date=2027-03-15&zone={zone}")
            assert items(page) == {placement.pk: f"bluesky: On tides, Tue 16 Mar {time}, Scheduled"}
    call_command("export_ledger", stdout=(out := StringIO()))
    record = json.loads(out.getvalue())
    assert record["local_time"].startswith("2027-03-16T07:30")
    assert datetime.fromisoformat(record["instant"]) == datetime(2027, 3, 16, 14, 30, tzinfo=UTC)


def test_days_are_those_of_the_viewers_zone_until_another_is_chosen(viewer, bluesky):
    sunday_night = draft(bluesky, at=datetime(2027, 3, 14, 23, 59))  # a day of 23 hours
    monday = draft(bluesky, at=datetime(2027, 3, 15))
    client = visit(viewer, "/").client
    client.cookies["zone"] = LA
    for zone, shown in (("", [sunday_night]), (LONDON, [])):
        days = client.get(CALENDAR, {"date": "2027-03-14", "zone": zone}).context["days"]
        assert [p for day in days for run in day.runs for p in run.placements] == shown
    assert list(items(visit(viewer, f"{CALENDAR}?date=2027-03-15&zone={LA}"))) == [monday.pk]


@pytest.mark.parametrize("view", VIEWS)
def test_filters(viewer, mastodon, bluesky, view):
    one, other = draft(mastodon, at=FRIDAY), draft(bluesky, at=FRIDAY)
    distant = draft(bluesky, at=FRIDAY + timedelta(days=200))
    with changing(TESTER) as changes:
        placement_cancel(changes, draft(mastodon, at=FRIDAY, release=one.release))

    def shown(query):
        return set(items(visit(viewer, f"{CALENDAR}?view={view}&{query}")))

    assert shown("date=2027-03-12") == {one.pk, other.pk}
    assert shown(f"date=2027-03-12&account={bluesky.pk}") == {other.pk}
    assert shown(f"release={one.release_id}") == {one.pk}
    assert shown(f"release={distant.release_id}") == {distant.pk}


@pytest.mark.parametrize(
    "query",
    ["zone=Mars", "date=0001-01-01", "date=soon", "view=year", f"account={10**30}", "release=x"],
)
def test_a_bad_choice_is_named_and_left_out(viewer, mastodon, query):
    placement = draft(mastodon, at=timedelta(days=1))
    page = visit(viewer, f"{CALENDAR}?{query}")
    assert f"The {query.partition('=')[0]} was left out" in page.text
    assert placement.pk in items(page)


def test_a_full_day_is_capped_and_its_list_has_the_rest(viewer, mastodon):
    def queries():
        with CaptureQueriesContext(connection) as made:
            for view in VIEWS:
                client.get(f"{CALENDAR}?view={view}")
        return len(made)

    client = visit(viewer, "/").client
    late = put_in(armed(mastodon, at=datetime(2027, 3, 3, 23), zone="UTC"), State.FAILED)
    few = queries()
    many(mastodon, 130)  # one an hour, from tomorrow's noon
    assert queries() == few

    month = visit(viewer, f"{CALENDAR}?view=month")
    assert "22 more 24 draft 1 failed" in month.text
    assert late.pk not in items(month)
    assert late.pk in items(visit(viewer, f"{CALENDAR}?view=month&moved={late.pk}"))
    pages = [visit(viewer, f"{CALENDAR}?view=list&page={number}") for number in (1, 2)]
    assert ["Later posts" in page.text for page in pages] == [True, False]
    listed = [pk for page in pages for pk in items(page)]
    assert sorted(listed) == sorted(Placement.objects.values_list("pk", flat=True))


def test_only_what_can_move_is_draggable(viewer, editor, approver, bluesky):
    fixed = [put_in(armed(bluesky), s) for s in (State.PUBLISHED, State.UNKNOWN, State.SENDING)]
    loose, live = draft(bluesky), armed(bluesky)
    missed = put_in(armed(bluesky), State.MISSED)

    def having(user, attribute):
        found = re.findall(rf'id="item-(\d+)"[^>]*{attribute}', visit(user, CALENDAR).markup)
        return set(map(int, found))

    assert having(editor, 'draggable="true"') == {loose.pk, live.pk, missed.pk}
    assert having(viewer, 'draggable="true"') == set()
    assert having(editor, "data-asks") == {live.pk, missed.pk}
    assert having(approver, "data-asks") == {missed.pk}
    for placement in fixed:
        assert "The change was not made" in drag(approver, placement, "2027-03-20T09:00")["words"]
        assert fresh(placement).when == placement.when


def test_a_post_under_a_pause_says_so(editor, bluesky):
    placement = armed(bluesky, at=timedelta(days=1))
    pause_start(editor, "News")
    assert items(visit(editor, CALENDAR))[placement.pk].endswith("Paused")


@pytest.mark.parametrize(
    ("zone", "to", "local", "utc"),
    [
        (LA, "2027-03-16T07:30", "2027-03-16T07:30", "14:30"),
        (LONDON, "2027-03-16T15:30", "2027-03-16T08:30", "15:30"),
        (LONDON, "2027-03-30T15:30", "2027-03-30T07:30", "14:30"),
        (LA, "2027-03-14T02:30", "2027-03-14T02:30", "10:30"),
    ],
)
def test_a_drag_keeps_the_time_seen_the_zone_and_the_key(approver, bluesky, zone, to, local, utc):
    placement = armed(bluesky, at=FRIDAY)
    answer = drag(approver, placement, to, zone)
    moved = fresh(placement)
    assert (moved.key, moved.zone, moved.state) == (placement.key, LA, State.SCHEDULED)
    assert (moved.local_time[:16], f"{moved.due_at:%H:%M}") == (local, utc)
    assert "It stays armed" in answer["words"]
    assert ("does not exist" in answer["words"]) == ("02:30" in to)
    assert ("for its audience in Los Angeles" in answer["words"]) == (zone == LONDON)

    assert drag(approver, placement, zone=zone, **answer["undo"])["moved"]
    assert fresh(placement).when == placement.when


def test_the_second_of_a_repeated_hour_is_not_moved_by_its_own_time(editor, bluesky):
    placement = armed(bluesky, at=datetime(2027, 11, 7, 9, 30, tzinfo=UTC))
    assert "already has that time" in drag(editor, placement, "2027-11-07T01:30")["words"]
    assert (fresh(placement).second, fresh(placement).state) == (True, State.SCHEDULED)


def test_an_editors_move_asks_for_review(editor, bluesky):
    placement = armed(bluesky, at=FRIDAY)
    assert "sends it back to review" in visit(editor, f"{CALENDAR}{placement.pk}/").text
    answer = drag(editor, placement, "2027-03-16T07:30")
    assert "back in review" in answer["words"]
    assert answer["undo"] is None
    assert (fresh(placement).state, fresh(placement).key) == (State.DRAFT, placement.key)
    assert "Waiting for review" in visit(editor, "/").text


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"version": 0}, "has changed since you saw it"),
        ({"version": ""}, "Give the version"),
        ({"when": "2027-02-01T07:30"}, "has passed"),
        ({"when": "2027-02-30T07:30"}, "Give a date and a time"),
        ({"when": "9999-12-31T23:59"}, "year 9999"),
        ({"zone": "Mars"}, "Unknown time zone"),
    ],
)
def test_a_refused_move_changes_nothing(editor, bluesky, fields, why):
    placement = armed(bluesky, at=FRIDAY)
    answer = drag(editor, placement, **{"when": "2027-03-16T07:30", **fields})
    assert not answer["moved"]
    assert why in answer["words"]
    assert fresh(placement).version == placement.version


def test_roles(viewer, bluesky):
    placement = armed(bluesky, at=FRIDAY)
    assert post(viewer, placement, "2027-03-16T07:30").status_code == 403
    with pytest.raises(Refused, match="right"):
        placement_drag(placement.pk, datetime(2027, 4, 1), LA, viewer, version=placement.version)
    assert fresh(placement).version == placement.version
    assert 'id="move"' not in visit(viewer, f"{CALENDAR}{placement.pk}/").markup
    nobody = User.objects.create_user("new", is_staff=True)
    assert {visit(nobody, f"{CALENDAR}{end}").status for end in ("", f"{placement.pk}/")} == {403}


def test_markup_stays_text(editor, bluesky):
    markup = '"><marquee>'
    placement = put_in(armed(bluesky, markup, release=make_release(markup)), State.FAILED, markup)
    Account.objects.update(label=markup, network=markup)
    for end in (*(f"?view={view}" for view in VIEWS), f"?zone={markup}", f"{placement.pk}/"):
        page = visit(editor, CALENDAR + end)
        assert "&lt;marquee&gt;" in page.markup
        assert "<marquee>" not in page.markup
