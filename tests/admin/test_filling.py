import json

import pytest

from campaigns.models import Asset, Release
from campaigns.webpages import webpage_read
from channels.errors import Refused
from tests.admin.pages import url, visit
from tests.channels.servers import Server, reply
from tests.factories import image_bytes, make_release

ESSAY = """<!doctype html><title>On tides | The Review</title>
<meta property="og:title" content="On tides">
<meta name="description" content="The sea is late,
  &amp; the moon is to blame.">
<meta property="og:image" content="/sea.png"><meta property="og:image:alt" content="A grey sea">
<link rel="canonical" href="https://example.org/tides">"""


def serve(pages):
    def answer(sock):
        path = server.requests[-1].split()[1].decode().partition("?")[0]
        sock.sendall(pages.get(path, reply(status=404)))

    server = Server(answer)
    return server


def html(body, kind="text/html"):
    return reply(body, 200, f"Content-Type: {kind}")


ESSAY_PAGES = {
    "/short": reply(b"", 301, "Location: /tides"),
    "/tides": html(ESSAY.encode()),
    "/sea.png": html(image_bytes(), "image/png"),
}


@pytest.fixture
def site():
    pages = dict(ESSAY_PAGES)
    server = serve(pages)
    server.pages = pages
    yield server
    server.close()


def fill(page, address, **typed):
    return page.send(url=address, action="fill", **typed)


def test_a_link_fills_the_release(editor, site):
    page = fill(visit(editor, url(Release, "add")), f" {site.url}/short?utm_source=x ")
    assert (page.fields["url"], page.fields["title"]) == ("https://example.org/tides", "On tides")
    assert page.fields["proposition"] == "The sea is late, & the moon is to blame."
    assert json.loads(page.fields["uses"]) == [
        {"asset": Asset.objects.get().pk, "alt": "A grey sea"}
    ]

    site.pages["/salt"] = html(b"<svg><title>Logo</title></svg><title>Salt</title>")
    page = fill(page, f"{site.url}/salt", proposition="Mine")
    assert [page.fields[name] for name in ("title", "proposition", "uses")] == [
        "Salt",
        "Mine",
        "[]",
    ]
    assert "The page gives no summary and no picture." in page.text


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (reply(status=503), "answered with an error (503)"),
        (reply(b"", 302, "Location: /odd"), "redirects more than 5 times"),
        (reply(b"", 302, "Location: mailto:a@example.org"), "not a web address"),
        (html(b"%PDF", "application/pdf"), "leads to a file"),
        (html(b"<p>Bare"), "gives no title and no summary and no picture"),
        (html(b"<meta property=og:image content=/tides>"), "Its picture could not be used"),
        (b"", "broke before it had answered"),
    ],
)
def test_a_page_that_cannot_be_used_loses_nothing(editor, site, answer, message):
    site.pages["/odd"] = answer
    page = fill(visit(editor, url(Release, "add")), f"{site.url}/odd", title="Mine")
    assert message in page.text
    assert (page.fields["title"], page.fields["url"]) == ("Mine", f"{site.url}/odd")


def test_each_hop_is_guarded(settings, site):
    private = serve(ESSAY_PAGES)
    settings.ONCEWARD_PRIVATE_HOSTS = [f"127.0.0.1:{site.port}"]
    site.pages["/away"] = reply(b"", 302, f"Location: {private.url}/tides")
    with pytest.raises(Refused, match="is a private address"):
        webpage_read(f"{site.url}/away")
    assert private.connections == []
    private.close()


@pytest.mark.parametrize(
    ("head", "encoding", "kind"),
    [
        ("", "utf-8", "text/html"),
        ("", "utf-16", "text/html"),
        ("", "cp1252", "text/html; charset=windows-1252"),
        ('<meta charset="windows-1252">', "cp1252", "text/html"),
    ],
)
def test_a_page_is_read_in_its_own_encoding(site, head, encoding, kind):
    site.pages["/cafe"] = html(f"{head}<title>Le café d’été</title>".encode(encoding), kind)
    assert webpage_read(f"{site.url}/cafe").title == "Le café d’été"


def test_a_link_that_is_already_a_release_leads_to_it(editor, site):
    release = make_release(url="https://example.org/tides/")
    page = visit(editor, url(Release, "add"))
    assert fill(page, f"{site.url}/short").path == url(release)
    for action in ("fill", "save"):
        kept = page.send(url="https://example.org/tides", title="Mine", action=action)
        assert (url(release) in kept.markup, kept.fields["title"]) == (True, "Mine")
    assert Release.objects.count() == 1
