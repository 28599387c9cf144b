"""The sandbox judges every other test, so these prove that it is strict and its faults are real."""

import base64
import contextlib
import hashlib
import io
import queue
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
import requests
import time_machine
from PIL import Image
from standardwebhooks import Webhook

from channels.sandbox import Fault, Sandbox
from channels.sandbox.simulators import DIALECTS
from tests.contents import clip_bytes
from tests.networks import add_made_up_networks
from tests.processes import program

POST = "app.bsky.feed.post"
RKEY = "3lzzzzzzzzz22"
SECRET = "whsec_" + base64.b64encode(b"s" * 24).decode()
FAMILY = "👨‍👩‍👧‍👦"


def png():
    file = io.BytesIO()
    Image.effect_noise((64, 64), 90).save(file, "PNG")
    return file.getvalue()


class Client:
    def __init__(self, net, dialect, name):
        self.net, self.settings = net, net.add_account(dialect, name)
        self.token = self.settings.get("access_token")

    def __call__(self, method, path, headers=None, timeout=5, **more):
        headers = {"Authorization": f"Bearer {self.token}"} | (headers or {})
        return requests.request(
            method, self.net.url + path, headers=headers, timeout=timeout, **more
        )


class Mastodon(Client):
    def publish(self, text="Hello", key=None, timeout=5, **fields):
        headers, fields = {"Idempotency-Key": key}, {"status": text} | fields
        return self("POST", "/api/v1/statuses", headers, timeout, json=fields)

    def upload(self, data, mime="image/png"):
        files = {"file": ("a", data, mime)}
        return self("POST", "/api/v2/media", files=files, data={"description": "Grüße"})


class Bluesky(Client):
    def login(self):
        login = {"identifier": self.settings["handle"], "password": self.settings["app_password"]}
        reply = self("POST", "/xrpc/com.atproto.server.createSession", json=login)
        if reply.ok:
            self.session = reply.json()
            self.token = self.session["accessJwt"]
        return reply

    def refresh(self):
        headers = {"Authorization": f"Bearer {self.session['refreshJwt']}"}
        return self("POST", "/xrpc/com.atproto.server.refreshSession", headers)

    def publish(self, text="Hello", rkey=RKEY, overwrite=False, **fields):
        record = {"$type": POST, "text": text, "createdAt": "2027-01-01T00:00:00.000Z"} | fields
        body = {"repo": self.session["did"], "collection": POST, "rkey": rkey, "record": record}
        swap = {} if overwrite else {"swapRecord": None}
        return self("POST", "/xrpc/com.atproto.repo.putRecord", json=body | swap)

    def upload(self, data):
        headers = {"Content-Type": "image/png"}
        return self("POST", "/xrpc/com.atproto.repo.uploadBlob", headers, data=data)


class Native(Client):
    def draft(self, text="Hello", **fields):
        return self("POST", "/sandbox/v1/drafts", json={"text": text} | fields)

    def publish(self, draft=None):
        return self("POST", f"/sandbox/v1/drafts/{draft or self.draft().json()['id']}/publish")


@pytest.fixture
def net():
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
def mastodon(net):
    return Mastodon(net, "mastodon", "news")


@pytest.fixture
def bluesky(net):
    client = Bluesky(net, "bluesky", "sky")
    client.login()
    return client


@pytest.fixture
def native(net):
    return Native(net, "sandbox", "letter")


@pytest.mark.parametrize(
    ("tail", "length"),
    [
        (FAMILY, 1),
        (" https://example.org/" + "x" * 80, 24),
        (" (https://example.org/a_(b)).", 27),
        (" example.org/tides", 18),
        (" @ann@social.example", 5),
    ],
)
def test_mastodon_counts_as_the_real_one_does(mastodon, tail, length):
    text = "a" * (498 - length) + tail
    assert mastodon.publish(text, spoiler_text="cw").status_code == 200
    assert mastodon.publish(text, spoiler_text="cw!").status_code == 422


def test_mastodon_rewrites_the_text_and_keeps_the_source(mastodon):
    text = "Q&A's @ann@social.example\nnext\n\nhttps://www.example.org/" + "x" * 20
    status = mastodon.publish(text).json()
    assert status["content"].startswith("<p>Q&amp;A&#39;s ")
    assert "@<span>ann</span></a></span><br />next</p><p>" in status["content"]
    assert '</span><span class="invisible">xx</span></a></p>' in status["content"]
    assert mastodon("GET", f"/api/v1/statuses/{status['id']}/source").json()["text"] == text


def test_mastodon_honours_a_key_for_an_hour_unless_told_not_to(net, mastodon):
    assert mastodon.publish(key="k").json()["id"] == mastodon.publish("Other", "k").json()["id"]
    with time_machine.travel(time.time() + 3601):
        mastodon.publish(key="k")
        assert len(net.posts()) == 2
        net.honour_keys = False
        mastodon.publish(key="k")
    assert len(net.posts()) == 3


def test_mastodon_attaches_a_picture_once_and_only_when_ready(net, mastodon):
    net.media_ready_after, data = 2, png()
    assert mastodon.upload(b"not a picture").status_code == 422
    upload = mastodon.upload(data)
    ids = [upload.json()["id"]]
    assert (upload.status_code, mastodon.publish(media_ids=ids).status_code) == (202, 422)
    assert [mastodon("GET", f"/api/v1/media/{ids[0]}").status_code for _ in "12"] == [206, 200]
    assert [mastodon.publish(media_ids=ids).status_code for _ in "12"] == [200, 422]
    assert [(p.data, p.alt) for p in net.posts()[0].pictures] == [(data, "Grüße")]


def test_mastodon_pages_a_timeline_by_time(net, mastodon):
    net.page_size = 2
    for text, at in ("b", 2000), ("c", 3000), ("a", 1000):
        net.add_post("news", text, created_at=at)
    me = mastodon("GET", "/api/v1/accounts/verify_credentials").json()
    path = f"/api/v1/accounts/{me['id']}/statuses?limit=40"
    first = mastodon("GET", path).json()
    second = mastodon("GET", f"{path}&max_id={first[-1]['id']}").json()
    assert [s["content"] for s in first] == ["<p>c</p>", "<p>b</p>"]
    assert [s["content"] for s in second] == ["<p>a</p>"]


def test_oauth_checks_the_verifier_and_grants_only_the_scopes_asked_for(net, mastodon):
    back = "http://127.0.0.1/back"
    fields = {"client_name": "App", "redirect_uris": back, "scopes": "write:statuses"}
    app = mastodon("POST", "/api/v1/apps", data=fields).json()
    challenge = base64.urlsafe_b64encode(hashlib.sha256(b"right").digest()).decode().rstrip("=")
    client = {"client_id": app["client_id"], "redirect_uri": back}
    ask = client | {"response_type": "code", "scope": "write:statuses", "state": "s"}
    assert mastodon("GET", "/oauth/authorize", params=ask).status_code == 400
    ask |= {"code_challenge": challenge, "code_challenge_method": "S256"}
    assert '<option value="news">' in mastodon("GET", "/oauth/authorize", params=ask).text

    def trade(verifier):
        form = ask | {"account": "news"}
        reply = mastodon("POST", "/oauth/authorize", data=form, allow_redirects=False)
        answer = dict(parse_qsl(urlsplit(reply.headers["Location"]).query))
        assert answer["state"] == "s"
        form = client | {"client_secret": app["client_secret"], "code_verifier": verifier}
        form |= {"grant_type": "authorization_code", "code": answer["code"]}
        return mastodon("POST", "/oauth/token", data=form).json()

    assert trade("wrong") == {"error": "invalid_grant"}
    mastodon.token = trade("right")["access_token"]
    assert mastodon.publish().status_code == 200
    assert mastodon("GET", "/api/v1/accounts/verify_credentials").status_code == 403


def test_bluesky_replays_swaps_and_overwrites(net, bluesky):
    assert "commit" in bluesky.publish().json()
    assert set(bluesky.publish().json()) == {"uri", "cid", "validationStatus"}
    assert bluesky.publish("Other").json()["error"] == "InvalidSwap"
    assert bluesky.publish("Other", overwrite=True).ok
    [post] = net.posts()
    url = f"{net.url}/xrpc/com.atproto.repo.getRecord?repo=sky.test&collection={POST}&rkey={RKEY}"
    assert requests.get(url).json()["value"]["text"] == post.text == "Other"
    net.delete_post(post.id)
    assert requests.get(url).json()["error"] == "RecordNotFound"


def link(start, end, uri="https://example.org"):
    feature = {"$type": "app.bsky.richtext.facet#link", "uri": uri}
    return [{"index": {"byteStart": start, "byteEnd": end}, "features": [feature]}]


def card(**fields):
    external = {"uri": "https://example.org", "title": "Tides", "description": ""} | fields
    return {"$type": "app.bsky.embed.external", "external": external}


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ({"text": "é" * 300}, {"text": "é" * 301}),
        ({"text": FAMILY * 120}, {"text": FAMILY * 121}),
        ({"rkey": RKEY}, {"rkey": "my-own-key"}),
        ({"text": "éa", "facets": link(0, 3)}, {"text": "éa", "facets": link(0, 4)}),
        ({"text": "éa", "facets": link(2, 3)}, {"text": "éa", "facets": link(1, 3)}),
        ({"embed": card()}, {"embed": card(title=None)}),
        ({"langs": ["en"]}, {"langs": ["en", "de", "fr", "es"]}),
        ({}, {"reply": None}),
        ({}, {"createdAt": "2027-01-01 00:00"}),
    ],
)
def test_bluesky_refuses_a_bad_record(bluesky, good, bad):
    assert bluesky.publish(**bad).json()["error"] == "InvalidRequest"
    assert bluesky.publish(**good).status_code == 200


def test_bluesky_needs_the_blob_on_that_account(net, bluesky):
    other, data = Bluesky(net, "bluesky", "other"), png()
    other.login()
    image = {"image": other.upload(data).json()["blob"], "alt": "Noise"}
    embed = {"$type": "app.bsky.embed.images", "images": [image]}
    assert bluesky.publish(embed=embed).json()["error"] == "BlobNotFound"
    bluesky.upload(data)
    bluesky.publish(embed=embed)
    assert [(p.data, p.alt) for p in net.posts("sky")[0].pictures] == [(data, "Noise")]


def test_bluesky_sessions_expire_rotate_and_die(net, bluesky):
    net.single_use_refresh = True
    with time_machine.travel(time.time() + 7201):
        assert bluesky.publish().json()["error"] == "ExpiredToken"
    net.expire_sessions("sky")
    assert bluesky.publish().json()["error"] == "ExpiredToken"
    fresh = bluesky.refresh().json()
    assert bluesky.refresh().json()["error"] == "ExpiredToken"
    bluesky.session, bluesky.token = fresh, fresh["accessJwt"]
    assert bluesky.publish().ok
    net.revoke("sky")
    settings = net.add_account("bluesky", "sky")
    assert [r.status_code for r in (bluesky.publish(), bluesky.refresh())] == [400, 400]
    assert bluesky.login().status_code == 401
    bluesky.settings = settings
    assert bluesky.login().json()["did"] == fresh["did"]


def test_its_own_api_resumes_an_upload_and_publishes_a_draft_once(net, native):
    id = native("POST", "/sandbox/v1/uploads", json={"size": 4, "mime": "image/png"}).json()["id"]

    def put(offset, data):
        return native("PUT", f"/sandbox/v1/uploads/{id}?offset={offset}", data=data)

    assert put(2, b"cd").status_code == 416
    assert put(0, b"ab").json() == put(0, b"ab").json() == {"received": 2}
    assert native.draft(uploads=[id]).status_code == 422
    assert native.draft("a" * 1001).status_code == 422
    put(2, b"cd")
    draft = native.draft(uploads=[id]).json()["id"]
    assert native("GET", f"/sandbox/v1/drafts/{draft}").json() == {"post": None}
    post = native.publish(draft).json()
    assert native.publish(draft).status_code == 409
    assert native("GET", f"/sandbox/v1/drafts/{draft}").json() == {"post": post}
    assert [p.pictures[0].data for p in net.posts()] == [b"abcd"]


def test_it_signs_callbacks_and_retries_under_one_id(net, native):
    received, statuses = queue.Queue(), [500, 204, 202]

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            event = Webhook(SECRET).verify(body, dict(self.headers))
            self.send_response_only(statuses.pop(0))
            self.end_headers()
            received.put((self.headers["webhook-id"], event))

    def register(url):
        return native("PUT", "/sandbox/v1/callback", json={"url": url, "secret": SECRET})

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        assert register("http://hooks.invalid/").status_code == 422
        register(f"http://127.0.0.1:{server.server_port}/hook")
        id = native.publish().json()["id"]
        first, second = received.get(timeout=5), received.get(timeout=5)
        assert net.send_callback(id, "post.seen") == 202
        server.shutdown()
    assert first == second
    assert (first[1]["type"], first[1]["data"]) == ("post.delivered", {"post_id": id})


@pytest.mark.parametrize(
    ("fault", "seen", "posts"),
    [
        (Fault.LOSE_REPLY, requests.ConnectionError, 1),
        (Fault.HANG_AFTER, requests.ReadTimeout, 1),
        (Fault.HANG_BEFORE, requests.ReadTimeout, 0),
        (Fault.RESET, requests.ConnectionError, 0),
        (Fault.ERROR_AFTER, 502, 1),
        (Fault.ERROR_BEFORE, 502, 0),
        (Fault.GARBLE, requests.JSONDecodeError, 1),
        (Fault.RATE_LIMIT, 429, 0),
        (Fault.REJECT, 422, 0),
        (Fault.PHANTOM, 200, 0),
    ],
)
def test_each_fault_does_what_it_says(net, mastodon, fault, seen, posts):
    net.fail(fault)
    if isinstance(seen, int):
        assert mastodon.publish().status_code == seen
    else:
        with pytest.raises(seen):
            mastodon.publish(timeout=0.5).json()
    assert (len(net.posts()), net.count("publish", "news"), net.faults_injected) == (posts, 1, 1)
    net.heal()
    assert mastodon.publish().ok
    assert net.most_in_flight("news") == 1


def test_a_late_post_lands_after_the_connection_was_cut(net, mastodon):
    landed = threading.Event()
    net.on_call = lambda call, phase: phase == "after" and landed.set()
    net.fail(Fault.LATE, seconds=0.7)
    with pytest.raises(requests.ConnectionError):
        mastodon.publish()
    assert not net.posts()
    assert landed.wait(5)
    assert len(net.posts()) == 1


def test_a_dripping_reply_outlasts_a_read_timeout(net, mastodon):
    net.fail(Fault.DRIP, interval=0.001)
    reply = mastodon.publish(timeout=0.5)
    assert reply.json()["id"] == net.posts()[0].id
    assert reply.elapsed.total_seconds() > 0.05


def test_a_rate_limit_lasts_until_each_networks_own_reset(net, mastodon, bluesky, native):
    with time_machine.travel(2_000_000_000, tick=False) as clock:
        bluesky.login()
        net.fail(Fault.RATE_LIMIT, times=3, seconds=30)
        reset = datetime.fromisoformat(mastodon.publish().headers["X-RateLimit-Reset"])
        assert reset.timestamp() == pytest.approx(2_000_000_030, abs=0.01)
        assert bluesky.publish().headers["RateLimit-Reset"] == "2000000030"
        assert native.publish().headers["Retry-After"] == "30"
        clock.shift(29)
        assert mastodon.publish().status_code == 429
        clock.shift(1)
        assert mastodon.publish().status_code == 200


def test_it_sees_calls_that_overlap(net, mastodon):
    together = threading.Barrier(3)
    net.on_call = lambda call, phase: together.wait(5)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(mastodon.publish, "abc"))
    assert net.most_in_flight("news") == 3


def test_random_faults_repeat_with_their_seed(net, mastodon):
    runs = []
    for _ in "12":
        net.random_faults(0.5, 7, [Fault.ERROR_BEFORE])
        runs.append([mastodon.publish().status_code for _ in range(12)])
    assert runs[0] == runs[1]
    assert 0 < net.faults_injected == 2 * runs[0].count(502) < 24


def test_stopping_ends_hung_calls_and_starting_reopens_the_port(net, mastodon):
    net.fail(Fault.HANG_AFTER)
    net.on_call = lambda call, phase: phase == "after" and threading.Thread(target=net.stop).start()
    with pytest.raises(requests.ConnectionError):
        mastodon.publish()
    net.on_call = None
    assert net.stopped.wait(5)
    with pytest.raises(requests.ConnectionError, match="refused"):
        mastodon.publish()
    net.start()
    assert mastodon.publish().ok
    assert len(net.posts()) == 2


def test_it_runs_alone_without_django_settings_and_keeps_its_state(tmp_path):
    state, data = tmp_path / "state", png()
    with Sandbox(state_file=state) as net:
        client = Mastodon(net, "mastodon", "news")
        picture = client.upload(data).json()["id"]
        id = client.publish("Kept", "k", media_ids=[picture]).json()["id"]
        net.delete_post(net.add_post("news", "Regretted").id)
    command = [sys.executable, "-m", "channels.sandbox", "--port", "0", "--state", state]
    root = Path(__file__).parent.parent
    with subprocess.Popen(command, cwd=root, env={}, stdout=subprocess.PIPE, text=True) as process:
        try:
            net.url = process.stdout.readline().strip()
            assert client.publish("Kept", "k").json()["id"] == id
            page = client("GET", "/").text
            assert "Kept" in page
            assert "Regretted" not in page
            assert client("GET", f"/pictures/{picture}").content == data
        finally:
            process.terminate()


def test_the_page_keeps_text_as_text_and_marks_repeats(net, mastodon, bluesky):
    for _ in "12":
        mastodon.publish("<b>bold</b> https://example.org/?a=1&b=2")
    bluesky.publish("Write", facets=link(0, 5, "mailto:a@example.org"), embed=card(title="<i>"))
    page = requests.get(net.url).text
    assert '&lt;b&gt;bold&lt;/b&gt; <a href="https://example.org/?a=1&amp;b=2"' in page
    assert "<i>" not in page
    assert "mailto:" not in page
    assert page.count("posted this text 2 times") == 2
    assert [requests.get(post.url).text.count("<article") for post in net.posts()] == [1, 1, 1]


@pytest.mark.parametrize("headers", [{"Origin": "http://other.invalid"}, {"Host": "other.invalid"}])
def test_the_switches_refuse_other_sites(net, mastodon, headers):
    reply = requests.post(f"{net.url}/control/revoke", {"name": "news"}, headers=headers)
    assert reply.status_code == 403
    assert mastodon.publish().ok


def test_a_new_simulator_has_its_own_paths_state_and_services(monkeypatch, tmp_path):
    class Lights:
        on = False

    @contextlib.contextmanager
    def serving(sandbox):
        sandbox.state(Lights).on = True
        yield
        sandbox.state(Lights).on = False

    add_made_up_networks(monkeypatch)
    monkeypatch.setattr(DIALECTS["reel"], "serving", serving)
    with Sandbox(state_file=tmp_path / "state") as net:
        reel, files = Client(net, "reel", "news"), {"file": ("a", clip_bytes(), "video/mp4")}
        assert (reel.settings["server"], net.state(Lights).on) == (f"{net.url}/reel", True)
        assert reel("GET", "/gallery/me").status_code == 401
        reel("POST", "/reel/posts", data={"text": "Hi", "parent": "", "alt": ""}, files=files)
        assert "<video" in requests.get(net.posts()[0].url).text
    assert not net.state(Lights).on
    with Sandbox(state_file=tmp_path / "state") as net:
        assert net.posts()[0].video.data == clip_bytes()


@pytest.mark.browser
def test_a_person_rehearses_in_a_browser(net):
    from playwright.sync_api import expect, sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        page.goto(net.url)
        page.get_by_label("Name").fill("two words")
        page.get_by_role("button", name="Add").click()
        expect(page.get_by_role("alert")).to_contain_text("cannot be a name")
        page.get_by_label("Name").fill("news")
        page.get_by_label("Network").select_option("mastodon")
        page.get_by_role("button", name="Add").click()
        page.get_by_role("button", name="Lose the next reply").click()
        expect(page.get_by_text("its reply will be lost")).to_be_visible()
        client = Mastodon(net, "mastodon", "news")
        with pytest.raises(requests.ConnectionError):
            client.publish("Why the sea is late")
        expect(page.get_by_text("Why the sea is late")).to_be_visible()
        expect(page.get_by_text("its reply will be lost")).to_be_hidden()
        page.get_by_role("button", name="Likes 0").click()
        expect(page.get_by_role("button", name="Likes 1")).to_be_visible()
        status = client("GET", f"/api/v1/statuses/{net.posts()[0].id}").json()
        assert status["favourites_count"] == 1
        page.get_by_role("button", name="Delete this post").click()
        expect(page.get_by_text("No posts yet")).to_be_visible()
        clip = client.upload(clip_bytes(), "video/mp4").json()["id"]
        client("GET", f"/api/v1/media/{clip}")
        client.publish("Harbour walk", media_ids=[clip])
        expect(video := page.locator("video")).to_have_js_property("videoWidth", 128)
        video.evaluate("video => { video.muted = video.loop = true; return video.play() }")
        client.publish("Another post")
        expect(page.get_by_text("Another post")).to_be_visible()
        expect(video).to_have_js_property("paused", False)
        page.get_by_role("button", name="Revoke the token").click()
        expect(page.get_by_role("button", name="Issue a new token")).to_be_visible()
        assert client.publish().status_code == 401
