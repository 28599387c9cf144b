import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.template.loader import render_to_string
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils.html import strip_tags

from channels.sandbox import Fault
from publishing.models.results import Result
from publishing.results.punctuality import Punctuality, punctuality
from publishing.results.reports import period_report, release_report
from publishing.templatetags.results import duration_ms, share
from tests.browser import chromium, faults, log_in
from tests.factories import armed, connect, fresh, make_release

MARKUP = "<img src=x onerror=alert(1)>"
RESULTS = "/admin/results/"


def words(html):
    return re.sub(r"\s+", " ", strip_tags(html.replace("><", "> <")))


@pytest.fixture
def posts(network, run):
    """One release on two accounts, read twice."""
    release = make_release(f"On tides {MARKUP}")
    accounts = connect(network, "mastodon"), connect(network, "sandbox")
    placements = [armed(account, f"Late {MARKUP}", release=release) for account in accounts]
    run()
    toot, other = map(fresh, placements)
    for likes in (3, 1200):
        network.set_counts(toot.remote_id, likes=likes, reposts=2)
        network.set_counts(other.remote_id, likes=10, views=500)
        run(after=3000)
    return toot, other


def test_totals_say_what_they_cover(posts, client, viewer, run):
    client.force_login(viewer)
    text = words(client.get(RESULTS).text)
    assert "Posts 2 Likes 1,210 Reposts 2 Replies 0 Views 500 Reported by 1 of 2 accounts" in text
    assert "mastodon 1 post 1,200 2 0 not reported" in text

    armed(posts[0].account, "Salt roads")
    run(after=1, times=2)
    text = words(client.get(reverse("admin:account_results", args=[posts[0].account_id])).text)
    assert "Likes 1,200 1 of 2 posts not read yet" in text
    assert "Views not reported" in text
    assert "On tides 1 post not read yet not read yet not read yet not reported" in text
    assert "500" not in text.split("Punctuality")[0]


def test_a_post_that_went_before_its_first_reading_is_not_awaited(network, run):
    placement = armed(connect(network))
    run()
    network.delete_post(fresh(placement).remote_id)
    run(after=3600)
    shown = [str(figure) for figure in release_report(placement.release).total.figures]
    assert shown == ["never read"] * 3 + ["not reported"]


def test_a_period_holds_the_posts_of_its_days(posts, clock):
    clock.shift(timedelta(days=10))
    assert period_report(7, "UTC").total.posts == 0
    report = period_report(30, "UTC")
    assert [(count, responses) for _, count, responses in report.days] == [(2, 1212)]
    assert [row.subject for row in report.best] == list(posts)


def test_growth_adds_up_an_accounts_posts(posts, network, run):
    toot = posts[0]
    again = armed(toot.account, "Again", release=toot.release)
    run()
    network.set_counts(fresh(again).remote_id, likes=8)
    run(after=1000)
    curve = release_report(toot.release).curves[toot.account]
    assert [value for _, value in curve] == [0, 5, 1202, 1210]


def test_punctuality(network, run):
    account = connect(network)
    for n in range(4):
        armed(account, f"Post {n}")
    run(times=2)
    for result, ms in zip(Result.objects.all(), [1000, 200, 61_000, 3000], strict=True):
        Result.objects.filter(pk=result.pk).update(late_ms=ms)
    assert punctuality(Result.objects.all()) == Punctuality(4, 2000, 61_000, 2, 3)
    assert punctuality(Result.objects.exclude(late_ms=200)).median_ms == 3000
    assert [duration_ms(ms) for ms in (40, 1500, 120_000)] == ["40 ms", "1.5 s", "2 min"]
    assert (share(99_999, 100_000), share(4, 4)) == ("99.9%", "100%")


def test_what_did_not_go_out_is_counted(network, run, client, viewer):
    account = connect(network)
    armed(account, "Too late")
    run(after=7 * 3600)
    armed(account, "Refused")
    network.fail(Fault.REJECT)
    run()
    client.force_login(viewer)
    html = client.get(reverse("admin:account_results", args=[account.pk])).text
    assert "Nothing went out in this period" in html
    assert "Missed 1 Failed 0 Rejected 1 Unknown 0" in words(html)
    link = re.search(r'href="([^"]*state=missed[^"]*)"', html)[1].replace("&amp;", "&")
    assert client.get(link).status_code == 200


def test_markup_stays_text(posts, client, viewer):
    client.force_login(viewer)
    assert "&lt;img src=x" in (html := client.get(RESULTS).text)
    assert MARKUP not in html
    account = posts[0].account
    account.label = MARKUP
    account.save()
    html = render_to_string("admin/results/release.html", {"release": posts[0].release})
    assert "&lt;img src=x" in html
    assert MARKUP not in html


def test_it_is_refused_without_the_right_or_for_what_is_not_there(db, client, viewer):
    assert client.get(RESULTS).status_code == 302
    client.force_login(User.objects.create_user("nobody", is_staff=True))
    assert client.get(RESULTS).status_code == 403
    assert client.get(f"{RESULTS}accounts/1/").status_code == 403
    client.force_login(viewer)
    assert client.get(f"{RESULTS}?days=9999").status_code == 404
    assert client.get(f"{RESULTS}accounts/{10**30}/").status_code == 404


def test_more_posts_cost_no_more_queries(posts, network, run, client, viewer):
    def queries():
        with CaptureQueriesContext(connection) as made:
            client.get(RESULTS)
        return len(made)

    client.force_login(viewer)
    before = queries()
    for n in range(3):
        armed(connect(network, label=f"desk{n}"))
    run(after=1000, times=2)
    assert queries() == before


@pytest.mark.browser
def test_in_a_browser(live_server, posts, viewer):
    errors = []
    with chromium() as browser:
        phone = {"viewport": {"width": 390, "height": 800}, "color_scheme": "dark"}
        page = log_in(browser, live_server.url + RESULTS, "viewer", errors, **phone)
        page.get_by_role("link", name="Year").click()
        assert faults(page) == []
        page.get_by_role("link", name="mastodon", exact=True).click()
        assert page.url.endswith(f"/accounts/{posts[0].account_id}/?days=365")
    assert errors == []
