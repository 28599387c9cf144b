import gzip
from datetime import timedelta
from email.utils import format_datetime

import pytest

from campaigns.arming import sequence_submit
from campaigns.feeds.drafts import Illustration, item_draft
from campaigns.feeds.following import feed_record
from campaigns.feeds.reading import feed_fetch, feed_parse
from campaigns.models import Placement, Release, Sequence
from campaigns.models.feeds import Feed, FeedItem
from campaigns.sources import Document, source_address, source_claim
from channels.errors import Refused
from tests.admin.pages import url, visit
from tests.channels.servers import Server, reply
from tests.context.conftest import MONDAY, bodies
from tests.factories import image_bytes, make_release


def item(n, *, id=None, link=None, title=None, days=None, more=""):
    """Essay 0 was the newest when the feed was followed."""
    date = format_datetime(MONDAY + timedelta(days=n if days is None else days))
    return (
        f"<item><guid isPermaLink='false'>{id or f'id{n}'}</guid><pubDate>{date}</pubDate>"
        f"<link>https://example.org/{link or n}</link>"
        f"<title>{title or f'Essay {n}'}</title>{more}</item>"
    )


def rss(items):
    body = f"<rss version='2.0'><channel><title>Review</title>{''.join(items)}</channel></rss>"
    return body.encode()


OLD = [item(-n) for n in range(40)]


@pytest.fixture
def publish(account, editor, site, run):
    """Lists these items in a feed that is followed, and lets an hour pass."""
    site.pages["/"] = reply(
        b'<link rel="alternate" type="application/rss+xml" href="/rss">',
        200,
        "Content-Type: text/html",
    )
    site.pages["/rss"] = reply(rss(OLD), 200, "Last-Modified: Mon, 03 Mar 2031 12:00:00 GMT")
    assert visit(editor, url(Feed, "add")).send(url=site.url).saved

    def publish(*items):
        site.pages["/rss"] = reply(gzip.compress(rss(items)), 200, "Content-Encoding: gzip")
        run(after=3600)
        return sorted(Release.objects.values_list("title", flat=True))

    return publish


def held():
    return sorted(FeedItem.objects.filter(status="held").values_list("title", flat=True))


def test_new_items_become_drafts_and_the_back_catalogue_does_not(publish, site, editor):
    site.pages["/sea.png"] = reply(image_bytes())
    words = (
        f"<![CDATA[<p>Late &amp; <i>low</i>.</p><p>Why?<img src='{site.url}/sea.png' alt='Sea'>]]>"
    )
    first = item(
        1,
        link="1?utm_source=rss&amp;p=2&amp;source=rss-4",
        more=f"<description>{words}</description>",
    )
    assert publish(item(3), item(2), first, *OLD) == ["Essay 1", "Essay 2", "Essay 3"]
    assert b"If-Modified-Since: Mon, 03 Mar 2031" in site.requests[2]
    release = Release.objects.get(title="Essay 1")
    assert (release.url, release.proposition) == ("https://example.org/1?p=2", "Late & low. Why?")
    assert release.media.get().alt == "Sea"
    assert list(release.placements.values_list("state", flat=True)) == ["draft"] * 3
    assert visit(editor, "/admin/").text.count("From Review.") == 3
    sequence_submit(release.placements.first().sequence, editor)
    today = visit(editor, "/admin/").text
    assert today.count("From Review.") == 2
    assert "3 posts · timed from its approval" in today


def test_an_edited_item_adds_nothing(publish):
    publish(item(1), *OLD)
    before = Placement.objects.count()
    assert publish(item(1, title="Essay one", days=2), item(0, days=2)) == ["Essay 1"]
    assert (Placement.objects.count(), held()) == (before, [])


@pytest.mark.parametrize("change", [{"id": "x"}, {"link": "x"}, {"id": "x", "link": "x"}])
def test_an_item_that_reappears_is_held(publish, change):
    publish(item(1), *OLD)
    assert publish(item(1, days=2, **change), *OLD) == held() == ["Essay 1"]
    assert publish(item(1, days=0, **dict.fromkeys(change, "y")), *OLD) == held() == ["Essay 1"]


def test_a_person_decides_what_is_held(publish, editor, viewer):
    publish(item(0, link="x"), item(-1, id="x"), *OLD[2:])
    assert "2 items may be old, or a duplicate" in visit(editor, "/admin/").text
    first, second = FeedItem.objects.filter(status="held")
    act = url(first.feed).replace("change", "do/{}").format
    assert visit(viewer, "/admin/").client.post(act("draft"), {"item": first.pk}).status_code == 403
    client = visit(editor, "/admin/").client
    for name, one in (("draft", first), ("draft", first), ("ignore", second)):
        client.post(act(name), {"item": one.pk})
    assert (Release.objects.get().title, held()) == (first.title, [])


@pytest.mark.parametrize(
    "listed",
    [
        [item(-n, id=f"new{n}") for n in range(40)],
        [item(-n, id=f"new{n}", link=f"new{n}", days=1) for n in range(40)],
        [item(-n) for n in range(200)],
        [*OLD, item(-40)],
        [*OLD, *(item(100 + n, days=-10) for n in range(10))],
    ],
)
def test_no_flood(publish, listed):
    assert (publish(item(1), *listed), held()) == (["Essay 1"], [])


def test_a_burst_is_held_and_a_column_is_not(publish):
    column = item(1, title="Essay 0")
    assert publish(column, *OLD) == ["Essay 0"]
    assert publish(*(item(n) for n in range(2, 32)), column) == ["Essay 0"]
    assert len(held()) == 30


def test_a_column_is_never_dropped_unseen(publish):
    for n in (1, 2):
        publish(item(n, title="Essay 0"), *OLD[1:])
    assert held() == ["Essay 0", "Essay 0"]


def test_an_essay_that_has_a_release_gets_no_other(publish):
    make_release("By hand", "https://example.org/1/")
    assert (publish(item(1), *OLD), Sequence.objects.count()) == (["By hand"], 0)


def test_two_machines_make_one_release(publish, site):
    site.pages["/rss"] = reply(rss([item(1), *OLD]))
    ours, theirs = Feed.objects.get(), Feed.objects.get()
    assert [source_claim(ours), source_claim(theirs)] == [True, False]
    theirs.refresh_from_db()
    assert source_claim(theirs)  # as if our lease had run out
    listing = feed_fetch(ours.url, {})
    [new] = [*feed_record(ours, listing), *feed_record(theirs, listing)]
    item_draft(new, Illustration()), item_draft(new, Illustration())
    assert (Release.objects.count(), Sequence.objects.count()) == (1, 1)


def test_a_broken_feed_is_reported_once(publish, site, editor, approver, run, relay):
    site.pages["/rss"] = reply(rss([item(1), *OLD])[:-300])
    run(after=3600, times=6)
    page = visit(editor, "/admin/")
    assert "Broken feed" in page.text
    assert ["The feed is cut short." in body for body in bodies(relay)] == [True]
    site.pages["/rss"] = reply(rss([item(1), *OLD]))
    checked = page.client.post(url(Feed.objects.get()).replace("change", "do/check"), follow=True)
    assert b"Checked: 1 new." in checked.content
    assert Release.objects.count() == 1
    assert "Broken feed" not in visit(editor, "/admin/").text


def test_each_hop_and_the_picture_are_guarded(publish, site, editor, settings, network):
    unlisted = Server(reply(rss(OLD)))
    settings.ONCEWARD_PRIVATE_HOSTS = [f"127.0.0.1:{site.port}"]
    site.pages["/away"] = reply(b"", 302, f"Location: {unlisted.url}/rss")
    add = visit(editor, url(Feed, "add"))
    assert "private address" in add.send(url=f"{site.url}/away").text
    assert "followed already" in add.send(url=site.url).text
    picture = f"<enclosure type='image/png' url='{unlisted.url}/a.png'/>"
    assert publish(item(1, more=picture)) == ["Essay 1"]
    assert "Its picture could not be used" in visit(editor, "/admin/").text
    unlisted.close()
    assert not unlisted.connections


def test_atom_and_a_body_that_names_a_file(tmp_path):
    atom = (
        '<feed xmlns="http://www.w3.org/2005/Atom"><entry><id>tag:a,2031:1</id>'
        '<title>1 &lt; 2 &lt;b&gt;</title><link rel="replies" href="/c"/><link href="/é"/>'
        '<content type="html">&lt;script&gt;x&lt;/script&gt;Text</content></entry></feed>'
    ).encode()
    [entry] = feed_parse(Document("https://example.org/atom", atom, "", {})).entries
    assert (entry.title, entry.url, entry.summary) == ("1 < 2 <b>", "https://example.org/é", "Text")
    (path := tmp_path / "feed.xml").write_bytes(atom)
    with pytest.raises(Refused, match="not an RSS"):
        feed_parse(Document("https://example.org/atom", bytes(path), "", {}))
    assert source_address(" webcal://example.org/a.ics") == "https://example.org/a.ics"
