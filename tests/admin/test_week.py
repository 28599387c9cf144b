"""An editor at a desk and an approver on a phone, in a browser, against a real `serve`."""

import requests
from django.contrib.auth.hashers import PBKDF2PasswordHasher
from playwright.sync_api import expect

from campaigns.models import Placement
from channels.sandbox import Fault
from tests.browser import chromium, faults, log_in
from tests.factories import image_bytes
from tests.processes import free_port, wait_for

MARKUP = "<img src=x onerror=alert(1)> & <b>tides</b>"
PHONE = {"width": 390, "height": 800}


def click(page, role, name):
    assert faults(page) == []
    page.get_by_role(role, name=name).first.click()


def is_up(address):
    try:
        return requests.get(address, timeout=5).ok
    except requests.RequestException:
        return False


def test_compose_review_pause_publish_and_repair(
    processes, network, editor, approver, mastodon, bluesky
):
    for person in (editor, approver):
        person.password = PBKDF2PasswordHasher().encode("pw", "salt")  # as `serve` reads them
        person.save()
    address, errors = f"http://127.0.0.1:{(port := free_port())}/", []
    processes.start("serve", "--port", port)
    wait_for(lambda: is_up(address))
    with chromium() as browser:
        desk = log_in(browser, address, "editor", errors)
        click(desk, "link", "Compose")
        desk.get_by_label("Canonical URL").fill("https://example.org/tides")
        desk.get_by_label("Title").fill(MARKUP)
        desk.get_by_label("Proposition").fill(f"Why {MARKUP} are late")
        picture = {"name": "sea.png", "mimeType": "image/png", "buffer": image_bytes()}
        desk.locator("input[type=file]").set_input_files(picture)
        desk.get_by_label("Alt text").fill("A grey sea")
        for name in ("mastodon Mastodon", "bluesky Bluesky"):
            desk.get_by_role("checkbox", name=name).check()
        expect(desk.locator("#copy-bluesky .post-text")).to_contain_text(MARKUP)
        desk.get_by_label("As soon as it is approved").check()
        expect(desk.locator(".stale")).to_have_count(0)
        click(desk, "button", "Submit for review")
        expect(desk.locator(".messagelist")).to_be_visible()
        expect(desk.get_by_role("button", name="Arm")).to_have_count(0)

        click(desk, "link", "Pause")
        desk.get_by_role("dialog").get_by_label("Why?").fill(MARKUP)
        desk.keyboard.press("Enter")
        expect(desk.get_by_role("region", name="Pauses")).to_contain_text(MARKUP)

        phone = log_in(browser, address, "approver", errors, viewport=PHONE)
        click(phone, "link", "Review")
        expect(phone.locator(".post-text").first).to_contain_text(MARKUP)
        phone.get_by_label("I accept these warnings").check()
        click(phone, "button", "Arm 2 placements")
        expect(phone.get_by_role("region", name="Pauses")).to_contain_text("2 held")
        assert network.count("publish") == 0

        # Mastodon takes the post, loses its answer, and then cannot be read.
        network.fail(Fault.LOSE_REPLY, account="mastodon")
        network.fail(Fault.ERROR_BEFORE, "read", account="mastodon", times=None)
        click(phone, "link", "Resume…")
        phone.get_by_text("Let a release through").click()
        phone.get_by_role("radio", name=MARKUP).check()
        click(phone, "button", "Let it through")
        settle = desk.get_by_role("link", name="Settle it")
        wait_for(lambda: desk.goto(address) and settle.count() and len(network.posts()) == 2)
        click(desk, "link", "Settle it")
        expect(desk.get_by_role("button", name="It is not there: send it")).to_have_count(0)
        desk.get_by_label("Link to the post").fill(network.posts("mastodon")[0].url)
        click(desk, "button", "Record it as published")
        expect(desk.get_by_text("Recorded as published.")).to_be_visible()
        click(desk, "link", "All of this release")
        expect(desk.get_by_role("heading", level=1)).to_have_text(MARKUP)
        expect(desk.get_by_text("2 published")).to_be_visible()

        phone.reload()
        click(phone, "button", "Resume")
        expect(phone.get_by_role("region", name="Pauses")).to_have_count(0)

    assert errors == []
    text = f"Why {MARKUP} are late\n\nhttps://example.org/tides"
    assert [(p.text, p.pictures[0].alt) for p in network.posts()] == [(text, "A grey sea")] * 2
    assert Placement.objects.get(account=mastodon).ledger.get(event="decided").actor == "editor"
