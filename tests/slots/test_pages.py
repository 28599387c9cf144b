import pytest
from playwright.sync_api import expect

from campaigns.models import Placement
from campaigns.models.evergreen import Pool
from campaigns.models.slots import Queue
from campaigns.slots.queueing import release_enqueue, slots_set
from tests.browser import chromium, faults, log_in
from tests.factories import connect
from tests.slots.conftest import approve, at, written

QUEUES, POOLS = "/admin/campaigns/queue/", "/admin/campaigns/pool/"


def test_run_now_publishes_once_and_abandoned_slots_show(
    client, clock, network, account, enqueue, editor
):
    enqueue("<b>A</b>"), enqueue("B")
    clock.move_to(at(1, 10, 30))
    client.force_login(editor)
    first, second = (
        client.post(f"{QUEUES}{account.pk}/", {"act": "run"}, follow=True).text for _ in range(2)
    )
    assert "&lt;b&gt;A&lt;/b&gt;” took the slot of Tue 09:00" in first
    assert "Nothing was released" in second
    assert "Abandoned" in second
    assert "1 abandoned" in client.get(QUEUES).text
    assert [post.text for post in network.posts()] == ["<b>A</b>"]


def test_slots_that_are_refused_stay_in_the_form(client, account, editor):
    client.force_login(editor)
    page = client.post(f"{QUEUES}{account.pk}/", {"act": "slots", "slots": "Blursday 9am"}).text
    assert "neither a day nor a time" in page
    assert ">Blursday 9am</textarea>" in page
    assert len(Queue.objects.get().slots) == 7


@pytest.mark.parametrize("act", ["slots", "add", "reorder", "run"])
def test_a_viewer_only_looks(client, account, viewer, act):
    client.force_login(viewer)
    for address in (QUEUES, f"{QUEUES}{account.pk}/", POOLS):
        assert client.get(address).status_code == 200
    assert client.post(f"{QUEUES}{account.pk}/", {"act": act}).status_code == 403
    assert client.post(f"{POOLS}add/", {"act": "save"}).status_code == 403


def test_a_pool_is_made_worded_and_stopped(client, account, editor, viewer):
    client.force_login(editor)
    release = written("X")
    given = {"name": "Archive", "accounts": account.pk, "releases": release.pk, "cooldown_days": 7}
    address = client.post(f"{POOLS}add/", {"act": "save", **given}).url
    assert "already has that name" in client.post(f"{POOLS}add/", {"act": "save", **given}).text
    assert client.post(address, given | {"act": "save", "releases": "x"}).status_code == 200
    word = {"act": "word", "release": release.pk}
    assert "On mastodon:" in client.post(address, word | {"text": "x" * 600}).text
    for _ in range(2):
        client.post(address, word | {"text": "<i>Again</i>"})
    assert "&lt;i&gt;Again" in client.get(address).text
    client.post(address, {"act": f"remove-{Pool.objects.get().wordings.get().pk}"})
    client.post(address, {"act": "stop"})
    assert (Pool.objects.get().stopped, Pool.objects.get().wordings.count()) == (True, 0)
    client.force_login(viewer)
    assert client.post(address, {"act": "restart"}).status_code == 403


@pytest.mark.browser
def test_reordering_and_a_pool_in_a_browser(live_server, network, approver):
    account = connect(network, zone="Europe/London")
    slots_set(account, "Mon 09:00", approver)
    for title in ("Alpha", "Beta", "Gamma"):
        approve(release_enqueue(written(title), [account], approver), approver)
    written("Delta")
    errors = []
    with chromium() as browser:
        page = log_in(browser, f"{live_server.url}{QUEUES}{account.pk}/", "approver", errors)
        rows, titles = page.locator(".line li"), page.locator(".line li > div > a")
        rows.nth(2).drag_to(rows.nth(0), target_position={"x": 200, "y": 3})
        expect(titles).to_have_text(["Gamma", "Alpha", "Beta"])
        page.get_by_label("Move Gamma down").press("Enter")
        expect(titles).to_have_text(["Alpha", "Gamma", "Beta"])
        page.keyboard.press("Enter")
        expect(titles).to_have_text(["Alpha", "Beta", "Gamma"])
        expect(page.get_by_label("Move Gamma up")).to_be_focused()
        page.get_by_text("Change the slots").click()
        page.get_by_label("Days, then times").fill("Mon and Thu at 9am")
        page.get_by_role("button", name="Save the slots").click()
        expect(rows.filter(has_text="Thu")).not_to_have_count(0)
        assert faults(page) == []

        page.goto(f"{live_server.url}{POOLS}add/")
        page.get_by_label("Name").fill("Archive")
        page.get_by_label("mastodon").check()
        page.locator(".select2-search__field").press_sequentially("Del")
        page.get_by_role("option", name="Delta").click()
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_role("link", name="Review the pool")).to_be_visible()
        expect(page.get_by_label("Find a release")).to_be_visible()
        assert faults(page) == []
    assert errors == []
    assert Placement.objects.filter(state="scheduled").count() == 3
