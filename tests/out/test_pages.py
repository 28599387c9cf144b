import csv
import json
import re
from datetime import UTC, datetime, timedelta
from io import StringIO

import pytest
from icalendar import Calendar

from campaigns import clocks
from campaigns.editing import placement_cancel, placement_move
from campaigns.ledger import changing
from publishing.models.results import Result
from publishing.models.subscriptions import Subscription
from publishing.subscriptions import events, serving
from tests.commands.running import Desk, advance
from tests.factories import TESTER, armed, connect, draft, fresh, make_release

DAY = timedelta(days=1)
PAGE = "/admin/subscriptions/"


@pytest.fixture
def account(db, network):
    return connect(network)


@pytest.fixture
def reader(client, viewer):
    client.force_login(viewer)
    return client


def download(client, **filters):
    reply = client.get("/admin/export/", {"zone": "UTC", "format": "jsonl", **filters})
    return b"".join(reply.streaming_content).decode()


def test_days_are_those_of_the_zone(account, reader, tmp_path):
    for text, hour in (("Eve", 22), ("Midnight", 23)):
        draft(account, text, at=datetime(2097, 3, 1, hour, tzinfo=UTC))
    desk = Desk(tmp_path)
    for options, texts in (
        (["--from=2097-03-02", "--zone=europe/berlin"], ["Midnight"]),
        (["--to=2097-03-01", "--zone=Europe/Berlin"], ["Eve"]),
        (["--to=2097-03-01"], ["Eve", "Midnight"]),
        (["--state=published"], []),
    ):
        assert [record["text"] for record in desk.export(*options)] == texts
    found = download(reader, first_day="2097-03-02", zone="Europe/Berlin")
    assert json.loads(found)["text"] == "Midnight"
    backwards = {"first_day": "2097-03-02", "last_day": "2097-03-01", "format": "csv"}
    assert "is before the first" in reader.get("/admin/export/", backwards).text
    assert "year 9999" in desk.run("export_ledger", "--to=9999-12-31", fails=True).error


def test_excel_gets_text_a_first_comment_and_only_reported_counts(account, reader):
    placement = armed(account, "=Café", thread=["Two"], first_comment="May 2027", occurrence="1/2")
    advance(placement, "published", remote_id="113456789012345678")
    now = clocks.now()
    Result.objects.create(
        placement=placement,
        account=account,
        release=placement.release,
        left_at=now,
        day=now,
        likes=0,
    )
    text = download(reader, format="excel")
    assert text[0] == "\ufeff"
    [row] = csv.DictReader(StringIO(text[1:]))
    assert {
        "text": "'=Café",
        "thread": '["Two"]',
        "first_comment": "'May 2027",
        "occurrence": "'1/2",
        "remote_id": "'113456789012345678",
        "withdrawn": "false",
        "likes": "0",
        "views": "",
    }.items() <= row.items()


def test_the_list_leads_to_the_export_with_its_filters(account, reader):
    release = draft(account).release
    listed = reader.get(f"/admin/campaigns/placement/?release={release.pk}&state=draft").text
    link = re.search(r'href="(/admin/export/\?[^"]+)"', listed)[1].replace("&amp;", "&")
    page = reader.get(link)
    assert {"release": release.url, "state": "draft"}.items() <= page.context[
        "form"
    ].initial.items()
    more = {
        heading: [s.name for s in group] for heading, group in page.context["more_sections"].items()
    }
    assert "Pauses" in more["Planning"]
    assert {"Export", "Calendar feed"} <= set(more["In and out"])
    assert "Import" not in more["In and out"]
    assert more["Administration"] == ["API tokens"]  # by default: it is not named


def subscribe(client, **form):
    return client.post(PAGE, form).context["address"]


def read(client, address):
    body = client.get(address).content
    assert max(map(len, body.split(b"\r\n"))) <= 75
    return {str(event["UID"]): event for event in Calendar.from_ical(body).walk("VEVENT")}


def test_the_feed_follows_moves_and_cancellations(account, network, reader):
    title = "Ebb; flow, a\\b\nEND:VEVENT " + "é☕" * 60
    placement = armed(account, at=DAY, release=make_release(title))
    other = draft(connect(network, "bluesky"), at=2 * DAY)
    draft(account, at=91 * DAY)
    address, key = subscribe(reader), str(placement.key)
    found = read(reader, address)
    assert {uid: e["STATUS"] for uid, e in found.items()} == {
        key: "CONFIRMED",
        str(other.key): "TENTATIVE",
    }
    assert found[key]["SUMMARY"] == f"{title} (mastodon)"
    assert list(read(reader, subscribe(reader, account=account.pk))) == [key]

    when = clocks.when_resolve((clocks.now() + 3 * DAY).replace(microsecond=0), "Asia/Tokyo")
    with changing(TESTER) as changes:
        placement_move(changes, placement, when, by_approver=True)
    moved = read(reader, address)[key]
    assert (moved.start, moved["SEQUENCE"] > found[key]["SEQUENCE"]) == (when.instant, True)
    with changing(TESTER) as changes:
        placement_cancel(changes, fresh(placement))
    cancelled = read(reader, address)[key]
    assert (cancelled["STATUS"], cancelled["SEQUENCE"] > moved["SEQUENCE"]) == ("CANCELLED", True)


def test_a_crowded_feed_keeps_what_is_nearest(account, reader, monkeypatch):
    monkeypatch.setattr(events, "MOST_AHEAD", 1)
    _, near = draft(account, at=2 * DAY), draft(account, at=DAY)
    assert list(read(reader, subscribe(reader))) == [str(near.key)]


def test_an_address_is_its_owners_alone_and_dies_with_their_right(reader, viewer, editor):
    address = subscribe(reader, name="<b>Phone</b>")
    [stored] = Subscription.objects.values()
    page = reader.get(PAGE).text
    assert address.partition("=")[2] not in f"{stored}{page}"
    assert "<b>Phone" not in page
    reader.force_login(editor)
    reader.post(PAGE, {"revoke": stored["id"]})
    reader.logout()
    assert [reader.get(a).status_code for a in (address, f"{address}x")] == [200, 404]

    groups = list(viewer.groups.all())
    viewer.groups.clear()
    reader.force_login(viewer)
    assert [reader.get(a).status_code for a in (address, PAGE, "/admin/export/")] == [404, 403, 403]
    viewer.groups.set(groups)
    reader.post(PAGE, {"revoke": stored["id"]})
    assert reader.get(address).status_code == 404


def test_a_failure_does_not_log_the_address(reader, monkeypatch, caplog):
    address = subscribe(reader)
    monkeypatch.setattr(serving, "schedule_ics", None)
    reader.raise_request_exception = False
    assert reader.get(address).status_code == 500
    assert "/schedule.ics" in caplog.text
    assert address.partition("=")[2] not in caplog.text
