import csv
import json
import os
from datetime import UTC, datetime
from io import StringIO

import pytest

from campaigns import export
from campaigns.models import Placement, Rendering
from channels import vault
from tests.commands.running import URL, advance, row, start
from tests.factories import armed, draft


def as_csv(desk):
    return list(csv.DictReader(StringIO(desk.run("export_ledger", "--format", "csv").out)))


def test_a_time_across_a_clock_change_means_the_same_in_both_formats(desk, clock):
    clock.move_to(datetime(2027, 3, 1, tzinfo=UTC))
    desk.load(row(when="2027-03-16 07:30", zone="America/Los_Angeles"))
    expected = {
        "key": str(Placement.objects.get().key),
        "sequence": "Tides",
        "release": "On tides",
        "url": URL,
        "account": "masto",
        "network": "mastodon",
        "occurrence": "launch",
        "text": "The sea is late",
        "local_time": "2027-03-16T07:30:00",
        "zone": "America/Los_Angeles",
        "instant": "2027-03-16T14:30:00Z",
        "state": "draft",
        "verified": "unchecked",
        "delivery": "not_reported",
    }
    absent = ["thread", "content_warning", "cause", "reason", "published_at"]
    absent += ["remote_id", "remote_url", "title", "first_comment"]
    absent += ["likes", "reposts", "replies", "views"]
    assert desk.export() == [
        {**expected, "attempts": 0, "withdrawn": False, **dict.fromkeys(absent)}
    ]
    assert as_csv(desk) == [
        {**expected, "attempts": "0", "withdrawn": "false", **dict.fromkeys(absent, "")}
    ]


def test_it_gives_what_was_sent_and_not_a_later_edit(desk, accounts):
    placement = armed(accounts["masto"], "One", thread=["Two"], content_warning="Deep water")
    at = datetime(2027, 3, 1, 9, tzinfo=UTC)
    advance(placement, "published", published_at=at, remote_id="77", attempts=1)
    Rendering.objects.update(text="Edited", thread=[], content_warning="")
    assert desk.fields("text", "thread", "content_warning", "published_at", "remote_id") == [
        ("One", ["Two"], "Deep water", "2027-03-01T09:00:00Z", "77")
    ]
    assert json.loads(as_csv(desk)[0]["thread"]) == ["Two"]


def test_it_filters_across_pages(desk, monkeypatch):
    monkeypatch.setattr(export, "_PAGE", 2)
    desk.load(
        *(
            row(text=str(n), url=f"{URL}/{n}", account="sky" if n % 2 else "masto")
            for n in range(7)
        ),
        row(text="7", sequence="Other", url=f"{URL}/1"),
    )

    def texts(*options):
        return "".join(record["text"] for record in desk.export(*options))

    assert texts() == "01234567"
    assert texts("--account", "sky") == "135"
    assert texts("--release", f"{URL}/1") == "17"
    assert texts("--sequence", "Tides", "--account", "masto") == "0246"
    error = desk.run("export_ledger", "--account", "skye", fails=True).error
    assert error == "No account has the label 'skye'."


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "\r=1"])
def test_no_csv_cell_is_a_formula(desk, accounts, text):
    draft(accounts["masto"], text, occurrence=text)
    [record] = as_csv(desk)
    assert record["text"] == record["occurrence"] == f"'{text}"
    assert desk.fields("text") == [(text,)]


def test_it_gives_no_secret(desk, accounts):
    secrets = []
    for account in accounts.values():
        armed(account)
        secrets += [account.sealed, *vault.unseal(account.sealed).values()]
    out = json.dumps([desk.export(), as_csv(desk)])
    assert len(secrets) > 3
    assert [secret for secret in secrets if secret in out] == []


@pytest.mark.django_db(transaction=True)
def test_a_real_process_writes_utf8_and_minds_its_pipe(desk):
    desk.load(*(row(text="Café ☕", url=f"{URL}/{n}") for n in range(1000)))
    process = start("export_ledger", env={"LC_ALL": "C", "PYTHONIOENCODING": "ascii"})
    assert "Café ☕".encode() in process.stdout.readline()
    process.stdout.close()
    assert (process.stderr.read(), process.wait(30)) == (b"", 0)
    process.stderr.close()

    if os.path.exists("/dev/full"):
        with open("/dev/full", "w") as full:
            process = start("export_ledger", stdout=full)
        assert process.communicate(timeout=30)[1].endswith(b"No space left on device.\n")
        assert process.returncode == 1
