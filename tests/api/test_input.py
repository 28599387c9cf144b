"""Times, errors, limits and pages."""

from datetime import datetime

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from campaigns.models import LedgerEntry, Release
from tests.api.calling import like, refusal
from tests.factories import arm, connect, draft

BERLIN = {"zone": "Europe/Berlin"}


@pytest.mark.parametrize(
    ("time", "instant"),
    [
        ({"local": "2099-03-02T09:00"}, "2099-03-02T08:00:00Z"),
        ({"instant": "2099-03-02T09:00:00+01:00"}, "2099-03-02T08:00:00Z"),
        ({"local": "2099-03-02 09:00", "instant": "2099-03-02T08:00Z"}, "2099-03-02T08:00:00Z"),
        ({"local": "2027-03-28T02:30"}, "2027-03-28T01:30:00Z"),
        ({"local": "2027-10-31T02:30"}, "2027-10-31T00:30:00Z"),
        ({"local": "2027-10-31T02:30", "second": True}, "2027-10-31T01:30:00Z"),
        ({"local": "2027-10-31T02:30", "instant": "2027-10-31T01:30Z"}, "2027-10-31T01:30:00Z"),
    ],
)
def test_a_time_is_resolved_and_can_be_sent_back(api, placement, time, instant):
    address = f"/placements/{placement.key}"
    moved = api.ok("PATCH", address, {"time": BERLIN | time})
    assert (moved["time"]["instant"], moved["key"]) == (instant, str(placement.key))
    assert api.ok("PATCH", address, {"time": moved["time"]}) == moved
    assert placement.ledger.filter(event="moved").count() == 1


def test_a_bad_placement_is_refused_by_its_field(api, placement):
    for changes, field in [
        ({"time": "2099-03-02T09:00"}, "time"),
        ({"time": BERLIN}, "time"),
        ({"time": {"local": "2099-03-02T09:00"}}, "time.zone"),
        ({"time": {"instant": "2099-03-02T09:00Z", "zone": "+01:00"}}, "time.zone"),
        ({"time": BERLIN | {"instant": "2099-03-02T09:00"}}, "time.instant"),
        ({"time": BERLIN | {"instant": 4076121600}}, "time.instant"),
        ({"time": BERLIN | {"instant": "2099-03-02T09:00+05:00"}}, "time.instant"),
        (
            {"time": BERLIN | {"instant": "2099-03-02T09:00Z", "local": "2099-03-02T09:00"}},
            "time.instant",
        ),
        ({"time": BERLIN | {"instant": "2027-10-31T01:30Z", "second": False}}, "time.instant"),
        ({"time": BERLIN | {"local": "2099-03-02T09:00Z"}}, "time.local"),
        ({"time": BERLIN | {"local": "2099-03-02"}}, "time.local"),
        ({"time": BERLIN | {"local": "2099-02-30T09:00"}}, "time.local"),
        ({"account": 999_999}, "account"),
        ({"account": True}, "account"),
        ({"text": "a\0b"}, "text"),
        ({"text": "\ud83d"}, "text"),
        ({"occurrence": " "}, "occurrence"),
        ({"state": "scheduled"}, "state"),
    ]:
        found = api.refused("POST", "/placements", like(placement, **changes))
        assert found == (422, "invalid", field), changes


def test_every_refusal_has_the_one_shape(api):
    def raw(body, **more):
        return refusal(api.client.post("/api/v1/releases", body, "application/json", **more))

    assert raw("{") == (400, "malformed", None)
    assert raw("[" * 100_000) == (400, "malformed", None)
    assert raw(" " * 1_000_001) == (413, "too_large", None)
    assert raw("", HTTP_TRANSFER_ENCODING="chunked")[:2] == (411, "length_required")
    assert api.refused("GET", "/nothing") == (404, "not_found", None)
    assert api.refused("GET", "/releases/7") == (404, "not_found", None)
    assert api.refused("DELETE", "/releases/7") == (405, "wrong_method", None)
    assert api.refused("GET", "/placements", {"acount": 1}) == (422, "invalid", "acount")
    assert api.refused("GET", "/placements", {"cursor": "é"}) == (422, "invalid", "cursor")
    assert api.refused("GET", "/placements", {"limit": 201}) == (422, "invalid", "limit")
    assert api.refused("POST", "/releases", {"title": "A", "url": "tides"}) == (
        422,
        "invalid",
        "url",
    )


def test_a_placement_links_to_its_canonical_page(api, placement):
    Release.objects.update(url='https://example.org/café?a=<b>"')
    link = api.send("GET", f"/placements/{placement.key}")["Link"]
    assert link == '<https://example.org/caf%C3%A9?a=%3Cb%3E%22>; rel="canonical"'


def test_pages_hold_each_row_once_in_order_at_a_fixed_cost(api, account, network):
    accounts = [account, connect(network, "bluesky")]
    rows = [
        draft(accounts[n % 2], f"No. {n}", at=datetime(2099, 3, 9 - n // 3, 9)) for n in range(9)
    ]
    arm(*rows[:4])
    rows.sort(key=lambda row: (row.instant, row.pk))
    window = {"since": rows[3].instant.isoformat(), "until": rows[6].instant.isoformat()}
    for query, wanted in [
        ({}, rows),
        (window, rows[3:6]),
        ({"account": account.pk}, [row for row in rows if row.account == account]),
        ({"state": "draft"}, [row for row in rows if row.state == "draft"]),
        ({"sequence": rows[0].sequence_id, "account": rows[0].account_id}, rows[:1]),
        ({"release": rows[3].release_id, "state": rows[3].state} | window, rows[3:4]),
    ]:
        found = api.every("/placements", limit=2, **query)
        assert [each["key"] for each in found] == [str(row.key) for row in wanted], query
    assert [e["id"] for e in api.every("/ledger", limit=4)] == [
        e.pk for e in LedgerEntry.objects.all()
    ]

    def cost(path, limit):
        with CaptureQueriesContext(connection) as queries:
            assert len(api.ok("GET", path, {"limit": limit})["items"]) == limit
        return len(queries)

    for path in ("/placements", "/releases", "/renderings", "/sequences", "/ledger"):
        assert cost(path, 1) == cost(path, 9), path
    first = api.send("GET", "/releases", {"limit": 8})
    assert len(api.client.get(first["Link"][1:].partition(">")[0]).json()["items"]) == 1
