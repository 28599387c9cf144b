from datetime import UTC, datetime, timedelta

import pytest

from campaigns.admin.rows import MAX_ROWS
from campaigns.models import LedgerEntry, Placement, Sequence
from campaigns.states import State
from tests.admin.pages import many, put_in, url, visit
from tests.factories import arm, armed, draft, fresh

LATER = timedelta(days=2)
NINE = datetime(2099, 3, 2, 9)


def new_row(number, placement, **typed):
    row = {"release": placement.release_id, "account": placement.account_id}
    row |= {"occurrence": "day-3", "when": "2099-03-05T09:00"} | typed
    fields = {f"placements-{number}-{name}": value for name, value in row.items()}
    return fields | {"placements-TOTAL_FORMS": number + 1}


def test_it_creates_a_sequence_with_placements_and_submits_it(editor, mastodon):
    page = visit(editor, url(Sequence, "add"))
    page = page.send(new_row(0, draft(mastodon)), name="Reprise", _submit="")
    sequence = Sequence.objects.waiting().get(name="Reprise")
    assert page.path == url(sequence, "review")
    assert str(sequence.placements.get().when) == "2099-03-05 09:00 Europe/Berlin"


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"occurrence": "launch"}, "Give a repeat its own"),
        ({"zone": "Mars/Olympus"}, "Unknown time zone"),
        ({"when": ""}, "This field is required"),
    ],
)
def test_a_bad_row_is_named_and_kept(editor, mastodon, typed, message):
    placement = draft(mastodon)
    page = visit(editor, url(placement.sequence)).send(new_row(1, placement, **typed), name="New")
    assert message in page.text
    assert all(page.fields[f"placements-1-{name}"] == value for name, value in typed.items())
    assert Placement.objects.count() == 1
    assert fresh(placement.sequence).name != "New"


def test_two_new_rows_cannot_be_the_same_occurrence(editor, mastodon):
    placement = draft(mastodon)
    page = visit(editor, url(placement.sequence))
    assert "Give a repeat its own" in page.send(new_row(1, placement) | new_row(2, placement)).text
    assert Placement.objects.count() == 1


def test_saving_an_untouched_form_changes_nothing(editor, mastodon):
    placement = armed(mastodon, at=LATER)  # to the microsecond, which no form shows
    put_in(armed(mastodon, sequence=placement.sequence), State.PUBLISHED)
    before = list(Placement.objects.values()), LedgerEntry.objects.count()
    assert visit(editor, url(placement.sequence)).send().saved
    assert (list(Placement.objects.values()), LedgerEntry.objects.count()) == before


@pytest.mark.parametrize(("role", "state"), [("editor", "draft"), ("approver", "scheduled")])
def test_only_an_approvers_move_stays_armed_and_the_key_is_kept(request, mastodon, role, state):
    placement = armed(mastodon, at=NINE)
    page = visit(request.getfixturevalue(role), url(placement.sequence))
    page = page.send({"placements-0-when": "2099-03-02T10:00"})
    moved = Placement.objects.get()
    assert (moved.state, moved.key, moved.when.local.hour) == (state, placement.key, 10)
    assert ("Back to review" in page.text) == (role == "editor")


def test_what_a_placement_is_cannot_be_changed(editor, mastodon, bluesky):
    placement = draft(mastodon)
    forged = {"placements-0-account": bluesky.pk, "placements-0-occurrence": "x"}
    visit(editor, url(placement.sequence)).send(forged | {"placements-0-DELETE": "on"})
    assert (fresh(placement).account, fresh(placement).occurrence) == (mastodon, "launch")


def test_an_older_form_undoes_neither_a_move_nor_an_arming(editor, approver, mastodon):
    placement = draft(mastodon, at=NINE)
    older = visit(editor, url(placement.sequence))
    visit(approver, url(placement)).send(act="move", zone="Asia/Tokyo")
    arm(placement)
    assert older.send(name="Renamed").saved
    assert (fresh(placement).state, fresh(placement).zone) == (State.SCHEDULED, "Asia/Tokyo")
    assert fresh(placement.sequence).status == "armed"

    clash = older.send({"placements-0-when": "2099-03-02T10:00"})
    assert "Someone else changed this to “Asia/Tokyo”" in clash.text
    assert fresh(placement).when == placement.when


def test_moving_what_has_since_been_published_is_refused(approver, mastodon):
    placement = armed(mastodon, at=NINE)
    page = visit(approver, url(placement.sequence))
    put_in(placement, State.PUBLISHED)
    page = page.send({"placements-0-when": "2099-03-02T10:00"}, name="Renamed")
    assert "is already published. The change was not made" in page.text
    assert fresh(placement.sequence).name != "Renamed" == page.fields["name"]
    assert "placements-0-when" not in page.fields


def test_a_new_catch_up_window_goes_back_to_review(editor, mastodon):
    placement = armed(mastodon, at=LATER)
    visit(editor, url(placement.sequence)).send(catch_up_minutes=30)
    assert fresh(placement).state == State.DRAFT
    review = visit(editor, url(placement.sequence, "review"))
    assert "<del>360 min</del> <ins>30 min</ins>" in review.markup


def test_a_cancelled_step_stays_cancelled_when_the_title_is_corrected(editor, mastodon):
    first = draft(mastodon, at=LATER)
    same = {"release": first.release, "sequence": first.sequence}
    arm(*(draft(mastodon, at=LATER * n, occurrence=f"step-{n}", **same) for n in (2, 3)))
    visit(editor, url(first.sequence)).send({"placements-1-cancel": "on"})
    assert visit(editor, url(first.release)).send(title="On the tides").saved
    assert visit(editor, url(first.sequence)).send().saved
    states = Placement.objects.order_by("instant").values_list("state", flat=True)
    assert list(states) == ["scheduled", "cancelled", "scheduled"]


def test_a_time_across_a_clock_change_reads_the_same_in_form_and_list(editor, bluesky, clock):
    clock.move_to(datetime(2027, 3, 1, 12, tzinfo=UTC))
    placement = draft(bluesky)
    page = visit(editor, url(placement.sequence)).send({"placements-0-when": "2027-03-16T07:30"})
    assert fresh(placement).instant == datetime(2027, 3, 16, 14, 30, tzinfo=UTC)
    assert page.fields["placements-0-when"] == "2027-03-16T07:30"
    assert "16 Mar 2027, 14:30 UTC" in page.text
    listed = visit(editor, url(Placement, "changelist"))
    assert "16 Mar, 07:30 America/Los_Angeles" in listed.text


def test_the_second_of_a_repeated_hour_can_be_chosen(editor, mastodon):
    placement = draft(mastodon)
    page = visit(editor, url(placement.sequence)).send({"placements-0-when": "2027-10-31T02:30"})
    assert "This is the first" in page.text
    assert "the second one" in page.text
    assert page.send({"placements-0-second": "on"}).send().saved
    assert fresh(placement).instant == datetime(2027, 10, 31, 1, 30, tzinfo=UTC)


def test_a_huge_sequence_opens_saves_and_takes_more(editor, mastodon):
    placement = many(mastodon, 1100)
    page = visit(editor, url(placement.sequence))
    assert f"?sequence={placement.sequence_id}" in page.markup
    assert page.send(new_row(0, placement), name="Archive").saved
    assert Placement.objects.filter(sequence__name="Archive").count() == 1101


def test_the_largest_inline_saves_even_if_the_sequence_has_since_grown(editor, mastodon):
    placement = many(mastodon, MAX_ROWS)
    page = visit(editor, url(placement.sequence))
    draft(mastodon, sequence=placement.sequence)
    assert page.send({f"placements-{MAX_ROWS - 1}-cancel": "on"}).saved
    assert Placement.objects.filter(state=State.CANCELLED).count() == 1


def test_the_list_filters_by_status(editor, mastodon):
    sequences = {"draft": draft(mastodon).sequence, "armed": armed(mastodon, at=LATER).sequence}
    sequences["submitted"] = draft(mastodon).sequence
    visit(editor, url(sequences["submitted"])).send(_submit="")
    for status, sequence in sequences.items():
        page = visit(editor, f"{url(Sequence, 'changelist')}?status={status}")
        assert list(page.response.context["cl"].result_list) == [sequence]
