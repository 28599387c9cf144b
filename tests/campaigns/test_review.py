from datetime import datetime, timedelta

import pytest

from campaigns import clocks
from campaigns.arming import sequence_send_back, sequence_submit, sequences_arm
from campaigns.editing import placement_cancel, placement_move, release_revise
from campaigns.ledger import changing
from campaigns.models import Placement, Rendering, Sequence
from campaigns.review import sequence_review
from campaigns.states import Event, State
from channels.errors import Refused
from publishing.once import publish_due
from tests.factories import (
    TESTER,
    add_picture,
    arm,
    armed,
    connect,
    draft,
    fresh,
    make_release,
    save_account,
)

pytestmark = pytest.mark.django_db
SOON = timedelta(hours=1)


def rewrite(placement, text):
    Rendering.objects.filter(pk=placement.rendering_id).update(text=text)
    return release_revise(placement.release, TESTER)


def change(placement, act, *arguments, **options):
    with changing(TESTER) as changes:
        act(
            changes,
            Placement.objects.locked().with_copy().get(pk=placement.pk),
            *arguments,
            **options,
        )
    return fresh(placement)


def test_nothing_leaves_before_it_is_armed(network, editor):
    placement = draft(connect(network))
    sequence_submit(placement.sequence, editor)
    with pytest.raises(Refused, match="right to arm"):
        sequences_arm(Sequence.objects.all(), editor, accept_warnings=True)
    publish_due()
    assert (fresh(placement).state, network.posts()) == (State.DRAFT, [])


def test_a_sequence_goes_back_and_forth_until_it_is_armed(network, editor, approver):
    sequence = draft(connect(network), at=datetime(2099, 3, 2, 9)).sequence
    sequence_submit(sequence, editor)
    assert list(Sequence.objects.waiting()) == [sequence]
    sequence_send_back(sequence, approver, "Shorter, please")
    assert (fresh(sequence).status, list(Sequence.objects.waiting())) == ("sent_back", [])
    sequences_arm(Sequence.objects.all(), approver)
    assert fresh(sequence).status == "armed"
    assert [note.act for note in sequence.notes.all()] == ["submitted", "sent_back", "armed"]


def test_only_the_approved_snapshot_is_sent(network):
    placement = armed(connect(network), "As approved")
    Rendering.objects.update(text="Changed behind the product's back")
    publish_due()
    assert [post.text for post in network.posts()] == ["As approved"]
    assert placement.attempt_set.get().content["parts"] == ["As approved"]


def test_an_edit_takes_back_only_what_it_changes_and_keeps_the_key(network):
    release = make_release()
    toot = draft(connect(network), at=SOON, release=release)
    skeet = draft(connect(network, "bluesky"), at=SOON, release=release, sequence=toot.sequence)
    arm(toot, skeet)
    assert rewrite(toot, "A better line") == [toot]
    assert (fresh(toot).state, fresh(toot).key) == (State.DRAFT, toot.key)
    assert fresh(skeet).state == State.SCHEDULED
    assert list(Sequence.objects.waiting()) == [toot.sequence]


def test_a_new_picture_or_card_title_needs_review_again(network):
    release = make_release()
    skeet = armed(connect(network, "bluesky"), f"Read {release.url}", at=SOON, release=release)
    toot = armed(connect(network), at=SOON, release=release)
    release.title = "On the tides"
    release.save()
    assert release_revise(release, TESTER) == [skeet]
    add_picture(release)
    assert release_revise(release, TESTER) == [toot]


def test_a_cancelled_step_stays_cancelled_when_the_title_is_corrected(network):
    account, release = connect(network), make_release()
    sequence = Sequence.objects.create(name="Launch")
    steps = [
        draft(account, f"Step {n}", at=SOON * n, release=release, sequence=sequence, occurrence=n)
        for n in (1, 2, 3)
    ]
    arm(*steps)
    change(steps[1], placement_cancel)
    release.title = "On the tides"
    release.save()
    release_revise(release, TESTER)
    arm(*steps)
    states = Placement.objects.order_by("pk").values_list("state", flat=True)
    assert list(states) == ["scheduled", "cancelled", "scheduled"]


@pytest.mark.parametrize(("by_approver", "state"), [(True, "scheduled"), (False, "draft")])
def test_only_an_approvers_move_leaves_it_armed(network, by_approver, state):
    placement = armed(connect(network), at=SOON)
    when = clocks.when_resolve(placement.instant + SOON, "Asia/Tokyo")
    moved = change(placement, placement_move, when, by_approver=by_approver)
    assert (moved.state, moved.key, moved.when) == (state, placement.key, when)
    assert moved.due_at == (when.instant if by_approver else None)
    assert moved.ledger.last().by_person


def test_a_change_that_races_a_send_loses_and_says_so(network):
    placement = armed(connect(network))
    with changing(TESTER) as changes:
        changes.move(placement, State.QUEUED, Event.CLAIMED)
        changes.move(placement, State.SENDING, Event.ATTEMPTED)
    with pytest.raises(Refused, match="being sent at this moment"):
        rewrite(placement, "Too late")
    with pytest.raises(Refused, match="being sent at this moment"):
        change(placement, placement_cancel)


def test_an_approval_of_a_page_that_has_changed_is_refused(network, approver):
    placement = draft(connect(network), at=SOON)
    seen = sequence_review(placement.sequence).fingerprint
    rewrite(placement, "Slipped in afterwards")
    with pytest.raises(Refused, match="changed since you opened it"):
        sequences_arm(Sequence.objects.all(), approver, fingerprint=seen)
    assert fresh(placement).state == State.DRAFT


@pytest.mark.parametrize(
    ("kind", "text", "copy", "error"),
    [
        ("bluesky", "a" * 260 + " https://example.org/" + "u" * 70, {}, "351 characters"),
        ("bluesky", "Hello", {"content_warning": "Food"}, "no content warnings"),
        ("bluesky", "Hello", {"visibility": "unlisted"}, "no unlisted posts"),
        ("mastodon", "a" * 497, {"content_warning": "Food"}, "501 characters"),
        ("mastodon", "Hello", {"thread": ["Fine", " "]}, "Part 3 is empty"),
        ("mastodon", "No link", {"attachment": "card"}, "the text has none"),
    ],
)
def test_copy_that_a_network_would_refuse_cannot_be_armed(network, kind, text, copy, error):
    good = draft(connect(network, kind), at=SOON)
    bad = draft(good.account, text, at=SOON, **copy)
    with pytest.raises(Refused, match=error):
        arm(good, bad)
    assert fresh(good).state == fresh(bad).state == State.DRAFT


def test_an_archived_release_cannot_be_armed(network):
    placement = draft(connect(network), release=make_release(archived=True))
    with pytest.raises(Refused, match="is archived"):
        arm(placement)


def test_the_servers_own_limit_is_the_one_that_counts(network):
    network.max_characters = 5000
    armed(connect(network), "a" * 5000)
    publish_due()
    assert len(network.posts()) == 1


def test_warnings_must_be_accepted_and_are_recorded(network, approver, clock):
    clock.move_to(datetime.fromisoformat("2027-03-01T00:00Z"))
    connect(network, label="unused")
    placement = draft(connect(network), at=datetime(2027, 3, 28, 2, 30))
    with pytest.raises(Refused, match="does not exist"):
        sequences_arm(Sequence.objects.all(), approver)
    sequences_arm(Sequence.objects.all(), approver, accept_warnings=True)
    assert "It moves to 03:30" in placement.ledger.last().data["warnings"][0]
    assert placement.sequence.notes.get().left_out == ["unused"]


def test_accounts_that_cannot_publish_get_a_blocked_placement_with_its_cause(network):
    off = armed(connect(network, label="off", enabled=False), "Held")
    alien = armed(save_account("alien", "myspace", {"token": "abc"}))
    live = armed(connect(network), "Live")
    publish_due()
    assert (fresh(off).state, fresh(off).cause) == ("blocked", "switched_off")
    assert (fresh(alien).state, fresh(alien).cause) == ("blocked", "unknown_provider")
    assert fresh(live).state == "published"

    connect(network, label="off")
    publish_due()
    assert [post.text for post in network.posts()] == ["Live", "Held"]


def test_switching_an_account_off_blocks_what_is_armed(network):
    placement = armed(connect(network), at=SOON)
    connect(network, enabled=False)
    assert (fresh(placement).state, fresh(placement).due_at) == ("blocked", None)
