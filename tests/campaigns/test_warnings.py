from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from campaigns.arming import sequences_arm
from campaigns.editing import placement_cancel, release_revise
from campaigns.ledger import changing
from campaigns.models import Sequence
from campaigns.pauses.stopping import pause_start
from campaigns.review import checks, sequence_review, sequences_review
from campaigns.review.changes import words_diff
from campaigns.review.likeness import alike, reading
from channels.content import Content
from channels.errors import Refused
from channels.models import Account
from publishing.once import publish_due
from tests.factories import (
    TESTER,
    add_picture,
    add_video,
    armed,
    connect,
    draft,
    fresh,
    image_bytes,
    make_release,
)

NINE = datetime(2099, 3, 2, 9)
MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)
LINK = "https://example.org/tides"
LONG = (
    "High water comes about fifty minutes later each day, and whole towns once kept that time, "
    "eating and sleeping by the moon"
)


@pytest.fixture
def account(db, network):
    return connect(network)


def headings(placement):
    items = sequence_review(placement.sequence).items
    return [w.heading for item in items if item.placement == placement for w in item.warnings]


def test_the_same_launch_planned_twice_is_a_duplicate(account, approver):
    release = make_release()
    first, second = (draft(account, at=NINE, release=release) for _ in range(2))
    for review in sequences_review(Sequence.objects.all()):
        assert [(w.heading, w.grave) for w in review.items[0].warnings] == [
            ("Duplicate post", True)
        ]
    sequences_arm(Sequence.objects.filter(pk=first.sequence_id), approver)
    with pytest.raises(Refused, match="would post the same words twice"):
        sequences_arm(Sequence.objects.all(), approver)
    sequences_arm(Sequence.objects.all(), approver, accept_warnings=True)
    assert "Duplicate" in second.ledger.last().data["warnings"][0]
    assert "Duplicate" in second.sequence.notes.get().warnings[0]


def test_two_labels_of_one_account_are_one_account(account, network):
    alias, other = connect(network, label="alias"), connect(network, label="other")
    Account.objects.filter(pk=alias.pk).update(identity=account.identity)
    first = draft(account, at=NINE)
    same = {"sequence": first.sequence, "release": first.release}
    second, third = (draft(a, at=NINE + DAY, **same) for a in (alias, other))
    assert [headings(p) for p in (first, second, third)] == [["Duplicate post"]] * 2 + [[]]
    assert "on alias, which is this same account" in sequence_review(first.sequence).warnings[0]


def test_what_is_out_counts_and_what_was_cancelled_does_not(account, clock):
    clock.move_to(datetime(2099, 3, 1, 9, tzinfo=UTC))
    armed(account, "Out")
    publish_due()
    cancelled = armed(account, "Dropped", at=NINE)
    with changing(TESTER) as changes:
        placement_cancel(changes, cancelled)
    assert headings(draft(account, "Out", at=NINE)) == ["Duplicate post"]
    assert headings(draft(account, "Dropped", at=NINE)) == []


@pytest.mark.parametrize(
    ("text", "gap", "expected"),
    [
        (f"{LONG.upper()}!  {LINK}?utm_source=x", 14 * DAY, ["Duplicate post"]),
        (f"{LONG} {LINK}", 15 * DAY, []),
        (f"{LONG} {LINK}", -3 * DAY, ["Duplicate post"]),
        (f"New: {LONG} #tides", DAY, ["Nearly the same words"]),
        (f"Read {LINK}/?UTM_medium=social.", 7 * DAY, ["The same link"]),
        (f"Read {LINK}", 8 * DAY, []),
        (f"Read {LINK}?page=2", DAY, []),
        ("Something else", 14 * MINUTE, ["Too close together"]),
        ("Something else", 15 * MINUTE, []),
    ],
)
def test_repeats_of_another_sequences_post(account, text, gap, expected):
    armed(account, f"{LONG} {LINK}", at=NINE)
    assert headings(draft(account, text, at=NINE + gap)) == expected


def test_a_planned_reprise_is_not_nagged_about_its_link(account):
    launch = armed(account, f"New today {LINK}", at=NINE)
    same = {"release": launch.release, "sequence": launch.sequence}
    reprise = draft(account, f"From last week {LINK}", at=NINE + 7 * DAY, occurrence="7", **same)
    again = draft(account, f"New today {LINK}", at=NINE + 3 * DAY, occurrence="3", **same)
    assert (headings(reprise), headings(again)) == ([], ["The same words"])
    armed(account, f"Elsewhere {LINK}", at=NINE + DAY)  # beyond its own nearer step
    assert headings(reprise) == ["The same link"]


@pytest.mark.parametrize(
    ("one", "other", "near"),
    [
        ("Post number 17 of the spring series", "Post number 18 of the spring series", False),
        (f"Day 1. {LONG}"[:90], f"Day 2. {LONG}"[:90], False),
        ("Word of the day: ebb. Follow for more", "Word of the day: neap. Follow for more", False),
        (f"New essay {LINK}/1", f"New essay {LINK}/2", False),
        (f"{LONG} in salt towns {LINK}/1", f"{LONG} in tin mines {LINK}/2", False),
        (LONG, LONG.replace("fifty", "forty"), True),
        (LONG, LONG.replace("fifty", "50"), True),
        (f"{LONG} {LINK}", f"{LONG} https://short.example/a", True),
        ("海はなぜ毎日遅れてくるのでしょうか", "新着:海はなぜ毎日遅れてくるのでしょうか", True),
        ("🌊", "🧂", False),
    ],
)
def test_what_reads_nearly_the_same(one, other, near):
    readings = [reading(Content((text,)).to_json())[0] for text in (one, other)]
    assert readings[0] != readings[1]
    assert bool(list(alike(readings, {readings[1]}))) == near


def test_a_near_repeat_is_found_among_thousands_from_one_template():
    texts = [LONG, *(f"High water comes at {n} today in the harbour" for n in range(3000))]
    readings = [reading(Content((text,)).to_json())[0] for text in (*texts, f"Again: {LONG}")]
    assert list(alike(readings, set(readings))) == [(readings[-1], readings[0])]


@pytest.mark.parametrize(("hour", "night"), [(21, False), (22, True), (4, True), (5, False)])
def test_night_is_the_audiences_whatever_zone_it_was_planned_in(account, hour, night):
    placement = draft(account, at=NINE.replace(hour=hour), zone="UTC")
    assert headings(placement) == ["The audience's night"] * night


def test_a_pause_and_a_video_without_alt_text(account, editor):
    add_video(release := make_release(), alt="")
    placement = draft(account, at=NINE, release=release)
    pause_start(editor, account=account)
    assert headings(placement) == ["Paused", "No alt text"]


def test_another_module_can_add_a_check(account, approver):
    def quiet(batch):
        for item in batch.items.values():
            item.errors.append("It is a quiet day.")

    checks.check(quiet)
    try:
        draft(account, at=NINE)
        with pytest.raises(Refused, match="quiet day"):
            sequences_arm(Sequence.objects.all(), approver, accept_warnings=True)
    finally:
        checks.CHECKS.remove(quiet)


def arm_as_seen(placement, approver, seen, **options):
    sequences = Sequence.objects.filter(pk=placement.sequence_id)
    sequences_arm(sequences, approver, fingerprint=seen, **options)


def test_passing_time_and_other_posts_do_not_spoil_an_approval(account, approver, clock):
    clock.move_to(datetime(2099, 3, 2, 9, tzinfo=UTC))
    armed(account, "A neighbour", at=MINUTE)
    placement = draft(account, at=5 * MINUTE)
    seen = sequence_review(placement.sequence).fingerprint
    armed(account, "Unrelated", at=90 * MINUTE)
    clock.shift(10 * MINUTE)
    publish_due()
    arm_as_seen(placement, approver, seen, accept_warnings=True)
    (accepted,) = placement.ledger.last().data["warnings"]
    assert accepted.startswith("Too close to")


@pytest.mark.parametrize("meanwhile", ["an hour", "a duplicate"])
def test_a_warning_that_was_not_shown_cannot_be_accepted(account, approver, clock, meanwhile):
    clock.move_to(datetime(2099, 3, 2, 9, tzinfo=UTC))
    placement = draft(account, at=5 * MINUTE)
    seen = sequence_review(placement.sequence).fingerprint
    clock.shift(60 * MINUTE) if meanwhile == "an hour" else armed(account, at=DAY)
    with pytest.raises(Refused, match="changed since you opened it"):
        arm_as_seen(placement, approver, seen, accept_warnings=True)
    assert fresh(placement).state == "draft"


def test_changes_to_media_and_the_card_are_named(db, network):
    release = make_release(proposition="The moon did it.")
    old = add_picture(release).file
    placement = armed(connect(network, "bluesky"), at=NINE, release=release, attachment="card")
    release.media.all().delete()
    add_picture(release, image_bytes((80, 60)), alt="A green sea")
    release.title = "On neap tides"
    release.save()
    release_revise(release, TESTER)
    title, picture, alt = sequence_review(placement.sequence).items[0].changes
    assert (title.what, title.pieces[1]) == ("Card's title", ("ins", "neap "))
    assert (picture.pieces, picture.old_picture) == ([("same", "Replaced")], old)
    assert alt.pieces[1:3] == [("del", "grey"), ("ins", "green")]


@settings(derandomize=True, deadline=None, database=None)
@given(st.text("ab \n.海é"), st.text("ab \n.海é"))
def test_a_diff_loses_nothing_of_either_text(old, new):
    pieces = words_diff(old, new)
    assert "".join(text for kind, text in pieces if kind != "ins") == old
    assert "".join(text for kind, text in pieces if kind != "del") == new
