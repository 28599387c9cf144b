from playwright.sync_api import expect

from campaigns.models import Placement
from tests.browser import chromium, log_in
from tests.factories import image_bytes


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("main").get_by_role("link", name=name, exact=True).first.click()


def test_from_login_to_an_armed_sequence(live_server, editor, approver, mastodon, bluesky):
    errors = []
    with chromium() as browser:
        desk = log_in(browser, live_server.url, "editor", errors)
        follow(desk, "Write a release")
        desk.get_by_label("Title").fill("On tides")
        desk.get_by_label("Canonical URL").fill("https://example.org/tides")
        press(desk, "Add another Picture")
        picture = {"name": "sea.png", "mimeType": "image/png", "buffer": image_bytes()}
        desk.locator("#media-0").get_by_label("File").set_input_files(picture)
        desk.locator("#media-0").get_by_label("Alt text").fill("A grey sea")
        desk.locator("#copy-mastodon").get_by_label("Text").fill("Why the sea\nis late")
        desk.locator("#copy-bluesky").get_by_label("Text").fill("Why the see is late")
        expect(desk.locator("#copy-bluesky output")).to_have_text("19 / 300")
        press(desk, "Save and plan a sequence")

        desk.get_by_label("mastodon").check()
        desk.get_by_label("bluesky").check()
        desk.get_by_label("Local date and time").fill("2099-03-02T09:00")
        press(desk, "Plan it")

        press(desk, "Add another Placement")
        row = desk.locator("#placements-2")
        row.locator(".select2-selection").click()
        desk.locator(".select2-results").get_by_text("On tides").click()
        row.get_by_label("Account").select_option(label="mastodon")
        row.get_by_label("Occurrence").fill("day-3")
        row.get_by_label("Local date and time").fill("2099-03-05T09:00")
        press(desk, "Save and submit for review")

        small = {"width": 390, "height": 800}
        phone = log_in(browser, live_server.url, "approver", errors, viewport=small)
        follow(phone, "Review")
        phone.get_by_label("Comment").fill("It is “sea”.")
        press(phone, "Send back")
        expect(phone.get_by_text("Sent back with your comment")).to_be_visible()

        desk.goto(live_server.url)
        follow(desk, "See why")
        expect(desk.get_by_text("It is “sea”.").first).to_be_visible()
        desk.locator("article", has_text="the see").get_by_text("Edit the copy").click()
        desk.locator("#copy-bluesky").get_by_label("Text").fill("Why the sea is late")
        press(desk, "Save")
        follow(desk, "On tides launch")
        press(desk, "Save and submit for review")
        expect(desk.get_by_text("It is waiting for an approver")).to_be_visible()

        phone.goto(live_server.url)
        follow(phone, "Review")
        press(phone, "Arm 3 placements")
        expect(phone.get_by_text("Armed 3 placements.")).to_be_visible()
        assert phone.evaluate("document.documentElement.scrollWidth") <= small["width"]

    assert errors == []
    placements = Placement.objects.order_by("instant")
    assert [(p.state, *p.frozen.parts, p.frozen.pictures[0].alt) for p in placements] == [
        ("scheduled", "Why the sea\nis late", "A grey sea"),
        ("scheduled", "Why the sea is late", "A grey sea"),
        ("scheduled", "Why the sea\nis late", "A grey sea"),
    ]
