"""Real `serve` processes publish to real servers, and the servers are asked what they have."""

from io import BytesIO

import pytest
import requests
from PIL import Image

from tests.factories import add_picture, armed, fresh, make_release, save_account
from tests.processes import wait_for

pytestmark = pytest.mark.real
URL = "https://example.org/tea"


def published(processes, *placements):
    processes.serve(ONCEWARD_REQUEST_SECONDS="5")
    wait_for(lambda: all(fresh(placement).verified == "present" for placement in placements))
    assert "Traceback" not in processes.output()


def pictured():
    add_picture(release := make_release(), alt="A teal field")
    return release


def size_of(url):
    return Image.open(BytesIO(requests.get(url, timeout=10).content)).size


def test_text_link_picture_and_thread_reach_snac(snac, processes):
    account = save_account("snac", "mastodon", login := snac.add_account())
    text = armed(account, f"Café ☕ {URL}")
    picture = armed(account, "Look", release=pictured(), content_warning="Colour")
    thread = armed(account, "One", thread=["Two", "Three"])
    published(processes, text, picture, thread)

    posts = {post["text"]: post for post in snac.posts(login)}
    assert len(snac.posts(login)) == 5
    assert f'href="{URL}"' in posts[f"Café ☕ {URL}"]["content"]
    assert posts[f"Café ☕ {URL}"]["id"] == fresh(text).remote_id
    [attachment] = posts["Look"]["media_attachments"]
    assert (attachment["description"], posts["Look"]["spoiler_text"]) == ("A teal field", "Colour")
    assert size_of(attachment["url"]) == (64, 48)
    assert posts["Two"]["in_reply_to_id"] == posts["One"]["id"]
    assert posts["Three"]["in_reply_to_id"] == posts["Two"]["id"]


def test_text_link_picture_and_thread_reach_the_pds(pds, processes):
    account = save_account("pds", "bluesky", login := pds.add_account())
    friend = save_account("friend", "bluesky", friend_login := pds.add_account())
    add_picture(essay := make_release("On tea", URL, proposition="It is old."))
    words = f"Café ☕ {URL} @{friend_login['handle']} #tea"
    link = armed(account, words, release=essay, attachment="card", language="fr")
    picture = armed(account, "Look", release=pictured())
    thread = armed(account, "One", thread=["Two", "a" * 299 + "👨‍👩‍👧‍👦"])
    published(processes, link, picture, thread)

    posts = {post["value"]["text"][:4]: post for post in pds.posts(login)}
    assert len(pds.posts(login)) == 5
    record = posts["Café"]["value"]
    assert posts["Café"]["uri"] == fresh(link).remote_id
    assert record["facets"][0]["index"] == {"byteStart": 10, "byteEnd": 33}
    assert record["facets"][1]["features"][0]["did"] == friend.remote_id
    assert (record["facets"][2]["features"][0]["tag"], record["langs"]) == ("tea", ["fr"])
    card = record["embed"]["external"]
    assert (card["uri"], card["title"], card["thumb"]["mimeType"]) == (URL, "On tea", "image/png")
    [image] = posts["Look"]["value"]["embed"]["images"]
    blob = f"{pds.url}/xrpc/com.atproto.sync.getBlob?did={account.remote_id}&cid="
    assert (image["alt"], size_of(blob + image["image"]["ref"]["$link"])) == (
        "A teal field",
        (64, 48),
    )
    reply = posts["aaaa"]["value"]["reply"]
    assert (reply["root"]["uri"], reply["parent"]["uri"]) == (
        posts["One"]["uri"],
        posts["Two"]["uri"],
    )


def test_a_pds_session_is_renewed_before_the_post(pds, processes):
    account = save_account("pds", "bluesky", login := pds.add_account())
    before = account.provider().login.secrets
    account.refresh_at = account.checked_at
    account.save()
    published(processes, armed(account))
    assert fresh(account).provider().login.secrets["refresh_token"] != before["refresh_token"]
    assert len(pds.posts(login)) == 1
