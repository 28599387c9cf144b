"""One placement reads the same on every page."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from campaigns.models import Placement, Release
from campaigns.pauses.stopping import pause_start
from campaigns.states import State
from campaigns.words import times
from channels.models import Cause
from publishing.withdrawal import release_withdraw
from tests.admin.pages import put_in, url, visit
from tests.factories import armed


def pages(placement):
    return [
        url(placement),
        url(placement.sequence),
        url(placement.sequence, "review"),
        url(Release, "changelist") + "?archive=yes" * placement.release.archived,
        f"/admin/releases/{placement.release_id}/",
        f"/admin/placements/{placement.pk}/timeline/",
        f"/admin/calendar/?view=list&release={placement.release_id}",
    ]


def looks(user, placement):
    found = {}
    for address in pages(placement):
        kinds = set(re.findall(r'class="(?:state|run) state-(\w+)', visit(user, address).markup))
        found[address] = kinds - {"armed"}  # the sequence's own
    return found


@pytest.mark.parametrize("is_held", [False, True])
def test_under_a_pause(editor, mastodon, is_held):
    placement = armed(mastodon, at=timedelta(days=1))
    pause_start(editor, account=mastodon)
    if is_held:
        put_in(placement, State.BLOCKED, cause=Cause.PAUSED)
    assert looks(editor, placement) == {address: {"paused"} for address in pages(placement)}


def test_withdrawn_and_still_up(editor, mastodon):
    placement = put_in(armed(mastodon, at=timedelta(days=-2)), State.PUBLISHED, parts_out=1)
    release_withdraw(placement.release, editor)
    assert looks(editor, placement) == {address: {"still_up"} for address in pages(placement)}


def test_the_engines_words_stay_in_the_ledger(editor, mastodon):
    placement = put_in(armed(mastodon), State.UNKNOWN, "The worker stopped before an answer.")
    card = f"/admin/calendar/{placement.pk}/"
    for address in ["/admin/", card, url(Placement, "changelist"), *pages(placement)]:
        page = visit(editor, address)
        assert (page.status, "worker" in page.text) == (200, False), address
    assert "Onceward was interrupted" in visit(editor, "/admin/").text


def test_times():
    at = datetime(2099, 3, 2, 8, 0, 5, tzinfo=UTC)
    assert times.clock(at, "Europe/Berlin") == "Mon 2 Mar 2099, 09:00"
    assert times.read_in(at, "Europe/Berlin") == "Mon 2 Mar 2099, 09:00:05"
    spans = {60: "1 min", 61: "1 min 1 s", 5400: "1 h 30 min", 21_600: "6 h", 172_800: "2 days"}
    assert {seconds: times.duration(seconds) for seconds in spans} == spans
