"""The upload page."""

from urllib.parse import urlencode

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from campaigns.models import LedgerEntry, Placement, Sequence
from tests.browser import chromium, faults, log_in
from tests.commands.running import row, snapshot, table
from tests.factories import arm, connect, image_bytes

START = "admin:import_plan"
BUFFER = "Text,Image URL,Tags,Posting Time\n<b>Hello</b>,,news,03/04/2097 09:00\n"


@pytest.fixture
def masto(db, network):
    return connect(network, "mastodon", "masto")


@pytest.fixture
def upload(client, editor, masto):
    client.force_login(editor)

    def upload(content, **answers):
        file = SimpleUploadedFile("week.csv", content.encode())
        url = f"{client.post(reverse(START), {'file': file}).url}&{urlencode(answers)}"
        return url, client.get(url)

    return upload


def confirm(client, url, preview):
    return client.post(url, {"fingerprint": preview.context["report"].fingerprint})


def test_the_example_previews_then_imports_once_in_the_users_name(client, upload, editor):
    before = snapshot()
    url, preview = upload(client.get(reverse("admin:import_example")).text)
    assert "2 new" in preview.text
    assert not preview.context["form"].fields
    assert snapshot() == before
    first, second = confirm(client, url, preview), confirm(client, url, preview)
    review = reverse("admin:campaigns_sequence_review", args=[Sequence.objects.get().pk])
    assert first.url == second.url == review
    assert (
        list(LedgerEntry.objects.values_list("actor", "by_person")) == [(editor.username, True)] * 2
    )


def test_only_what_was_previewed_is_written(client, upload):
    confirm(client, *upload(table(row())))
    url, preview = upload(table(row(text="Corrected")))
    arm(Placement.objects.get())
    before = snapshot()
    again = confirm(client, url, preview)
    assert "nothing was imported" in again.text
    assert "Back to draft" in again.text
    assert "nothing was imported" in client.post(url).text
    assert snapshot() == before
    assert confirm(client, url, again).status_code == 302
    assert Placement.objects.get().rendering.text == "Corrected"


def test_it_lists_all_errors_and_reads_no_file_of_the_servers(upload, tmp_path):
    (path := tmp_path / "private.png").write_bytes(image_bytes())
    _, page = upload(table(row(media=str(path)), row(media=path.as_uri()), row(account="<i>")))
    assert [(p.line, p.column) for p in page.context["found"]] == [
        (2, "media"),
        (3, "media"),
        (4, "account"),
    ]
    assert "by web address only" in page.text
    assert "<i>" not in page.text


def test_it_asks_only_what_the_file_lacks(upload):
    for content, asked in [
        (BUFFER, ["account", "date_order", "zone"]),
        (table(row(when="03/04/2097 09:00")), ["date_order"]),
        ("03/04/2097 09:00,Hello\n", ["layout"]),
    ]:
        page = upload(content)[1]
        assert (list(page.context["form"].fields), page.context["found"]) == (asked, [])


def test_it_is_for_editors_and_an_upload_is_its_owners(client, upload, viewer, approver):
    url, preview = upload(table(row()))
    client.force_login(viewer)
    assert (
        client.get(reverse(START)).status_code == confirm(client, url, preview).status_code == 403
    )
    client.force_login(approver)
    assert confirm(client, url, preview).url == reverse(START)
    assert not Placement.objects.exists()


@pytest.mark.browser
def test_from_a_dropped_file_to_review(live_server, editor, masto):
    errors = []
    with chromium() as browser:
        page = log_in(browser, live_server.url + reverse(START), editor.username, errors)
        page.wait_for_selector(".sheet-drop")
        page.wait_for_load_state()
        dropped = page.evaluate_handle(
            "text => { const d = new DataTransfer();"
            " d.items.add(new File([text], 'week.csv')); return d }",
            BUFFER,
        )
        page.dispatch_event(".sheet-drop", "drop", {"dataTransfer": dropped})
        page.get_by_label("masto").check()
        page.get_by_label("Day first").check()
        page.get_by_label("Which zone").fill("europe/london")
        page.get_by_role("button", name="Preview").click()
        page.get_by_text("3 Apr 2097, 09:00").wait_for()
        assert page.get_by_text("<b>Hello</b>").is_visible()
        assert faults(page) == []
        page.get_by_role("button", name="Import as drafts").dblclick()
        page.wait_for_url("**/review/")
    assert errors == []
    assert str(Placement.objects.get().when) == "2097-04-03 09:00 Europe/London"
