from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command

from campaigns import clocks
from campaigns.states import Event
from channels.sandbox import Fault
from tests.factories import armed, connect, draft, fresh, make_release, save_account

HOUR = 3600


@pytest.mark.parametrize("kind", ["mastodon", "bluesky"])
def test_the_later_audit_reports_a_copy_once(network, run, kind):
    placement = armed(connect(network, kind), "Salt roads")
    run(times=2)
    copy = network.add_post(kind, "Salt roads")
    run(after=HOUR)
    run(after=24 * HOUR)
    assert placement.ledger.get(event=Event.COPY_FOUND).data["id"] == copy.id
    assert (fresh(placement).state, fresh(placement).check_at) == ("published", None)


@pytest.mark.parametrize("kind", ["mastodon", "bluesky"])
def test_the_same_words_posted_again_on_purpose_are_no_copy(network, run, kind):
    account = connect(network, kind)
    first, second = armed(account, "Salt roads"), armed(account, "Salt roads")
    run(after=1)
    run(after=HOUR, times=2)
    assert len(network.posts()) == 2
    assert fresh(first).reason == fresh(second).reason == ""


@pytest.mark.parametrize("kind", ["mastodon", "bluesky", "sandbox"])
def test_the_later_audit_reports_a_deleted_part_and_sends_nothing(network, run, kind):
    placement = armed(connect(network, kind), "One", thread=["Two"])
    run(times=2)
    assert fresh(placement).verified == "present"
    network.delete_post(network.posts()[1].id)
    run(after=HOUR, times=2)
    assert (fresh(placement).verified, network.count("publish")) == ("gone", 2)
    assert fresh(placement).reason.startswith("Part 2 of the thread is not on the network")


def test_a_failed_read_back_is_not_taken_for_a_deletion(network, run):
    placement = armed(connect(network))
    network.fail(Fault.ERROR_BEFORE, "read", times=None)
    run(after=60, times=3)
    assert fresh(placement).verified == "unchecked"
    network.heal()
    run(after=60)
    assert fresh(placement).verified == "present"


def test_the_command_answers_for_a_release(network, run, capsys):
    release, account = make_release("On tides"), connect(network)
    copied = armed(account, "Copied", release=release)
    deleted = armed(connect(network, "bluesky"), "Deleted", release=release)
    draft(account, release=release, at=timedelta(days=1))
    run()
    copy = network.add_post("mastodon", "Copied")
    network.delete_post(fresh(deleted).remote_id)

    call_command("audit", "On tides", "--offline")
    assert capsys.readouterr().out.endswith("Duplicated: none found\n")
    call_command("audit", release.url)
    out = capsys.readouterr().out
    assert f"at {fresh(copied).remote_url} (present)" in out
    assert f"copy: {copy.url}" in out
    assert out.endswith(
        "Scheduled: 2 of 3 placements\nLanded: 2 published, 1 draft, 1 gone since\nDuplicated: 1\n"
    )


def test_the_command_fails_when_it_cannot_answer(network, run):
    placement = armed(connect(network))
    run()
    network.stop()
    with pytest.raises(CommandError, match="1 could not be checked"):
        call_command("audit", placement.release.url)
    with pytest.raises(CommandError, match="No release has"):
        call_command("audit", "On nothing")


def test_one_post_under_two_labels_of_an_identity_is_a_duplicate(network, run, capsys):
    login, release, at = network.add_account("mastodon", "news"), make_release(), clocks.now()
    for label in ("news", "twin"):
        armed(save_account(label, "mastodon", login), release=release, at=at)
    run()
    call_command("audit", release.url)
    assert capsys.readouterr().out.endswith("Duplicated: 1\n")
