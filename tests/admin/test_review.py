from datetime import UTC, datetime

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from campaigns.arming import sequence_submit
from campaigns.models import Placement, Sequence
from campaigns.states import State
from tests.admin.pages import many, url, visit
from tests.browser import chromium, faults, log_in
from tests.factories import add_picture, arm, armed, connect, draft, fresh, make_release

NINE = datetime(2099, 3, 2, 9)


def review(user, placement, query=""):
    return visit(user, url(placement.sequence, "review") + query)


def test_it_shows_exactly_what_would_be_sent(viewer, mastodon, bluesky):
    release = make_release()
    picture = add_picture(release, alt="A grey sea").file
    copy = {"thread": ["More"], "content_warning": "Sea", "language": "de", "visibility": "private"}
    page = review(viewer, draft(mastodon, "  Two\n\nlines ", at=NINE, release=release, **copy))
    assert ">  Two\n\nlines </div>" in page.markup
    assert picture.url in page.markup
    for shown in (
        mastodon.remote_name,
        "For its audience Mon 2 Mar 2099, 09:00 Europe/Berlin For you Mon 2 Mar 2099, 08:00 UTC",
        "Content warning: Sea",
        "Part 2: 7 / 500",
        "Alt: A grey sea",
        "Followers only · Language: de",
        "Accounts left out: bluesky",
    ):
        assert shown in page.text


def test_it_shows_the_link_card(viewer, bluesky):
    release = make_release(proposition="The moon is to blame.")
    page = review(viewer, draft(bluesky, attachment="card", release=release))
    assert f"On tides The moon is to blame. {release.url}" in page.text


def test_submit_send_back_and_arm(editor, approver, mastodon):
    placement = draft(mastodon, at=NINE)
    review(editor, placement).send(act="submit")
    assert placement.sequence.name in visit(approver, "/").text
    assert "Say what should change" in review(approver, placement).send(act="send_back").text
    review(approver, placement).send(act="send_back", comment="Shorter,\r\nplease")
    assert "approver sent this back: Shorter, please" in visit(editor, url(placement.sequence)).text
    page = review(approver, placement).send(act="arm")
    assert "Armed 1 placement." in page.text
    assert "Sent back by approver" in page.text
    assert fresh(placement).state == State.SCHEDULED


def test_a_stale_approval_is_refused(editor, approver, mastodon):
    placement = draft(mastodon, at=NINE)
    page = review(approver, placement)
    visit(editor, url(placement.release)).send({"copy-mastodon-text": "Slipped in"})
    assert "changed since you opened it" in page.send(act="arm", fingerprint=None).text
    page = page.send(act="arm", comment="Fine")
    assert "changed since you opened it" in page.text
    assert "Slipped in" in page.text
    assert page.fields["comment"] == "Fine"
    assert fresh(placement).state == State.DRAFT


def test_a_missing_local_time_is_flagged_before_arming(approver, mastodon, clock):
    clock.move_to(datetime(2027, 3, 1, tzinfo=UTC))
    placement = draft(mastodon)
    page = visit(approver, url(placement.sequence))
    page = page.send({"placements-0-when": "2027-03-28T02:30"}, _review="")
    page = page.send(act="arm")
    assert "2027-03-28 02:30 in Europe/Berlin does not exist" in page.text
    assert fresh(placement).state == State.DRAFT
    page.send(act="arm", accept_warnings="on")
    assert fresh(placement).due_at == datetime(2027, 3, 28, 1, 30, tzinfo=UTC)


def test_copy_that_would_be_refused_is_neither_submitted_nor_armed(approver, bluesky):
    placement = draft(bluesky, "a" * 301, at=NINE)
    for act in ("submit", "arm"):
        page = review(approver, placement).send(act=act, accept_warnings="on")
        assert "The text is too long" in page.text
    assert (fresh(placement).state, fresh(placement.sequence).stage) == ("draft", "draft")


def test_an_archived_sequence_is_not_armed(approver, mastodon):
    placement = draft(mastodon, at=NINE)
    page = review(approver, placement)
    Sequence.objects.update(archived=True)
    assert "is archived" in page.send(act="arm").text
    assert fresh(placement).state == State.DRAFT


def test_it_shows_what_was_last_approved(editor, approver, mastodon):
    placement = armed(mastodon, "Old words", at=NINE)
    visit(approver, url(placement)).send(act="move", when="2099-03-02T10:00")
    visit(editor, url(placement)).send(act="move", when="2099-03-02T11:00")
    visit(editor, url(placement.release)).send({"copy-mastodon-text": "New words"})
    markup = review(approver, placement).markup
    assert "<del>2099-03-02 10:00 Europe/Berlin</del> <ins>2099-03-02 11:00 Europe/Berlin" in markup
    assert "<del>Old</del><ins>New</ins> words" in markup


def test_a_long_review_is_paged_and_armed_as_a_whole(editor, approver, mastodon):
    first = many(mastodon, 30)
    draft(mastodon, sequence=first.sequence, at=datetime(2099, 3, 29, 2, 30))
    page = review(approver, first)
    assert page.markup.count("<article") == 25
    assert "The clocks change" in page.text, "a warning on a later page"

    onward = f"?page=2&seen={page.fields['fingerprint']}"
    assert review(approver, first, onward).markup.count("<article") == 6
    visit(editor, url(first)).send(act="move", zone="Asia/Tokyo")
    page = review(approver, first, onward)
    assert "changed while you were reading" in page.text
    assert "Asia/Tokyo" in page.text

    page.send(act="arm", accept_warnings="on")
    assert Placement.objects.filter(state=State.SCHEDULED).count() == 31


def test_times_are_the_audiences_and_the_viewers(client, viewer, mastodon):
    placement = draft(mastodon, at=NINE, zone="America/New_York")
    client.force_login(viewer)
    client.cookies["zone"] = "Asia/Tokyo"
    markup = client.get(url(placement.sequence, "review")).text
    for time in ("2 Mar 2099, 15:00", "2 Mar 2099, 09:00", "2 Mar 2099, 23:00"):
        assert time in markup


def test_it_shows_what_runs_nearby_on_that_account(viewer, editor, mastodon, bluesky):
    armed(mastodon, "One", at=NINE.replace(hour=7), release=make_release("Salt roads"))
    armed(mastodon, "Two", at=NINE.replace(day=4), release=make_release("Too far"))
    armed(bluesky, "Three", at=NINE, release=make_release("Elsewhere"))
    waiting = draft(mastodon, "Four", at=NINE.replace(minute=5), release=make_release("Kelp"))
    sequence_submit(waiting.sequence, editor)
    text = review(viewer, draft(mastodon, at=NINE)).text
    assert "account Salt roads 2 hours earlier Kelp 5 minutes later, not armed yet On tides" in text
    assert "No errors and no warnings" in text


def test_a_comment_decides_nothing_and_hides_no_change(editor, approver, viewer, mastodon):
    placement = draft(mastodon, at=NINE)
    review(approver, placement).send(act="send_back", comment="Shorter")
    assert review(viewer, placement).send(act="comment", comment="Hm").status == 403
    assert "Write your comment first" in review(editor, placement).send(act="comment").text
    assert "5,000 char" in review(editor, placement).send(act="comment", comment="a" * 5001).text

    page = review(editor, placement).send(act="comment", comment="Why?")
    assert "Comment by editor" in page.text
    assert "changed while" not in page.text
    assert fresh(placement.sequence).stage == "sent_back"
    assert "sent this back: Shorter" in visit(editor, url(placement.sequence)).text

    visit(editor, url(placement)).send(act="move", zone="Asia/Tokyo")
    assert "changed while you were reading" in page.send(act="comment", comment="So?").text


@pytest.mark.parametrize("act", ["arm", "send_back"])
def test_a_decision_leads_to_the_soonest_that_waits(editor, approver, mastodon, act):
    this, later, sooner = (draft(mastodon, f"No. {n}", at=NINE.replace(day=n)) for n in (2, 9, 5))
    draft(mastodon, "Not submitted", at=NINE.replace(day=1))
    for placement in (this, later, sooner):
        sequence_submit(placement.sequence, editor)
    assert review(editor, this).send(act=act, comment="So").status == 403
    page = review(approver, this).send(act=act, comment="So")
    assert f"Next to review {sooner.sequence} Starts" in page.text


def test_markup_stays_text(approver, mastodon):
    evil = "<b id=evil>"
    release, sequence = make_release(evil), Sequence.objects.create(name=evil)
    armed(mastodon, evil, at=NINE, release=release, sequence=sequence)
    placement = armed(mastodon, "Old", at=NINE)
    placement.release.renderings.update(text=evil)
    visit(approver, url(placement.sequence)).send(catch_up_minutes=30)
    page = review(approver, placement).send(act="comment", comment=evil)
    for shown in (page, page.send(act="arm", accept_warnings="on")):
        assert f"They are also in “{evil}”" in shown.text
        assert evil not in shown.markup


def test_its_queries_do_not_grow(approver, mastodon, bluesky):
    counts = []
    for account, count in ((mastodon, 2), (bluesky, 20)):
        first = many(account, count)
        with CaptureQueriesContext(connection) as queries:
            review(approver, first)
        counts.append(len(queries))
        arm(first)
    assert counts[1] <= counts[0]


@pytest.mark.browser
def test_a_duplicate_is_accepted_on_a_phone(live_server, approver, mastodon):
    armed(mastodon, at=NINE)
    again, errors = draft(mastodon, at=NINE), []
    address = live_server.url + url(again.sequence, "review")
    with chromium() as browser:
        page = log_in(browser, address, "approver", errors, viewport={"width": 390, "height": 800})
        button = page.get_by_role("button", name="Arm 1 placement")
        button.click()  # held back by the box
        assert faults(page) == []
        page.get_by_label("the same words go out twice").check()
        button.click()
        page.get_by_text("Accepted 1 warning").wait_for()
        assert page.get_by_text("Duplicate: this account would post").is_visible()
    assert (errors, fresh(again).state) == ([], State.SCHEDULED)


def test_it_says_where_alt_text_is_not_sent(viewer, network):
    add_picture(release := make_release(), alt="")
    page = review(viewer, draft(connect(network, "telegram"), release=release, at=NINE)).markup
    assert "Telegram takes no alt text for a picture" in page
    assert "has no alt text" not in page
