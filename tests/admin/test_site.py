"""What holds on every page: roles, escaping, and a cost that does not grow."""

from datetime import timedelta

import pytest
from django.contrib import admin
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from campaigns.models import LedgerEntry, Placement, Release, Rendering, ReviewNote, Sequence
from campaigns.states import State
from channels.models import Account
from tests.admin.pages import put_in, url, visit
from tests.factories import add_picture, arm, armed, draft, make_release

LATER = timedelta(days=2)
MARKUP = '"></textarea><marquee>'


def pages(placement):
    lists = [url(model, "changelist") for model in (Release, Sequence, Placement)]
    rows = [url(row) for row in (placement.release, placement.sequence, placement)]
    return ["/admin/", *lists, *rows, url(placement.sequence, "review")]


def everything():
    models = (Release, Rendering, Sequence, Placement, LedgerEntry, ReviewNote)
    return [list(model.objects.values()) for model in models]


def test_a_viewer_sees_everything_and_changes_nothing(viewer, approver, mastodon):
    placement = draft(mastodon, at=LATER)
    add_picture(placement.release)
    own = draft(mastodon, release=placement.release, at=LATER).rendering
    before = everything()
    for address in [*pages(placement), url(own)]:
        assert visit(viewer, address).status == 200
    acts = ["move", "cancel", "reopen", "check_again", "is_there", "send", "drop"]
    posts = [
        *((url(placement), act) for act in acts),
        *((url(placement.sequence, "review"), act) for act in ("submit", "send_back", "arm")),
        *((url(row), "") for row in (placement.release, placement.sequence, own)),
        *((url(model, "add"), "") for model in (Release, Sequence)),
    ]
    for address, act in posts:
        page = visit(approver, address)
        page.client.force_login(viewer)
        assert page.send(act=act, comment="No").status == 403, (address, act)
    assert everything() == before


@pytest.mark.parametrize("act", ["arm", "send_back"])
def test_an_editor_does_not_approve(editor, mastodon, act):
    page = visit(editor, url(draft(mastodon, at=LATER).sequence, "review"))
    before = everything()
    assert f'value="{act}"' not in page.markup
    assert page.send(act=act, comment="No").status == 403
    assert everything() == before


def test_staff_with_no_role_and_strangers_see_nothing(viewer, mastodon):
    placement = armed(mastodon, at=LATER)
    picture = add_picture(placement.release).file
    client = Client()
    for address in [*pages(placement), picture.url]:
        assert client.get(address).url.startswith("/admin/login/")
    client.force_login(User.objects.create_user("new", is_staff=True))
    home, *others = pages(placement)
    assert b"On tides" not in client.get(home).content
    assert {client.get(address).status_code for address in [*others, picture.url]} == {403}

    client.force_login(viewer)
    assert client.get(picture.url).getvalue() == picture.read()
    assert client.get("/media/pictures/missing.png").status_code == 404


def test_not_even_a_superuser_deletes_history_or_sees_the_queue(admin_client, mastodon):
    placement = draft(mastodon)
    own = draft(mastodon, release=placement.release).rendering
    for row in (placement, placement.release, placement.sequence, own):
        assert admin_client.post(url(row, "delete"), {"post": "yes"}).status_code == 403
    assert admin_client.get(url(Placement, "add")).status_code == 403
    assert "django_q" not in {model._meta.app_label for model in admin.site._registry}


def test_markup_stays_text(approver, mastodon):
    release = make_release(MARKUP, proposition=MARKUP)
    add_picture(release, alt=MARKUP)
    sequence = Sequence.objects.create(name=MARKUP)
    copy = {"release": release, "sequence": sequence, "content_warning": MARKUP, "thread": [MARKUP]}
    stopped = [
        put_in(armed(mastodon, MARKUP, occurrence=state + MARKUP, **copy), state, MARKUP, **fields)
        for state, fields in {
            State.UNKNOWN: {},
            State.REJECTED: {},
            State.PUBLISHED: {"remote_url": "javascript:alert(1)"},
        }.items()
    ]
    placement = draft(mastodon, MARKUP, at=LATER, **copy)
    Account.objects.update(label=MARKUP, remote_name=MARKUP, profile_url="javascript:alert(1)")
    visit(approver, url(sequence, "review")).send(act="send_back", comment=MARKUP)
    others = [url(placement.rendering), *map(url, stopped)]
    for address in [*pages(placement), *others]:
        markup = visit(approver, address).markup
        assert "&lt;marquee&gt;" in markup, address
        assert "<marquee>" not in markup, address
        assert "javascript:" not in markup, address


def test_no_page_asks_more_queries_as_rows_are_added(approver, mastodon, bluesky):
    def grow(account):
        for state in (State.UNKNOWN, State.FAILED, State.PUBLISHED):
            put_in(armed(account, sequence=placement.sequence), state)
        armed(account, at=LATER, release=placement.release)
        draft(account, at=LATER, sequence=placement.sequence)

    def counts():
        for address in pages(placement):
            with CaptureQueriesContext(connection) as queries:
                assert client.get(address).status_code == 200
            yield address, len(queries)

    client = visit(approver, "/").client
    arm(placement := draft(mastodon, at=LATER))
    grow(mastodon)
    few = dict(counts())
    for account in (mastodon, bluesky) * 3:
        grow(account)
    # Not equal: the first visit also fills caches.
    assert [address for address, count in counts() if count > few[address]] == []


def test_the_history_pages_open(admin_client, mastodon):
    placement = draft(mastodon)
    for row in (placement, placement.release, placement.sequence):
        url = f"/admin/campaigns/{row._meta.model_name}/{row.pk}/history/"
        assert admin_client.get(url).status_code == 200
