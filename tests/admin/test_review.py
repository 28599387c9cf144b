from datetime import UTC, datetime, timedelta

from campaigns.models import Placement, Sequence
from campaigns.states import State
from tests.admin.pages import many, url, visit
from tests.factories import add_picture, armed, draft, fresh, make_release

LATER = timedelta(days=2)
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
        "2099-03-02 09:00 Europe/Berlin 2099-03-02 08:00 UTC",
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
    placement = draft(mastodon, at=LATER)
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
    placement = draft(mastodon, at=LATER)
    page = review(approver, placement)
    visit(editor, url(placement.release)).send({"renderings-0-text": "Slipped in"})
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
    placement = draft(bluesky, "a" * 301, at=LATER)
    for act in ("submit", "arm"):
        page = review(approver, placement).send(act=act, accept_warnings="on")
        assert "The text is too long" in page.text
    assert (fresh(placement).state, fresh(placement.sequence).stage) == ("draft", "draft")


def test_an_archived_sequence_is_not_armed(approver, mastodon):
    placement = draft(mastodon, at=LATER)
    page = review(approver, placement)
    Sequence.objects.update(archived=True)
    assert "is archived" in page.send(act="arm").text
    assert fresh(placement).state == State.DRAFT


def test_it_shows_what_was_last_approved(editor, approver, mastodon):
    placement = armed(mastodon, "Old words", at=NINE)
    visit(approver, url(placement)).send(act="move", when="2099-03-02T10:00")
    visit(editor, url(placement)).send(act="move", when="2099-03-02T11:00")
    visit(editor, url(placement.release)).send({"renderings-0-text": "New words"})
    now, _, before = review(approver, placement).text.partition("When it was last approved")
    assert "New words" in now
    assert "Its time was 2099-03-02 10:00 Europe/Berlin. Old words" in before


def test_a_long_review_is_paged_and_armed_as_a_whole(editor, approver, mastodon):
    first = many(mastodon, 30)
    draft(mastodon, sequence=first.sequence, at=datetime(2099, 3, 29, 2, 30))
    page = review(approver, first)
    assert page.markup.count("<article") == 25
    assert "does not exist" in page.text, "a warning on a later page"

    onward = f"?page=2&seen={page.fields['fingerprint']}"
    assert review(approver, first, onward).markup.count("<article") == 6
    visit(editor, url(first)).send(act="move", zone="Asia/Tokyo")
    page = review(approver, first, onward)
    assert "changed while you were reading" in page.text
    assert "Asia/Tokyo" in page.text

    page.send(act="arm", accept_warnings="on")
    assert Placement.objects.filter(state=State.SCHEDULED).count() == 31
