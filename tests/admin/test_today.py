import re
from datetime import UTC, datetime, timedelta

from django.contrib.auth.models import User

from campaigns.models import Placement, Release, Sequence
from campaigns.pauses.stopping import pause_start
from campaigns.states import State
from channels.models import Account
from publishing.once import publish_due
from publishing.withdrawal import release_withdraw
from tests.admin.pages import Page, many, put_in, url, visit
from tests.factories import arm, armed, draft

LATER = timedelta(days=2)


def part(page, name):
    return page.markup.partition(f'id="{name}"')[2].split("data-refresh")[1]


def waiting(page):
    count = re.search(r'class="count">([\d+]+)', page.markup)
    return count and count[1]


def sections(user):
    markup = visit(user, "/").markup.partition('aria-label="Sections"')[2].partition("</nav>")[0]
    return [re.findall(r"<a (?!class=.cramped)[^>]*>([\w ]+)", s) for s in markup.split("<details")]


def test_the_sections_follow_a_persons_rights(viewer, admin_user):
    main, more = sections(viewer)
    assert " ".join(main) == "Today Calendar Releases Sequences Queues Media Results Accounts"
    assert "Placements" in more
    assert "Users" not in more
    assert url(Release, "add") not in visit(viewer, "/").markup
    assert {"Users", "Groups", "Placements"} <= set(sections(admin_user)[1])
    assert sections(User.objects.create_user("new", is_staff=True)) == [["Today"]]


def test_an_empty_installation_shows_the_first_steps(editor):
    page = visit(editor, "/")
    assert "steps to a first post" in page.text
    assert url(Release, "add") in part(page, "needs")
    assert "Ask an administrator to connect one" in page.text
    assert "sandbox" not in page.text


def test_what_needs_a_person(editor, network, mastodon, bluesky):
    states = (State.UNKNOWN, State.REJECTED, State.FAILED, State.MISSED)
    stopped = [put_in(armed(mastodon), state, f"Why {state}") for state in states]
    gone = put_in(armed(mastodon), State.PUBLISHED, verified="gone")
    Account.objects.filter(pk=bluesky.pk).update(trouble="needs_reconnect")
    bluesky.refresh_from_db()
    arm(blocked := many(bluesky, 20))
    submitted = draft(mastodon, at=LATER).sequence
    Sequence.objects.filter(pk=submitted.pk).update(stage="submitted")
    unfinished = draft(mastodon, at=LATER).sequence

    page = visit(editor, "/")
    needs = part(page, "needs")
    assert all(url(row) in needs for row in [*stopped, gone, bluesky, submitted])
    assert all(f"Why {state}" in needs for state in states)
    assert not any(url(row) in needs for row in (blocked, unfinished))
    assert "20 posts are blocked" in needs
    assert waiting(page) == waiting(visit(editor, url(Release, "changelist"))) == "7"
    assert f'href="http://127.0.0.1:{network.port}/"' in page.markup

    Sequence.objects.update(archived=True)
    needs = part(visit(editor, "/"), "needs")
    assert [row for row in [*stopped, gone] if url(row) in needs] == stopped[:1]


def test_a_withdrawn_post_is_no_trouble_and_a_pause_is_one(editor, mastodon):
    put_in(armed(mastodon), State.PUBLISHED, verified="gone", withdrawn=True)
    held, later = armed(mastodon), armed(mastodon, at=LATER)
    pause_start(editor, "News")
    publish_due()
    assert Placement.objects.get(pk=held.pk).cause == "paused"

    page = visit(editor, "/")
    assert "Held by the pause" in page.text
    assert waiting(page) == "1"
    assert "Withdrawn" in part(page, "posts")
    assert "under a pause are not going out" in page.text
    assert url(later) not in page.markup


def test_next_and_last_are_in_the_viewers_zone_beside_the_audiences(viewer, clock, bluesky):
    clock.move_to(datetime(2027, 3, 16, 12, tzinfo=UTC))
    out = put_in(armed(bluesky, "Went well"), State.PUBLISHED, remote_url="https://b.example/1")
    armed(bluesky, "Why the sea is late", at=datetime(2027, 3, 16, 7, 30))
    client = visit(viewer, "/").client
    client.cookies["zone"] = "Australia/Sydney"
    page = Page(client, client.get("/admin/"))
    coming, _, went = page.text.partition("Went out")
    assert "01:30 Tomorrow On tides B bluesky · Tue 07:30 in Los Angeles Why the sea is" in coming
    assert "23:00 Today On tides B bluesky · 05:00 in Los Angeles Went well" in went
    assert out.remote_url in page.markup


def test_it_says_whether_posts_are_going_out(editor, admin_user, clock, mastodon):
    assert "Publishing has not been started yet" in visit(editor, "/").text
    publish_due()
    assert "Onceward is running · checked at" in visit(editor, "/").text
    armed(mastodon, at=-timedelta(minutes=15))
    assert "Posts are running late" in visit(editor, "/").text
    clock.shift(timedelta(minutes=10))
    text = visit(editor, "/").text
    assert "Posts are not going out" in text
    assert "dispatcher" not in text
    assert "dispatcher has not run" in visit(admin_user, "/").text


def test_a_refresh_leaves_messages_for_the_page_that_they_belong_to(editor, mastodon):
    placement = draft(mastodon, at=LATER)
    client = visit(editor, "/").client
    client.post(url(placement), {"act": "cancel"})
    client.get("/admin/", headers={"X-Refresh": "1"})
    assert b"It will not go out" in client.get(url(placement)).content


def test_approvers_hear_of_withdrawn_posts_that_are_still_up(editor, approver, mastodon, clock):
    release = armed(mastodon).release
    publish_due()
    release_withdraw(release, editor)
    page = visit(approver, "/")
    assert "On tides 1 post is still up. Decide" in page.text
    assert waiting(page) == "1"
    clock.shift(timedelta(days=8))
    assert "still up." not in visit(approver, "/").text
