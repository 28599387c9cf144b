import pytest
from playwright.sync_api import expect

from campaigns.compose import placement_content
from campaigns.models import Person, Placement, Release, Sequence
from tests.admin.pages import url
from tests.admin.test_filling import ESSAY_PAGES, serve
from tests.browser import chromium, faults, log_in
from tests.factories import connect

ONE, TWO = f"One {'wave ' * 40}ends.", f"Two {'wave ' * 40}ends."


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


@pytest.mark.browser
def test_from_a_link_to_a_submitted_sequence(live_server, editor, network, mastodon, bluesky):
    other = connect(network, "mastodon", "other")
    Person.objects.create(name="Ada", handles={"mastodon": "@ada@social.example"})
    site, errors, asked = serve(ESSAY_PAGES), [], []
    with chromium() as browser:
        page = log_in(browser, live_server.url, "editor", errors)
        page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
        page.goto(live_server.url + url(Release, "add"))
        page.get_by_label("Canonical URL").fill(f"{site.url}/short")
        for keys in ("Control+A", "Control+X", "Control+V"):
            page.keyboard.press(keys)
        expect(page.get_by_label("Title")).to_have_value("On tides")

        press(page, "Tick all")
        sky, shared = page.locator("#copy-bluesky"), page.locator("#copy-mastodon")
        sky.get_by_label("Text", exact=True).fill(f"{ONE} {TWO}")
        press(sky, "Split at sentence ends")
        expect(sky.locator(".length")).to_have_text(["Part 1: 209 / 300", "Part 2: 209 / 300"])
        page.get_by_label("Proposition").fill("With ")
        page.get_by_label("Mention someone").first.select_option("Ada")
        expect(shared.locator(".post-text")).to_contain_text("With @ada@social.example")
        press(shared, "Own copy for other")
        page.locator(f"#account-{other.pk}").get_by_label("Text", exact=True).fill("Ours")
        page.get_by_label("Local date and time").fill("2099-03-02T09:00")
        page.get_by_label("Time for bluesky").fill("2099-03-03T08:00")
        expect(page.locator("#times")).to_contain_text("3 Mar 2099, 08:00 America/Los_Angeles")
        assert faults(page) == []

        page.get_by_role("link", name="Onceward").click(no_wait_after=True)
        page.get_by_role("button", name="Submit for review").dblclick()
        expect(page.locator(".messagelist")).to_be_visible()
    site.close()

    assert (errors, asked) == ([], ["beforeunload"])
    assert Sequence.objects.waiting().count() == 1
    placements = Placement.objects.with_copy()
    assert {p.account.label: (p.local_time, placement_content(p).parts) for p in placements} == {
        "bluesky": ("2099-03-03T08:00:00", (ONE, TWO)),
        "mastodon": (
            "2099-03-02T09:00:00",
            ("With @ada@social.example\n\nhttps://example.org/tides",),
        ),
        "other": ("2099-03-02T09:00:00", ("Ours",)),
    }
