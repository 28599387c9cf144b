import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from django.core.files.base import ContentFile
from django.db import connection

from campaigns import library
from campaigns.models import Asset, Placement, Release
from campaigns.models.pauses import Pause
from publishing.models.api import IdempotencyKey
from tests.api.calling import Caller, like, refusal
from tests.factories import image_bytes

TIDES = {"title": "On tides", "url": "https://example.org/tides"}
REUSED = (422, "key_reused", "Idempotency-Key")


def upload(api, data, key):
    form = {"file": ContentFile(data, name="sea.png"), "alt": "Sea"}
    return api.client.post("/api/v1/media", form, headers={"Idempotency-Key": key})


def test_creating_needs_a_key(api):
    for path in ("/releases", "/renderings", "/sequences", "/placements", "/pauses", "/media"):
        errors = api.send("POST", path, key=None).json()["errors"]
        assert "Idempotency-Key" in [error["field"] for error in errors]


def test_a_replay_is_the_first_outcome_whatever_has_happened_since(api, editor, placement):
    first = api.send("POST", "/placements", like(placement), key="k")
    api.ok("POST", f"/placements/{first.json()['key']}/cancel")
    reordered = dict(reversed(like(placement).items()))
    again = Caller(editor).send("POST", "/placements", reordered, key="k")
    assert (again.status_code, again.content) == (201, first.content)
    assert (again["Link"], again["Location"]) == (first["Link"], first["Location"])
    assert [r.get("Idempotent-Replayed") for r in (first, again)] == [None, "true"]
    assert Placement.objects.count() == 2


def test_a_key_is_for_one_request_of_one_user(api, chief):
    api.ok("POST", "/releases", TIDES, key="k")
    assert api.refused("POST", "/releases", TIDES | {"title": "Other"}, key="k") == REUSED
    assert api.refused("POST", "/sequences", {"name": "Launch"}, key="k") == REUSED
    assert chief.ok("POST", "/sequences", {"name": "Launch"}, key="k")["name"] == "Launch"


def test_the_same_body_under_a_new_key_is_a_new_intention(api, placement):
    made = [api.ok("POST", "/placements", like(placement)) for _ in range(2)]
    assert [each["occurrence"] for each in made] == ["repeat-2", "repeat-3"]
    assert made[0]["key"] != made[1]["key"]
    taken = like(placement, occurrence="launch")
    assert api.refused("POST", "/placements", taken) == (409, "exists", "occurrence")


def test_a_refusal_stores_nothing(api):
    body = TIDES | {"media": [{"id": 7}]}
    assert api.refused("POST", "/releases", body, key="k") == (422, "invalid", "media.0.id")
    assert not IdempotencyKey.objects.exists()
    api.ok("POST", "/releases", TIDES, key="k")


def test_what_was_made_goes_if_its_key_cannot_be_stored(api, monkeypatch):
    save = IdempotencyKey.save
    monkeypatch.setattr(
        IdempotencyKey, "save", lambda row, **how: 1 / 0 if row.outcome else save(row, **how)
    )
    assert api.refused("POST", "/releases", TIDES) == (500, "fault", None)
    assert (Release.objects.count(), IdempotencyKey.objects.count()) == (0, 0)


def test_a_replayed_pause_does_not_pause_again(api):
    pause = api.ok("POST", "/pauses", key="k")
    api.ok("POST", f"/pauses/{pause['id']}/resume")
    assert api.ok("POST", "/pauses", key="k") == pause
    assert not Pause.objects.filter(lifted_at=None).exists()


def test_an_upload_is_prepared_once_and_outside_any_transaction(transactional_db, api, monkeypatch):
    within, prepare = [], library.asset_prepare
    monkeypatch.setattr(
        library,
        "asset_prepare",
        lambda *a: within.append(connection.in_atomic_block) or prepare(*a),
    )
    assert upload(api, image_bytes(), "k").json() == upload(api, image_bytes(), "k").json()
    assert refusal(upload(api, image_bytes((9, 9)), "k")) == REUSED
    assert within == [False]
    assert refusal(upload(api, b"words", "other")) == (422, "invalid", "file")
    assert (Asset.objects.get().alt, IdempotencyKey.objects.count()) == ("Sea", 1)


@pytest.mark.parametrize("what", ["placements", "media", "two bodies"])
def test_fifty_at_once_create_one_thing(live_server, api, placement, what):
    headers = {"Authorization": f"Bearer {api.token}", "Idempotency-Key": "k"}
    together, picture = threading.Barrier(50), image_bytes()

    def post(number):
        path, content = {
            "placements": ("placements", {"json": like(placement)}),
            "media": ("media", {"files": {"file": ("sea.png", picture)}}),
            "two bodies": ("placements", {"json": like(placement, text=f"Take {number % 2}")}),
        }[what]
        together.wait()
        return requests.post(f"{live_server.url}/api/v1/{path}", headers=headers, **content)

    live_server.thread.httpd.socket.listen(64)
    with ThreadPoolExecutor(50) as pool:
        replies = list(pool.map(post, range(50)))
    made = [reply for reply in replies if reply.status_code == 201]
    assert len(made) == (25 if what == "two bodies" else 50)
    assert all(refusal(reply) == REUSED for reply in replies if reply not in made)
    assert len({reply.content for reply in made}) == 1
    assert sum("Idempotent-Replayed" not in reply.headers for reply in made) == 1
    assert Placement.objects.count() + Asset.objects.count() == 2
