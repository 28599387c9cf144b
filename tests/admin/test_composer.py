import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import Group, Permission
from django.db import connection

from campaigns.compose import placement_content
from campaigns.ledger import changing
from campaigns.models import LedgerEntry, Media, Person, Placement, Release, Rendering, Sequence
from campaigns.states import Event, State
from tests.admin.pages import Page, put_in, url, visit
from tests.factories import TESTER, add_picture, arm, armed, connect, draft, fresh, make_release

LATER = timedelta(days=2)
LINK = "https://example.org/tides"
TIDES = {"title": "On tides", "url": LINK, "proposition": "The sea is late."}
NINE = "2099-03-16T09:00"
FAMILY = "👨‍👩‍👧‍👦"
TEXT, SKY = "copy-mastodon-text", "copy-bluesky-text"


def begin(user, *accounts, **typed):
    """The composer with these accounts ticked. Nothing is stored yet."""
    page = visit(user, url(Release, "add"))
    return keep(page.send(TIDES | typed, accounts=[a.pk for a in accounts], action="preview"))


def keep(page):
    page.fields["accounts"] = [
        account.pk for account in page.response.context["sheet"].timing.added
    ]
    return page


def sent():
    return {p.account.label: placement_content(p) for p in Placement.objects.with_copy()}


def test_one_page_stores_the_release_its_copy_and_a_submitted_sequence(editor, mastodon, bluesky):
    asset = add_picture(make_release("Other")).asset
    page = begin(editor, mastodon, bluesky).send(
        {
            TEXT: "One\r\ntwo",
            "copy-mastodon-thread": "Three\r\n\r\n --- \r\nFour",
            "copy-mastodon-first_comment": "Five",
            "copy-mastodon-content_warning": "Water",
        },
        uses=json.dumps([{"asset": asset.pk, "alt": "Sea"}]),
        when="2099-03-16T07:30",
        action="submit",
    )
    assert "Submitted for review" in page.text
    posts = sent()
    assert posts["mastodon"].parts == ("One\ntwo", "Three", "Four", "Five")
    assert (posts["mastodon"].first_comment, posts["mastodon"].content_warning) == (True, "Water")
    assert posts["bluesky"].parts == (f"The sea is late.\n\n{LINK}",)
    assert posts["bluesky"].pictures[0].alt == "Sea"
    assert dict(Placement.objects.values_list("account__label", "instant")) == {
        "mastodon": datetime(2099, 3, 16, 6, 30, tzinfo=UTC),
        "bluesky": datetime(2099, 3, 16, 14, 30, tzinfo=UTC),
    }
    assert [str(sequence) for sequence in Sequence.objects.waiting()] == ["On tides launch"]
    assert LogEntry.objects.count() == 2


def test_copy_follows_the_proposition_until_it_is_tailored(editor, mastodon, bluesky):
    page = begin(editor, mastodon, bluesky).send({TEXT: "Mine"}, proposition="New.", when=NINE)
    page = page.send(proposition="Newer.")
    assert [post.parts[0] for _, post in sorted(sent().items())] == [f"Newer.\n\n{LINK}", "Mine"]
    assert page.send(action="restart:copy-mastodon").fields[TEXT].startswith("Newer.")


def test_tags_and_handles_are_in_the_text_that_is_counted(editor, mastodon, bluesky):
    visit(editor, url(Person, "add")).send(name="Ada Lovelace", on_mastodon="ada@social.example")
    page = begin(editor, mastodon, bluesky, proposition="By @{ada lovelace}.", utm_campaign="a b")
    assert "no Bluesky handle for ada lovelace" in page.text
    page = page.send({SKY: f"{'a' * 260} {LINK}"}, when=NINE, action="submit")
    assert "340 characters as Bluesky counts them, and the limit is 300" in page.text
    assert not Release.objects.exists()
    assert keep(page).send({SKY: "a" * 299 + FAMILY}, action="submit").saved
    tagged = f"{LINK}?utm_source=mastodon&utm_medium=social&utm_campaign=a+b"
    assert sent()["mastodon"].parts == (f"By @ada@social.example.\n\n{tagged}",)
    assert Release.objects.get().url == LINK

    imported = draft(mastodon, f"@{{Ada Lovelace}} {LINK}", release=Release.objects.get())
    assert placement_content(fresh(imported)).parts == (f"@{{Ada Lovelace}} {LINK}",)


def test_the_directory_changes_approved_copy_only_through_review(editor, mastodon):
    ada = Person.objects.create(name="Ada", handles={"mastodon": "@old"})
    begin(editor, mastodon, proposition="@{Ada}").send(when=NINE)
    arm(placement := Placement.objects.get())
    assert visit(editor, url(ada)).send(on_mastodon="@new").saved
    assert sent()["mastodon"] == placement.frozen
    page = visit(editor, url(placement.release))
    assert "takes 1 armed placement back to review" in page.text
    page.send()
    assert (fresh(placement).state, sent()["mastodon"].parts[0][:4]) == (State.DRAFT, "@new")


def test_the_live_preview_counts_and_splits_and_stores_nothing(editor, bluesky):
    page = begin(editor, bluesky)
    one, two = f"A{'a' * 200} <b>.", f"B{'b' * 200}."

    def live(action):
        data = page.fields | {SKY: f"{one} {two}", "action": action}
        return page.client.post(page.path, data, headers={"X-Live": "1"}).json()

    preview = "".join(live("preview")["regions"])
    assert all(part in preview for part in ("409 / 300", "Split at sentence ends", "&lt;b&gt;"))
    values = live("split:copy-bluesky")["values"]
    assert (values[SKY], values["copy-bluesky-thread"]) == (one, two)
    assert not Release.objects.exists()


def test_an_account_gets_its_own_copy_and_gives_it_up(editor, network, mastodon):
    other = connect(network, "mastodon", "other")
    begin(editor, mastodon, other).send({TEXT: "Shared"}, when=NINE)
    arm(*Placement.objects.all())
    key = f"account-{other.pk}"
    page = visit(editor, url(Release.objects.get())).send(action=f"own:{key}")
    assert page.fields[f"{key}-text"] == "Shared"
    page = page.send({f"{key}-text": "Own"})
    assert {label: post.parts[0] for label, post in sent().items()} == {
        "mastodon": "Shared",
        "other": "Own",
    }
    assert Placement.objects.get(state=State.DRAFT).account == other
    assert page.send(action=f"share:{key}").send().saved
    assert (sent()["other"].parts, Rendering.objects.count()) == (("Shared",), 1)


def test_a_draft_with_no_time_keeps_its_ticks_and_its_copy(editor, mastodon, bluesky):
    page = begin(editor, mastodon, bluesky).send(
        {TEXT: "Unticked", SKY: "a" * 400}, accounts=bluesky.pk
    )
    assert page.saved
    assert not Sequence.objects.exists()
    assert (page.fields["accounts"], page.fields[TEXT]) == (str(bluesky.pk), "Unticked")
    assert "400 characters" in page.text


def test_reopening_adds_accounts_moves_times_and_plans_a_reprise(editor, mastodon, bluesky):
    page = begin(editor, mastodon).send(when=NINE)
    first = Placement.objects.get()
    own_times = {f"placed-{first.pk}-when": "2099-03-17T10:00", f"at-{bluesky.pk}-when": NINE}
    page.send(own_times, accounts=bluesky.pk)
    assert (fresh(first).local_time, fresh(first).key) == ("2099-03-17T10:00:00", first.key)
    keep(visit(editor, url(first.release) + "?sequence=new")).send(when="2099-04-01T09:00")
    assert sorted(Placement.objects.values_list("sequence__name", "occurrence")) == [
        *[("On tides launch", "launch")] * 2,
        *[("On tides reprise", "reprise")] * 2,
    ]
    assert Rendering.objects.count() == 2


def test_clock_changes_are_shown_and_the_second_hour_can_be_chosen(editor, mastodon):
    assert "It moves to 03:30" in begin(editor, mastodon, when="2099-03-29T02:30").text
    page = begin(editor, mastodon, when="2099-10-25T02:30")
    assert "occurs twice" in page.text
    page.send({f"at-{mastodon.pk}-second": "on"})
    assert Placement.objects.get().instant == datetime(2099, 10, 25, 1, 30, tzinfo=UTC)


def test_as_soon_as_it_is_approved_is_timed_by_arming(editor, approver, mastodon, clock):
    clock.move_to(datetime(2099, 3, 2, 9, tzinfo=UTC))
    begin(editor, mastodon).send(soon="on", action="submit")
    clock.shift(timedelta(days=3))
    page = visit(approver, url(Sequence.objects.get(), "review"))
    assert "No errors and no warnings" in page.text
    clock.shift(timedelta(minutes=45))
    assert "Armed 1 placement" in page.send(act="arm").text
    placement = Placement.objects.get()
    assert placement.local_time.startswith("2099-03-05T10:45")
    assert (placement.due_at, placement.is_soon) == (placement.instant, False)


def test_a_time_given_later_replaces_as_soon_as(editor, mastodon):
    begin(editor, mastodon).send(soon="on", action="submit")
    placement = Placement.objects.get()
    visit(editor, url(placement.release)).send({f"placed-{placement.pk}-when": NINE})
    arm(placement)
    assert placement.local_time == f"{NINE}:00"


def test_a_double_click_makes_one_of_everything(transactional_db, editor, mastodon):
    def click(page):
        try:
            return page.send(when=NINE, action="submit").saved
        finally:
            connection.close()

    for address in (None, "?sequence=new"):
        page = begin(editor, mastodon)
        if address:
            page = keep(visit(editor, url(Release.objects.get()) + address))
        twin = Page(visit(editor, "/admin/").client, page.response)
        twin.fields = page.fields
        with ThreadPoolExecutor(2) as pool:
            assert all(pool.map(click, [page, twin]))
    assert [sequence.notes.count() for sequence in Sequence.objects.all()] == [1, 1]
    assert (Release.objects.count(), Placement.objects.count()) == (1, 2)


def test_saving_an_untouched_form_changes_nothing(editor, mastodon):
    release = make_release(" On\ntides ", proposition="\n One\r\ntwo ")
    add_picture(release, alt=" Grey\nsea ")
    odd = {"thread": [" a\n---\nb ", "\nc\r\n", "\\---"], "content_warning": " sea "}
    armed(mastodon, "\n  Late\r\n---\nagain ", release=release, at=LATER, **odd)
    tables = (Release, Rendering, Media, Placement, LedgerEntry, LogEntry)
    before = [list(model.objects.values()) for model in tables]
    page = visit(editor, url(release))
    assert "back to review" not in page.text
    assert page.send().saved
    assert [list(model.objects.values()) for model in tables] == before


def test_editing_one_part_keeps_a_line_of_dashes_in_another(editor, mastodon):
    placement = draft(mastodon, thread=["a\n---\nb ", "c"])
    page = visit(editor, url(placement.release))
    page.send({"copy-mastodon-thread": page.fields["copy-mastodon-thread"] + "!"})
    assert fresh(placement.rendering).thread == ["a\n---\nb ", "c!"]


def test_a_change_takes_back_only_the_placements_it_affects(editor, mastodon, bluesky):
    changed = armed(bluesky, at=LATER)
    other = armed(mastodon, at=LATER, release=changed.release, sequence=changed.sequence)
    page = visit(editor, url(changed.release)).send({SKY: "Better"})
    assert (fresh(changed).state, fresh(other).state) == (State.DRAFT, State.SCHEDULED)
    assert "armed again: On tides on bluesky (launch)" in page.text
    assert "On tides on mastodon" not in page.text
    assert list(Sequence.objects.waiting()) == [changed.sequence]


def test_a_change_that_races_a_send_is_rolled_back_and_the_typing_kept(editor, mastodon):
    placement = armed(mastodon)
    page = visit(editor, url(placement.release))
    put_in(placement, State.SENDING)
    page = page.send({"title": "New title", TEXT: "Too late"})
    assert "is being sent at this moment" in page.text
    assert (page.fields["title"], page.fields[TEXT]) == ("New title", "Too late")
    assert fresh(placement.release).title == "On tides"
    with changing(TESTER) as changes:
        changes.move(fresh(placement), State.PUBLISHED, Event.PUBLISHED)
    assert page.send().saved
    assert fresh(placement.rendering).text == "Too late"


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"copy-bluesky-thread": "b" * 301}, "Part 2 is too long"),
        ({"copy-bluesky-language": "EN"}, "Use a language code"),
        ({SKY: "a\0"}, "Null characters"),
        ({"url": "javascript:alert(1)"}, "Enter a valid URL"),
        ({"when": "2027-02-30T09:00"}, "Give a date and a time"),
        ({"when": "0027-03-16T09:00"}, "The year 27"),
        ({"when": ""}, "or send it as soon as it is approved"),
        ({"name": "Taken"}, "A sequence has this name"),
    ],
)
def test_bad_input_is_named_and_kept_and_nothing_is_stored(editor, bluesky, typed, message):
    Sequence.objects.create(name="Taken")
    page = begin(editor, bluesky).send({"when": NINE} | typed, action="submit")
    assert message in page.text
    assert page.fields.items() >= (TIDES | typed).items()
    assert not Release.objects.exists()


def test_an_older_form_keeps_what_someone_else_changed(editor, approver, mastodon):
    placement = draft(mastodon)
    older = visit(editor, url(placement.release))
    visit(approver, url(placement.release)).send({TEXT: "Theirs"})
    assert older.send(title="Mine").saved
    assert (fresh(placement.release).title, fresh(placement.rendering).text) == ("Mine", "Theirs")

    clash = older.send({TEXT: "Mine too"})
    assert "Someone else changed this to “Theirs”" in clash.text
    assert fresh(placement.rendering).text == "Theirs"
    assert clash.send().saved
    assert fresh(placement.rendering).text == "Mine too"


def test_two_editors_who_both_begin_one_networks_copy(editor, approver, mastodon):
    release = make_release()
    mine, theirs = (
        visit(user, url(release)).send(accounts=mastodon.pk, action="preview")
        for user in (editor, approver)
    )
    theirs.send({TEXT: "Theirs"}, when=NINE)
    clash = mine.send({TEXT: "Mine"}, when="2099-05-05T09:00")
    assert "Someone else changed this to “Theirs”" in clash.text
    assert "Someone else planned some of these accounts" in clash.text
    assert clash.send().saved
    assert (sent()["mastodon"].parts, Placement.objects.count()) == (("Mine",), 1)


@pytest.mark.parametrize("right", ["add_rendering", "add_placement", "change_sequence"])
def test_each_act_needs_its_own_right(editor, mastodon, right):
    Group.objects.get(name="Editor").permissions.remove(Permission.objects.get(codename=right))
    page = begin(editor, mastodon).send(when=NINE, action="submit")
    assert "does not have the right" in page.text
    assert not Release.objects.exists()


def test_a_viewer_neither_fetches_nor_edits_the_directory(viewer, mastodon):
    page = visit(viewer, url(draft(mastodon).release))
    assert page.send(action="fill").status == 403
    assert visit(viewer, url(Person, "add")).status == 403


def test_a_placements_own_copy_is_edited_on_its_own_page(editor, mastodon):
    first = armed(mastodon, at=LATER)
    own = armed(mastodon, " Again ", at=LATER, release=first.release)
    page = visit(editor, url(own.rendering))
    assert page.send().saved
    assert fresh(own).state == State.SCHEDULED
    assert "too long" in page.send(text="a" * 501).text
    typed = page.fields | {"text": f"{'A' * 300} a. {'B' * 300}", "action": "split:copy"}
    live = page.client.post(page.path, typed, headers={"X-Live": "1"}).json()
    assert live["values"]["thread"] == "B" * 300
    assert page.send(text="Once more").path == url(own)
    assert (fresh(own).state, fresh(first).state) == (State.DRAFT, State.SCHEDULED)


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
