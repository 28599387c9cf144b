"""The scripts of the calendar and of Today, in one browser."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest
from django.db import connection
from playwright.sync_api import expect

from campaigns.models import Placement, Release
from tests.browser import chromium, faults, log_in
from tests.factories import armed

WEEK = "/admin/calendar/?date=2099-03-03"


def cell(page, day, hour):
    return page.locator(f'[data-date="2099-03-{day:02}"][data-hour="{hour:02}"]')


def retitle(title):
    def update():
        Release.objects.update(title=title)
        connection.close()

    with ThreadPoolExecutor() as elsewhere:  # the browser's thread cannot use the ORM
        elsewhere.submit(update).result()


@pytest.mark.browser
def test_dragging_and_refreshing(live_server, editor, approver, bluesky):
    first, second = (armed(bluesky, at=datetime(2099, 3, 3, hour, 30)) for hour in (1, 2))
    for day in range(6):
        armed(bluesky, at=timedelta(days=day + 1))
    errors = []
    with chromium() as browser:
        chief, desk = (
            log_in(browser, live_server.url + WEEK, name, errors, timezone_id=bluesky.zone)
            for name in ("approver", "editor")
        )
        one, two = (f"#item-{placement.pk}" for placement in (first, second))
        chief.locator(one).drag_to(cell(chief, 5, 4))
        expect(chief.get_by_role("status")).to_contain_text("Thu 5 Mar, 04:30. It stays armed.")
        chief.get_by_role("button", name="Undo").click()
        expect(cell(chief, 3, 1).locator(one)).to_be_focused()
        chief.keyboard.press("Enter")
        chief.get_by_label("Move to").fill("2020-03-06T05:15")
        chief.keyboard.press("Enter")
        expect(chief.get_by_role("dialog")).to_contain_text("has passed")
        assert faults(chief) == []
        chief.get_by_label("Move to").fill("2099-03-06T05:15")
        chief.keyboard.press("Enter")
        expect(cell(chief, 6, 5).locator(one)).to_be_focused()

        # The editor's calendar is stale now.
        desk.locator(one).drag_to(cell(desk, 4, 3))
        desk.get_by_role("button", name="Move and ask for review").click()
        expect(desk.get_by_role("status")).to_contain_text("has changed since you saw it")
        expect(cell(desk, 6, 5).locator(one)).to_be_visible()
        desk.locator(two).drag_to(cell(desk, 4, 3))
        desk.get_by_role("button", name="Move and ask for review").click()
        expect(cell(desk, 4, 3)).to_contain_text("Draft")

        _today_keeps_itself_current(desk, live_server.url)

    assert errors == []
    rows = Placement.objects.filter(pk__in=[first.pk, second.pk]).order_by("pk")
    assert list(rows.values_list("key", "state", "local_time")) == [
        (first.key, "scheduled", "2099-03-06T05:15:00"),
        (second.key, "draft", "2099-03-04T03:30:00"),
    ]


def _today_keeps_itself_current(page, address):
    def hide(hidden):
        page.evaluate(
            """value => {
                Object.defineProperty(document, "hidden", {value, configurable: true});
                document.dispatchEvent(new Event("visibilitychange"));
            }""",
            hidden,
        )

    page.set_viewport_size({"width": 390, "height": 600})
    page.goto(address)
    assert faults(page) == []
    page.clock.install()
    page.reload()
    asked = []
    page.on("request", lambda request: request.resource_type == "fetch" and asked.append(request))
    link = page.get_by_role("link", name="Open the calendar")
    link.focus()
    scrolled = page.evaluate("scrollY")
    retitle("On waves")
    page.clock.fast_forward(16_000)
    expect(page.get_by_text("On waves").first).to_be_attached()
    expect(link).to_be_focused()
    assert page.evaluate("scrollY") == scrolled > 0

    hide(True)
    page.clock.fast_forward(60_000)
    page.route("**/admin/", lambda route: route.fulfill(status=304))  # any answer but the page
    hide(False)
    expect(page.get_by_text("This page is out of date")).to_be_visible()
    assert len(asked) == 2
    page.unroute("**/admin/")

    page.context.clear_cookies()
    page.clock.fast_forward(16_000)
    expect(page.get_by_text("You have been logged out")).to_be_visible()
    before = len(asked)
    page.clock.fast_forward(60_000)
    expect(page.get_by_text("This page is out of date")).to_be_hidden()
    assert len(asked) == before
