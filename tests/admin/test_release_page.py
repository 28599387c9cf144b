"""The release page, and moving, cancelling and withdrawing from it."""

import re
from datetime import datetime, timedelta

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from playwright.sync_api import expect

from campaigns.models import Placement
from campaigns.states import State
from channels.sandbox import Fault
from publishing.once import publish_due
from publishing.timeline import placement_timeline
from tests.admin.pages import Page, many, put_in, url, visit
from tests.browser import chromium, faults, log_in
from tests.factories import arm, armed, draft, fresh, make_release

# The clocks go forward on 8 March 2099 in Los Angeles, and on the 29th in Berlin.
NINE = datetime(2099, 3, 2, 9)
MARKUP = "<img src=x onerror=alert(1)>"


def address(name, row, query=""):
    return reverse(f"admin:{name}", args=[row.pk]) + query


@pytest.fixture
def launch(mastodon, bluesky):
    first = draft(mastodon, at=NINE)
    same = {"release": first.release, "sequence": first.sequence}
    later = draft(mastodon, at=NINE + timedelta(days=3), occurrence="day-3", **same)
    arm(*(placements := [first, draft(bluesky, at=NINE, **same), later]))
    return placements


def test_the_grid_has_accounts_by_occurrence(viewer, launch):
    put_in(launch[0], State.PUBLISHED, remote_url="https://social.example/1")
    put_in(launch[1], State.REJECTED, "Too rude.")
    page = visit(viewer, address("release", launch[0].release))
    ((_, (grid,)),) = page.response.context["sequences"]
    assert grid.occurrences == ["launch", "day-3"]
    assert [cells for _, cells in grid.rows] == [[launch[1], None], [launch[0], launch[2]]]
    assert "Rejected Mon 2 Mar 2099, 09:00 Too rude." in page.text
    assert 'href="https://social.example/1"' in page.markup
    assert not re.search("Withdraw|Move all|Cancel all", page.text)


def test_each_sequence_has_its_own_pause(editor, launch):
    page = visit(editor, address("release", launch[0].release))
    assert f"{reverse('admin:pause_start')}?sequence={launch[0].sequence_id}" in page.markup


def test_a_large_release_costs_no_more_queries_and_shows_everything(viewer, mastodon):
    def queries(release, query=""):
        with CaptureQueriesContext(connection) as made:
            page = visit(viewer, address("release", release, query))
        return len(made), set(re.findall(r"placements/(\d+)/timeline", page.markup))

    few, large = many(mastodon, 2).release, many(mastodon, 150).release
    queries(few)
    (count, first), (_, second) = queries(large), queries(large, "?page=2")
    assert (count, len(first), len(first | second)) == (queries(few)[0], 96, 150)


def test_the_timeline_folds_the_machinery_away(viewer, mastodon, network, clock):
    placement = armed(mastodon, thread=["Two", "Three"])
    for _ in range(2):
        network.fail(Fault.RATE_LIMIT, seconds=100)
        publish_due()
        clock.shift(timedelta(seconds=110))
    publish_due()
    moments = placement_timeline(fresh(placement)).moments
    assert [(m.title, m.times) for m in moments if m.title != "Found not to be on the network"] == [
        ("Planned", 1),
        ("Approved and armed", 1),
        ("Had to wait", 2),
        ("Published, all 3 parts", 1),
    ]
    client = visit(viewer, "/admin/").client
    client.cookies["zone"] = "Asia/Kolkata"
    text = Page(client, client.get(address("placement_timeline", placement))).text
    assert f"{moments[0].at + timedelta(hours=5.5):%H:%M}" in text


def test_an_approvers_move_keeps_wall_times_keys_and_arming(approver, launch):
    out = put_in(launch[2], State.UNKNOWN)
    preview = visit(approver, address("sequence_move", out.sequence, "?days=14&hours=1"))
    assert "1 on the way or in doubt" in preview.text
    assert fresh(launch[0]).when == launch[0].when
    assert "Moved 2 placements" in preview.send().text
    assert "not moved again" in preview.send().text
    moved = [fresh(placement) for placement in launch]
    assert [(p.state, p.key) for p in moved] == [(p.state, p.key) for p in launch]
    assert [p.when.shown for p in moved] == [datetime(2099, 3, 16, 10)] * 2 + [out.when.shown]
    assert [p.due_at - was.instant for p, was in zip(moved[:2], launch, strict=False)] == [
        timedelta(days=14, hours=1),
        timedelta(days=14),
    ]


def test_an_editors_move_to_a_new_start_goes_to_review(editor, launch):
    preview = visit(editor, address("sequence_move", launch[0].sequence, "?start=2099-04-01T08:30"))
    assert "Back to review" in preview.send().text
    assert [(fresh(p).state, f"{fresh(p).when.shown:%d %H:%M}") for p in launch] == [
        ("draft", "01 08:30"),
        ("draft", "01 08:30"),
        ("draft", "04 08:30"),
    ]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("start=2001-01-01T09:00", "has passed"),
        ("start=9999-12-31T09:00", "not between"),
        ("start=2200-12-31T09:00", "not between"),
        ("start=soon", "Give a date and a time"),
        ("start=2099-04-01T09:00&days=1", "not both"),
        ("days=99999999999", "less than or equal"),
        ("days=0", "where it is"),
    ],
)
def test_a_bad_move_is_refused(approver, launch, query, words):
    page = visit(approver, address("sequence_move", launch[0].sequence, f"?{query}"))
    assert words in page.text
    page.send()
    assert [fresh(p).when for p in launch] == [p.when for p in launch]


def test_a_sequence_is_cancelled(editor, launch):
    put_in(launch[0], State.PUBLISHED)
    page = visit(editor, address("sequence_cancel", launch[0].sequence))
    assert "1 already published stays up" in page.text
    assert "Cancelled 2 placements" in page.send(reason="Too late").text
    assert [fresh(p).state for p in launch] == ["published", "cancelled", "cancelled"]


def test_each_act_is_refused_to_a_role_that_lacks_it(viewer, editor, launch):
    release, sequence = launch[0].release, launch[0].sequence
    nobody = User.objects.create(username="nobody", is_staff=True)
    withdraw = address("release_withdraw", release)
    for page in (address("release", release), address("placement_timeline", launch[0]), withdraw):
        assert visit(nobody, page).status == 403
    for name in ("sequence_move", "sequence_cancel"):
        assert visit(viewer, address(name, sequence)).send(days=1).status == 403
    for data in ({"act": "withdraw"}, {"act": "delete"}, {"vouch": 1}):
        assert visit(viewer, withdraw).send(data).status == 403
    assert {fresh(p).state for p in launch} == {"scheduled"}
    assert visit(editor, withdraw).send(act="withdraw").send(act="delete").status == 403
    assert visit(editor, withdraw).send(vouch="9" * 30).status == 404
    assert not Placement.objects.exclude(delete_for="").exists()


def test_a_withdrawn_unknown_one_cannot_be_sent(approver, mastodon):
    placement = put_in(armed(mastodon), State.UNKNOWN)
    page = visit(approver, url(placement))
    visit(approver, address("release_withdraw", placement.release)).send(act="withdraw")
    assert "cannot be sent" in page.send(act="send", attempt="None").text
    assert 'value="send"' not in visit(approver, url(placement)).markup


def test_markup_stays_text(approver, mastodon):
    placement = armed(mastodon, release=make_release(MARKUP, proposition=MARKUP), occurrence=MARKUP)
    put_in(placement, State.REJECTED, MARKUP, remote_url="javascript:alert(1)")
    withdraw = address("release_withdraw", placement.release)
    pages = [
        address("release", placement.release),
        address("placement_timeline", placement),
        address("sequence_move", placement.sequence, "?days=1"),
        address("sequence_cancel", placement.sequence),
        url(placement),
        url(Placement, "changelist"),
    ]
    seen = [visit(approver, page) for page in pages]
    seen.append(visit(approver, withdraw).send(act="withdraw", reason=MARKUP))
    for page in seen:
        assert MARKUP in page.text
        assert MARKUP not in page.markup
        assert "javascript:" not in page.markup


@pytest.mark.browser
def test_an_approver_reads_a_history_and_withdraws(live_server, approver, mastodon, network):
    placement = armed(mastodon, thread=["Two"])
    publish_due()
    errors, start = [], live_server.url + address("release", placement.release)
    with chromium() as browser:
        page = log_in(browser, live_server.url, "approver", errors)
        page.goto(start)
        page.get_by_role("link", name="History").click()
        expect(page.get_by_role("dialog")).to_contain_text("Published, all 2 parts")
        page.keyboard.press("Escape")
        assert faults(page) == []
        page.get_by_role("link", name="Withdraw").click()
        page.get_by_role("button", name="Withdraw the release").click()
        expect(page.get_by_role("link", name="View post")).to_have_count(2)
        page.get_by_role("button", name="Delete 2 posts").click()
        expect(page.get_by_text("2 posts are being deleted")).to_be_visible()
    publish_due()
    assert (errors, network.posts()) == ([], [])
    page = visit(approver, address("release_withdraw", placement.release))
    assert "Every post is off the networks" in page.text
    for state, listed in {"gone": [], "still_up": [], "withdrawn": [placement]}.items():
        page = visit(approver, f"{url(Placement, 'changelist')}?state={state}")
        assert list(page.response.context["cl"].result_list) == listed
