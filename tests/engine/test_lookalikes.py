"""Posts that look like ours and are not, and ours that a restored database has forgotten."""

from datetime import timedelta

import pytest
from django.db import transaction

from campaigns import clocks
from campaigns.editing import placement_move
from campaigns.ledger import changing
from campaigns.models import Placement
from campaigns.states import Event
from channels.providers.mastodon import Mastodon
from channels.providers.mastodon.text import is_another
from channels.sandbox import Fault
from publishing import repair
from tests.factories import TESTER, add_picture, armed, connect, fresh, image_bytes, make_release


def forgotten(do):
    with transaction.atomic():
        do()
        transaction.set_rollback(True)


def photo(account, text, alt, **options):
    add_picture(release := make_release(), image_bytes(noise=alt == "Cat"), alt=alt)
    return armed(account, text, release=release, **options)


@pytest.mark.parametrize("how", ["late", "reset"])
def test_another_photo_is_not_claimed(network, run, how):
    account = connect(network)
    forgotten(lambda: (photo(account, "", "Cat"), run()))  # stands for a photo posted by hand
    assert len(network.posts()) == 1
    ours = photo(account, "", "Sea")
    if how == "reset":
        network.fail(Fault.RESET)
        run()
    run(after=400, times=2)
    assert fresh(ours).remote_id == network.posts()[1].id


def test_a_direct_message_is_not_claimed_for_a_public_post(network, run):
    account = connect(network)
    forgotten(lambda: (armed(account, "Hello", visibility="direct"), run()))
    ours = armed(account, "Hello")
    run(after=180)
    assert fresh(ours).state == "unknown"


def test_mentions_that_display_alike_are_told_apart(network, run):
    network.honour_keys = False
    account = connect(network)
    texts = ["Thanks @news@one.example", "Thanks @news@two.example"]
    for text in texts:
        armed(account, text)
    network.fail(Fault.RESET)
    network.fail(Fault.LOSE_REPLY)
    run()
    run(after=400, times=3)
    assert sorted(post.text for post in network.posts()) == texts


def test_a_link_given_during_an_outage_keeps_its_post(network, run, editor):
    account = connect(network)
    first = armed(account, "Same")
    network.fail(Fault.LOSE_REPLY)
    run()
    network.fail(Fault.ERROR_BEFORE, "read")
    repair.unknown_is_there(fresh(first), editor, network.posts()[0].url)
    second = armed(account, "Same")
    network.fail(Fault.RESET)
    run()
    run(after=400, times=2)
    assert (fresh(second).state, len(network.posts())) == ("unknown", 1)


def test_a_look_that_cannot_connect_does_not_end_in_failed(network, run):
    placement = armed(connect(network))
    forgotten(run)
    assert len(network.posts()) == 1
    network.stop()
    run(after=300, times=5)
    assert (fresh(placement).state, fresh(placement).retries) == ("scheduled", 0)


@pytest.mark.parametrize("kind", ["mastodon", "bluesky"])
def test_a_plan_imported_again_after_a_restore_is_not_repeated(network, run, kind):
    account, at = connect(network, kind), clocks.now() + timedelta(days=2)
    forgotten(lambda: (armed(account, at=at, thread=["Two"]), run(after=2 * 86400)))
    again = armed(account, at=at, thread=["Two"])
    run(after=600)
    assert (fresh(again).state, len(network.posts())) == ("published", 2)


def test_an_overdue_placement_that_is_moved_is_still_looked_for(network, run, clock):
    network.honour_keys = False
    placement = armed(connect(network))
    forgotten(run)
    clock.shift(3600)
    with changing(TESTER) as changes:
        p = Placement.objects.locked().with_copy().get(pk=placement.pk)
        when = clocks.when_resolve(clocks.now() + timedelta(minutes=1), "UTC")
        placement_move(changes, p, when, by_approver=True)
    run(after=70)
    assert len(network.posts()) == 1


def test_a_look_that_cannot_prove_absence_does_not_record_it(network, run, monkeypatch):
    monkeypatch.setattr(Mastodon, "proves_absence", lambda *_: False)
    placement = armed(connect(network))
    run(after=600)
    assert not placement.ledger.filter(event=Event.ABSENT).exists()


def test_a_search_makes_no_call_for_posts_that_are_plainly_others(network, run):
    placement = armed(connect(network), "Issue 7 is out")
    network.fail(Fault.LOSE_REPLY)
    run()
    for text in ("Issue 8 is out", "Our office is closed over the holiday weekend"):
        network.add_post("mastodon", text)
    run(after=30)
    assert fresh(placement).state == "published"
    assert [call.path for call in network.calls if call.path.endswith("/source")] == []


@pytest.mark.parametrize(
    ("ours", "shown"),
    [
        ("1. **Tides**\n2. _Salt_ roads", "Tides Salt roads"),
        ("Read https://example.org/2027/tides", "Read example.org/202…"),
        ("Thanks @ann@one.example :wave:", "Thanks @ann"),
    ],
)
def test_a_rewritten_text_is_not_taken_for_another(ours, shown):
    assert not is_another(ours, shown)
