"""Debian's Chromium, driven as a person would."""

from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

from tests.processes import program


@contextmanager
def chromium():
    """The ORM cannot be used inside this block: make the rows first, and check them after."""
    path = program("chromium", "chromium-browser")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        try:
            yield browser
        finally:
            browser.close()


def log_in(browser, address, username, errors, password="pw", **options):
    """A page of this user's own. Console errors, CSP's among them, are added to `errors`."""
    page = browser.new_context(**options).new_page()
    page.on("console", lambda line: errors.append(line.text) if line.type == "error" else None)
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.goto(address)
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Log in").click()
    return page


def faults(page):
    """What axe-core calls serious or critical on this page, and any sideways scrolling."""
    # Preloading would have axe itself break the CSP.
    results = Axe().run(page, options={"resultTypes": ["violations"], "preload": False})
    found = [
        f"{violation['id']}: {[node['target'] for node in violation['nodes']][:5]}"
        for violation in results.response["violations"]
        if violation["impact"] in ("serious", "critical")
    ]
    if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
        found.append("the page scrolls sideways")
    return found
