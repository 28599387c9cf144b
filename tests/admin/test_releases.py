from datetime import UTC, datetime, timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from campaigns.ledger import changing
from campaigns.models import LedgerEntry, Media, Placement, Release, Rendering, Sequence
from campaigns.states import Event, State
from channels.models import Account
from tests.admin.pages import put_in, url, visit
from tests.factories import (
    TESTER,
    add_picture,
    armed,
    connect,
    draft,
    fresh,
    image_bytes,
    make_release,
)

LATER = timedelta(days=2)
TIDES = {"title": "On tides", "url": "https://example.org/tides"}
FAMILY = "👨‍👩‍👧‍👦"


def upload(data=None, number=0):
    file = SimpleUploadedFile("sea.png", data or image_bytes())
    return {"media-TOTAL_FORMS": number + 1, f"media-{number}-file": file}


def test_it_stores_a_release_with_its_thread_and_picture(editor, mastodon, bluesky):
    copy = {"renderings-1-text": "One\r\ntwo", "renderings-1-thread": "Three\r\n\r\n --- \r\nFour"}
    page = visit(editor, url(Release, "add")).send(TIDES | copy | upload() | {"media-0-alt": "Sea"})
    assert page.saved
    rendering = Rendering.objects.get()
    assert (rendering.network, rendering.main) == ("mastodon", True)
    assert (rendering.text, rendering.thread) == ("One\ntwo", ["Three", "Four"])
    assert Media.objects.get().file.url in page.markup
    assert "Part 1: 7 / 500 Part 2: 5 / 500 Part 3: 4 / 500" in page.text


def test_saving_an_untouched_form_changes_nothing(editor, mastodon):
    release = make_release(" On\ntides ", proposition="\n One\r\ntwo ")
    add_picture(release, alt=" Grey\nsea ")
    odd = {"thread": [" a\n---\nb ", "\nc\r\n", "\\---"], "content_warning": " sea "}
    placement = armed(mastodon, "\n  Late\r\n---\nagain ", release=release, at=LATER, **odd)
    tables = (Release, Rendering, Media, Placement, LedgerEntry)
    before = [list(model.objects.values()) for model in tables]
    assert visit(editor, url(release)).send().saved
    assert [list(model.objects.values()) for model in tables] == before
    assert fresh(placement).state == State.SCHEDULED


def test_editing_one_part_keeps_a_line_of_dashes_in_another(editor, mastodon):
    placement = draft(mastodon, thread=["a\n---\nb ", "c"])
    page = visit(editor, url(placement.release))
    page.send({"renderings-0-thread": page.fields["renderings-0-thread"] + "!"})
    assert fresh(placement.rendering).thread == ["a\n---\nb ", "c!"]


def test_a_change_takes_back_only_the_placements_it_affects(editor, mastodon, bluesky):
    changed = armed(bluesky, at=LATER)
    other = armed(mastodon, at=LATER, release=changed.release, sequence=changed.sequence)
    page = visit(editor, url(changed.release)).send({"renderings-0-text": "Better"})
    assert (fresh(changed).state, fresh(other).state) == (State.DRAFT, State.SCHEDULED)
    assert "armed again: On tides on bluesky (launch)" in page.text
    assert "On tides on mastodon" not in page.text
    assert list(Sequence.objects.waiting()) == [changed.sequence]


def test_a_change_that_races_a_send_is_rolled_back_and_the_typing_kept(editor, mastodon):
    placement = armed(mastodon)
    page = visit(editor, url(placement.release))
    put_in(placement, State.SENDING)
    page = page.send({"title": "New title", "renderings-0-text": "Too late"} | upload())
    assert "is being sent at this moment" in page.text
    assert (page.fields["title"], page.fields["renderings-0-text"]) == ("New title", "Too late")
    assert fresh(placement.release).title == "On tides"
    assert fresh(placement.rendering).text == "Why the sea is late"
    assert not Media.objects.exists()

    with changing(TESTER) as changes:
        changes.move(fresh(placement), State.PUBLISHED, Event.PUBLISHED)
    assert page.send().saved
    assert Media.objects.count() == 1, "the picture did not have to be chosen again"


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"renderings-0-text": "a" * 301}, "301 characters as Bluesky counts them"),
        ({"renderings-0-text": "a", "renderings-0-thread": "b" * 301}, "Part 2 is too long"),
        ({"renderings-0-thread": "b"}, "Part 1 is empty"),
        ({"renderings-0-text": "a", "renderings-0-content_warning": "x"}, "no content warnings"),
        ({"renderings-0-text": "a", "renderings-0-language": "EN"}, "Use a language code"),
        ({"renderings-0-text": "a\0"}, "Null characters"),
        ({"renderings-0-text": "a", "url": "javascript:alert(1)"}, "Enter a valid URL"),
        ({"media-TOTAL_FORMS": "1", "media-0-alt": "Sea"}, "Choose a file"),
    ],
)
def test_bad_input_is_named_and_kept_and_nothing_is_stored(editor, bluesky, typed, message):
    page = visit(editor, url(Release, "add")).send(TIDES | typed)
    assert message in page.text
    assert page.fields.items() >= (TIDES | typed).items()
    assert not Release.objects.exists()


def test_a_file_that_is_no_picture_is_refused(editor, bluesky):
    page = visit(editor, url(Release, "add")).send(TIDES | upload(b"<svg/>"))
    assert "This is not a whole JPEG" in page.text
    assert not Release.objects.exists()


def test_copy_is_checked_with_the_pictures_being_added(editor, bluesky):
    release = draft(bluesky).release
    for _ in range(4):
        add_picture(release)
    page = visit(editor, url(release)).send(upload(number=4))
    assert "Bluesky takes 4 pictures, not 5" in page.text
    assert page.send({"media-0-DELETE": "on"}).saved
    assert [media.position for media in release.media.all()] == [0, 0, 0, 1]


def test_length_is_that_of_the_final_text_as_the_network_counts_it(editor, mastodon, bluesky):
    tagged = "a" * 260 + " " + "https://example.org/tides?utm_campaign=".ljust(90, "x")
    page = visit(editor, url(Release, "add"))
    page = page.send(TIDES | {"renderings-0-text": tagged, "renderings-1-text": tagged})
    assert "351 characters as Bluesky counts them, and the limit is 300" in page.text
    assert "284 / 500" in page.text
    page = page.send({"renderings-0-text": "a" * 299 + FAMILY})
    assert page.saved
    assert "300 / 300" in page.text


def test_it_counts_while_typing(editor, bluesky):
    client = visit(editor, "/").client
    typed = {"network": "bluesky", "text": FAMILY, "thread": "a\r\nb"}
    counted = client.post(reverse("admin:campaigns_rendering_lengths"), typed).content.decode()
    assert "Part 1: 1 / 300" in counted
    assert "Part 2: 3 / 300" in counted


def test_copy_that_one_account_would_take_is_saved(editor, network, mastodon):
    roomy = connect(network, "mastodon", "roomy")
    facts = {name: 5000 if value == 500 else value for name, value in roomy.facts.items()}
    Account.objects.filter(pk=roomy.pk).update(facts=facts)
    assert visit(editor, url(Release, "add")).send(TIDES | {"renderings-0-text": "a" * 600}).saved


def test_an_older_form_keeps_what_someone_else_changed(editor, approver, mastodon):
    placement = draft(mastodon)
    older = visit(editor, url(placement.release))
    visit(approver, url(placement.release)).send({"renderings-0-text": "Theirs"})
    assert older.send(title="Mine").saved
    assert (fresh(placement.release).title, fresh(placement.rendering).text) == ("Mine", "Theirs")

    clash = older.send({"renderings-0-text": "Mine too"})
    assert "Someone else changed this to “Theirs”" in clash.text
    assert fresh(placement.rendering).text == "Theirs"
    assert clash.send().saved
    assert fresh(placement.rendering).text == "Mine too"


def test_an_older_form_meets_rows_that_were_added_or_removed(editor, approver, mastodon):
    release = make_release()
    add_picture(release)
    older = visit(editor, url(release))
    visit(approver, url(release)).send({"renderings-0-text": "Theirs", "media-0-DELETE": "on"})
    page = older.send({"renderings-0-text": "Mine"})
    assert "Someone else has removed this" in page.text
    assert "Someone else has just written the Mastodon rendering" in page.text
    assert page.send({"renderings-0-text": "", "media-0-DELETE": "on"}).saved
    assert Rendering.objects.get().text == "Theirs"


def test_a_rendering_in_use_cannot_be_removed(editor, mastodon, bluesky):
    release = draft(bluesky).release
    Rendering.objects.create(release=release, network="mastodon", text="Unused")
    visit(editor, url(release)).send({"renderings-0-DELETE": "on", "renderings-1-DELETE": "on"})
    assert Rendering.objects.get().network == "bluesky"


def test_a_placements_own_copy_is_edited_on_its_own_page(editor, mastodon):
    first = armed(mastodon, at=LATER)
    own = armed(mastodon, " Again ", at=LATER, release=first.release)
    assert url(own.rendering) in visit(editor, url(own)).markup
    page = visit(editor, url(own.rendering))
    assert page.send().saved
    assert fresh(own).state == State.SCHEDULED
    assert "too long" in page.send(text="a" * 501).text
    assert page.send(text="Once more").path == url(own)
    assert (fresh(own).state, fresh(first).state) == (State.DRAFT, State.SCHEDULED)


def test_planning_reads_the_time_in_each_accounts_zone(editor, mastodon, bluesky):
    release = make_release()
    for account in (mastodon, bluesky):
        Rendering.objects.create(release=release, network=account.network, text="Tides")
    page = visit(editor, url(release)).send(_plan="")
    page = page.send(accounts=[mastodon.pk, bluesky.pk], when="2027-03-16T07:30")
    assert page.path == url(Sequence.objects.get(name="On tides launch"))
    assert dict(Placement.objects.values_list("account__label", "instant")) == {
        "mastodon": datetime(2027, 3, 16, 6, 30, tzinfo=UTC),
        "bluesky": datetime(2027, 3, 16, 14, 30, tzinfo=UTC),
    }
    assert visit(editor, url(release, "plan")).fields["name"] == "On tides launch 2"


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"zone": "Berlin"}, "Did you mean Europe/Berlin?"),
        ({"when": "2027-03-16"}, "Give a date and a time"),
        ({"when": "2027-02-30T09:00"}, "Give a date and a time"),
        ({"when": "0027-03-16T09:00"}, "The year 27"),
        ({}, "has no Mastodon rendering yet"),
    ],
)
def test_a_bad_plan_is_named_and_kept(editor, mastodon, typed, message):
    page = visit(editor, url(make_release(), "plan"))
    page = page.send({"accounts": mastodon.pk, "when": "2027-03-16T07:30"} | typed)
    assert message in page.text
    assert page.fields.items() >= typed.items()
    assert not Sequence.objects.exists()


@pytest.mark.parametrize("owner", ["release", "sequence"])
def test_archiving_waits_until_nothing_is_armed(editor, mastodon, owner):
    placement = armed(mastodon, at=LATER)
    row = getattr(placement, owner)
    page = visit(editor, url(row)).send(archived="on")
    assert "still has armed placements" in page.text
    assert not fresh(row).archived
    put_in(placement, State.PUBLISHED)
    assert page.send().saved
    assert url(row) not in visit(editor, url(type(row), "changelist")).markup
    assert url(row) in visit(editor, url(type(row), "changelist") + "?archive=yes").markup
