"""The ordinary way out, as the network sees it."""

from datetime import timedelta

import pytest
from django.db import connection
from django_q.models import OrmQ

from campaigns.ledger import entries_written
from campaigns.models import Placement
from channels.sandbox import Fault
from publishing.dispatcher import claim
from publishing.jobs import Room
from publishing.models import Attempt
from publishing.once import publish_due
from publishing.outcomes import SendJob
from publishing.sending import sends_begin
from tests.factories import (
    add_picture,
    arm,
    armed,
    connect,
    draft,
    fresh,
    image_bytes,
    make_release,
)


def test_a_mastodon_thread_carries_its_options_and_pictures(network, run):
    release = make_release()
    add_picture(release, alt="A grey sea")
    add_picture(release, image_bytes((30, 30)), alt="A gull")
    placement = armed(
        connect(network),
        "Rivers (part two): a_b [draft] <ends> here",
        release=release,
        thread=["Second"],
        content_warning="Water",
        visibility="unlisted",
        language="de",
    )
    run()
    first, second = network.posts()
    assert first.text == "Rivers (part two): a_b [draft] <ends> here"
    assert (first.content_warning, first.visibility, first.language) == ("Water", "unlisted", "de")
    assert [picture.alt for picture in first.pictures] == ["A grey sea", "A gull"]
    assert (second.text, second.reply_to, list(second.pictures)) == ("Second", first.id, [])
    assert second.content_warning == "Water"
    assert first.key == str(placement.key) != second.key
    done = fresh(placement)
    assert (done.state, done.remote_id, done.remote_url) == ("published", first.id, first.url)
    assert done.attempts == 2


def test_a_bluesky_thread_carries_its_facets_and_card(network, run):
    network.add_account("bluesky", "friend")
    release = make_release("On tea", "https://example.org/tea")
    text = "Café ☕ https://example.org/tea @friend.test @nobody.test #tea"
    armed(connect(network, "bluesky"), text, release=release, thread=["Two", "Three"])
    run()
    first, second, third = network.posts()
    link, mention, tag = first.record["facets"]
    assert link["index"] == {"byteStart": 10, "byteEnd": 33}
    assert mention["features"][0]["did"].startswith("did:")
    assert tag["features"][0]["tag"] == "tea"
    card = {"uri": release.url, "title": "On tea", "description": ""}
    assert first.record["embed"]["external"] == card
    reply = third.record["reply"]
    assert (reply["root"]["uri"], reply["parent"]["uri"]) == (first.id, second.id)


def test_a_large_picture_is_fitted_and_keeps_its_alt_text(network, run):
    network.blob_limit = 1_000_000
    release = make_release()
    data = image_bytes((2200, 1600), "JPEG", noise=True, quality=95)
    assert len(data) > 4_000_000
    add_picture(release, data, alt="Static")
    armed(connect(network, "bluesky"), release=release)
    run()
    [picture] = network.posts()[0].pictures
    assert picture.alt == "Static"
    assert len(picture.data) <= 1_000_000


def test_it_waits_for_media_to_be_ready_while_other_accounts_go_on(network, run):
    network.media_ready_after = 3
    release = make_release()
    add_picture(release)
    armed(connect(network), "With a picture", release=release)
    armed(connect(network, label="other"), "Without")
    run()
    assert [(p.text, len(p.pictures)) for p in network.posts()] == [
        ("Without", 0),
        ("With a picture", 1),
    ]
    assert network.count("publish", "mastodon") == 1


def test_text_is_never_sent_without_its_picture(network, run):
    release = make_release()
    add_picture(release)
    placement = armed(connect(network), release=release)
    network.fail(Fault.REJECT, "upload")
    run()
    assert (fresh(placement).state, network.count("publish")) == ("rejected", 0)


def test_it_is_never_early(network, run):
    armed(connect(network), at=timedelta(seconds=60))
    run(after=55)
    assert network.posts() == []
    run(after=5)
    assert len(network.posts()) == 1


def test_a_send_on_time_reads_nothing_first(network, run):
    armed(connect(network))
    network.calls.clear()
    run()
    assert [call.kind for call in network.calls] == ["publish"]


def test_each_account_sends_one_at_a_time_in_scheduled_order(network, run):
    network.latency = 0.02
    accounts = [connect(network, label=f"a{n}") for n in range(3)]
    ages = [3, 9, 1, 7, 5]
    arm(*(draft(a, f"{age}", at=timedelta(seconds=-age)) for a in accounts for age in ages))
    run()
    for account in accounts:
        assert [post.text for post in network.posts(account.label)] == ["9", "7", "5", "3", "1"]
        assert network.most_in_flight(account.label) == 1


def test_the_attempt_is_committed_before_the_call(network, transactional_db):
    placement = armed(connect(network))
    seen = []

    def look_from_another_connection(call, phase):
        if (call.kind, phase) == ("publish", "before"):
            seen.extend(Attempt.objects.values_list("key", "placement__state", "instant", "zone"))
            connection.close()

    network.on_call = look_from_another_connection
    publish_due()
    assert seen == [(placement.key, "sending", placement.instant, "Europe/Berlin")]
    assert str(Attempt.objects.get().pk) != network.posts()[0].key


def test_the_claim_and_its_task_commit_together(network, db):
    placement = armed(connect(network))

    def crash(**kwargs):
        raise ZeroDivisionError

    entries_written.connect(crash)
    with pytest.raises(ZeroDivisionError):
        claim(wake=True)
    entries_written.disconnect(crash)
    assert (fresh(placement).state, OrmQ.objects.count()) == ("scheduled", 0)
    assert claim(wake=True) == 1
    assert (fresh(placement).state, OrmQ.objects.count()) == ("queued", 1)


@pytest.mark.parametrize("kind", ["mastodon", "bluesky"])
def test_a_post_is_read_back_at_the_next_pass(network, run, kind):
    kept, deleted = (armed(connect(network, kind), text) for text in ("Kept", "Deleted"))
    run()
    assert fresh(kept).verified == "unchecked"
    network.delete_post(fresh(deleted).remote_id)
    run(after=30, times=2)
    assert (fresh(kept).verified, fresh(deleted).verified) == ("present", "gone")
    assert (fresh(deleted).state, network.count("publish")) == ("published", 2)


def test_a_post_that_the_server_never_kept_is_reported_and_not_sent_again(network, run):
    placement = armed(connect(network))
    network.fail(Fault.PHANTOM)
    run(after=30, times=3)
    assert (fresh(placement).verified, network.count("publish")) == ("gone", 1)


def test_one_broken_row_holds_up_no_other(network, run):
    broken, sound = (armed(connect(network), text) for text in ("Broken", "Sound"))
    Placement.objects.filter(pk=broken.pk).update(payload={"parts": 7})
    run()
    assert (fresh(broken).state, fresh(sound).state) == ("failed", "published")


def test_a_burst_costs_queries_by_the_batch_not_by_the_post(
    network, run, django_assert_max_num_queries
):
    arm(*(draft(connect(network, label=f"a{n}")) for n in range(40)))
    with django_assert_max_num_queries(10):
        assert claim(wake=False) == 40
    with django_assert_max_num_queries(12):
        jobs, _ = sends_begin(Room(per_host=100, total=400))
    for job in jobs:
        job.result = job.call()
    with django_assert_max_num_queries(12):
        SendJob.record(jobs)
    assert Placement.objects.filter(state="published").count() == len(network.posts()) == 40


def test_a_waiting_placement_holds_up_no_other_in_a_cron_run(network, run, clock):
    account = connect(network)
    add_picture(release := make_release())
    armed(account, "A", release=release)
    b, c = armed(account, "B"), armed(account, "C")
    network.fail(Fault.ERROR_BEFORE, "upload")

    def slow(call, phase):
        if call.kind == "publish" and phase == "after":
            clock.shift(40)  # the burst outlasts A's backoff

    network.on_call = slow
    run()
    assert [fresh(p).state for p in (b, c)] == ["published"] * 2
