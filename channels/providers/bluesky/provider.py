"""Bluesky. We name each post ourselves, so a replay cannot make a second one."""

import base64
import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cached_property, partial
from typing import Any
from urllib.parse import urlsplit

from channels.content import Content, StoredFile
from channels.failures import (
    AlreadyExists,
    Credential,
    Failure,
    NotSent,
    OperatorFault,
    RateLimit,
    Rejected,
    Unknown,
)
from channels.http import Reply, file_body
from channels.providers.base import CLOCK_SKEW, Provider, count
from channels.providers.bluesky import records
from channels.providers.bluesky.records import COLLECTION
from channels.providers.types import (
    Abilities,
    Counts,
    Post,
    Profile,
    Progress,
    Recovery,
    Send,
    Session,
    Setting,
    Sighting,
    Step,
    VideoLimits,
)

MAX_BYTES = 3000
# The size is for a PDS that does not state its own. Bluesky plays none over the second figure.
VIDEO = VideoLimits(50 * 1024 * 1024, max_seconds=180, max_side=3840, alt_length=1000)
MAX_VIDEO_BYTES = 100_000_000


class Bluesky(Provider):
    network = "bluesky"
    title = "Bluesky"
    asks_for = (
        Setting("server", "Server", "Where the account logs in.", default="https://bsky.social"),
        Setting("handle", "Handle", "Such as news.example"),
        Setting(
            "app_password", "App password", "From Settings, Privacy and security.", secret=True
        ),
    )
    defaults = Abilities(
        max_length=300,
        max_pictures=4,
        picture_bytes=1_000_000,  # the limit for a card, and for any picture on older servers
        picture_side=2000,
        alt_length=2000,
        language=True,
        card="supplied",
        video=VIDEO,
        deletes=True,
        counts=("likes", "reposts", "replies"),
    )
    recovery = Recovery.NATIVE_KEY
    finds_out = "Asks the PDS for the record under our own key. A replay cannot duplicate."
    met = "a PDS"
    can_refresh = True

    @cached_property
    def abilities(self) -> Abilities:
        limit = min(self.login.facts.get("blob_bytes", VIDEO.max_bytes), MAX_VIDEO_BYTES)
        return replace(self.defaults, video=replace(VIDEO, max_bytes=limit))

    def problems(self, content: Content) -> Iterator[str]:
        yield from super().problems(content)
        if content.video and self.login.facts.get("email_unconfirmed"):
            yield (
                "Bluesky plays video only from accounts with a confirmed email address. "
                "Confirm it there, then save the account again."
            )

    def length_problem(self, text: str, content_warning: str) -> str | None:
        if problem := super().length_problem(text, content_warning):
            return problem
        if (size := len(text.encode())) > MAX_BYTES:
            return f"{size:,} bytes, and Bluesky's limit is {MAX_BYTES:,}"
        return None

    def connect(self) -> Profile:
        reply = self._log_in(self.login.settings["handle"].removeprefix("@"))
        profile, session = self._profile(reply), self._session(reply)
        facts = dict(profile.facts)
        about = self.request("GET", _path("server.describeServer"), server=facts.get("pds"))
        if (limit := about.field("blobUploadLimit")).isdecimal():
            facts["blob_bytes"] = int(limit)
        return replace(profile, facts=facts, session=session)

    def check(self) -> Profile:
        # Logins are rationed, so this asks about the session that we have.
        return self._profile(self._ok(self._call("GET", "server.getSession")))

    def refresh(self) -> Session:
        try:
            token = self.login.secrets.get("refresh_token", "")
            reply = self._ok(self.request("POST", _path("server.refreshSession"), token))
        except (Credential, Rejected):
            # By DID: the handle may have changed, or have passed to someone else.
            reply = self._log_in(self.login.remote_id)
        if reply.field("did") not in ("", self.login.remote_id):
            raise Credential("These credentials now belong to another account.")
        return self._session(reply)

    def _log_in(self, identifier: str) -> Reply:
        body = {"identifier": identifier, "password": self.login.secrets["app_password"]}
        reply = self.request("POST", _path("server.createSession"), json=body)
        if reply.status in (400, 401):
            raise Credential(f"Bluesky refused the handle and app password: {_said(reply)}")
        return self._ok(reply)

    def _profile(self, reply: Reply) -> Profile:
        did = self.required(reply, "did")
        facts: dict[str, Any] = {}
        with suppress(KeyError, TypeError, StopIteration):
            services = reply.json()["didDoc"]["service"]
            pds = next(s["serviceEndpoint"] for s in services if s["id"].endswith("#atproto_pds"))
            if pds.startswith("https://"):
                facts["pds"] = pds.rstrip("/")
        hosted = facts.get("pds", "").endswith(".bsky.network")
        if hosted and reply.json().get("emailConfirmed") is False:
            facts["email_unconfirmed"] = True
        name = f"@{reply.field('handle') or did}"
        return Profile(did, did, name, self._profile_url(did), facts)

    def _session(self, reply: Reply) -> Session:
        if not (access := reply.field("accessJwt")):
            raise self.unclear(reply)
        secrets = {"access_token": access}
        if refresh := reply.field("refreshJwt"):
            secrets["refresh_token"] = refresh
        return Session(secrets, refresh_at=_renewal_time(access))

    def next_step(self, send: Send) -> Step:
        card = None if send.out else send.content.card
        files = {"picture 1": card.picture} if card and card.picture else send.files
        for name, file in files.items():
            if name not in send.handles:
                return Step(f"upload {name}", partial(self._upload, name, file))
        if "mentions" not in send.handles and (handles := records.handles(send.text)):
            return Step("resolve mentions", partial(self._resolve, handles))
        return Step("publish", partial(self._publish, send), publishes=True)

    def _upload(self, name: str, file: StoredFile) -> Progress:
        seconds = self.upload_seconds(file)
        reply = self._call("POST", "repo.uploadBlob", seconds=seconds, **file_body(file))
        return Progress({name: self._ok(reply).json()["blob"]})

    def _resolve(self, handles: list[str]) -> Progress:
        dids = {}
        for handle in handles:
            reply = self._call("GET", "identity.resolveHandle", params={"handle": handle})
            with suppress(Rejected):
                dids[handle] = self.required(self._ok(reply), "did")
        return Progress({"mentions": dids})

    def _publish(self, send: Send) -> Post:
        # Without the null swapRecord this call would overwrite.
        body = {**self._address(_key(send)), "swapRecord": None, "record": records.record(send)}
        return self._post(self._ok(self._call("POST", "repo.putRecord", json=body)))

    def search(self, send: Send, owned: Collection[str]) -> Sighting:
        reply = self._get(_key(send))
        if reply is None:
            return Sighting()
        if reply.json()["value"]["text"] == send.text:
            return Sighting(matches=(self._post(reply),))
        return Sighting(doubtful=(self._post(reply),))

    def search_late(self, send: Send, owned: Collection[str]) -> Sighting:
        by_key = self.search(send, owned)
        return by_key if by_key != Sighting() else Sighting(self.copies(send, owned))

    def copies(self, send: Send, owned: Collection[str]) -> tuple[Post, ...]:
        params = {"repo": self.login.remote_id, "collection": COLLECTION, "limit": "100"}
        start, parent = send.since - CLOCK_SKEW, send.parent.id if send.parent else None
        found: list[Post] = []
        while True:
            page = self._ok(self._call("GET", "repo.listRecords", "", params=params)).json()
            for entry in page["records"]:
                uri, record = entry["uri"], entry["value"]
                if uri not in owned and _repeats(record, send.text, parent, start):
                    found.append(Post(uri, self._url(uri), entry["cid"]))
            # Whole pages: our own keys tell when a post was planned, not when it went out.
            if (
                not page["records"]
                or page.get("cursor") in (None, params.get("cursor"))
                or _rkey(page["records"][-1]["uri"]) < records.tid(start)
            ):
                return tuple(found)
            params["cursor"] = page["cursor"]

    def exists(self, post: Post) -> bool:
        return self._get(_rkey(post.id)) is not None

    def delete(self, post: Post) -> None:
        self._ok(self._call("POST", "repo.deleteRecord", json=self._address(_rkey(post.id))))
        self.confirm_deleted(post)  # its answer may be empty, as anyone's could be

    def counts(self, post: Post) -> Counts:
        # The PDS passes this on to its AppView. One that has none refuses it.
        token, pds = self.login.secrets.get("access_token", ""), self.login.facts.get("pds")
        path = "/xrpc/app.bsky.feed.getPosts"
        reply = self.request("GET", path, token, pds, params={"uris": post.id})
        if reply.status == 200:
            for view in reply.json()["posts"]:
                if view["uri"] == post.id:
                    names = "likeCount", "repostCount", "replyCount"
                    return Counts(*(count(view.get(name)) for name in names))
        elif reply.status != 501 and isinstance(
            failure := self._failure(reply), Credential | RateLimit | Unknown
        ):
            raise failure
        if not self.exists(post):
            raise Rejected("The post is no longer there.")
        return Counts()

    def post_at(self, link: str) -> Post | None:
        reply = self._get(_rkey(urlsplit(link).path.rstrip("/")))
        return self._post(reply) if reply else None

    def _get(self, rkey: str) -> Reply | None:
        """From the account's own PDS: the AppView lags, so it can never prove absence."""
        reply = self._call("GET", "repo.getRecord", "", params=self._address(rkey))
        if reply.field("error") == "RecordNotFound" and reply.status < 500:
            return None
        try:
            self.required(self._ok(reply), "uri")
        except Rejected as refusal:  # of the question, which says nothing of the post
            raise Unknown(refusal.reason) from None
        return reply

    def _address(self, rkey: str) -> dict[str, str]:
        return {"repo": self.login.remote_id, "collection": COLLECTION, "rkey": rkey}

    def _post(self, reply: Reply) -> Post:
        uri = self.required(reply, "uri")
        return Post(uri, self._url(uri), ref=self.required(reply, "cid"))

    def _url(self, uri: str) -> str:
        site = self.login.server if self.is_sandbox else "https://bsky.app"
        return f"{site}/profile/{self.login.remote_id}/post/{_rkey(uri)}"

    def _profile_url(self, did: str) -> str:
        return f"{self.login.server}/" if self.is_sandbox else f"https://bsky.app/profile/{did}"

    def _call(self, verb: str, method: str, token: str | None = None, **options: Any) -> Reply:
        if token is None:
            token = self.login.secrets.get("access_token", "")
        return self.request(verb, _path(method), token, self.login.facts.get("pds"), **options)

    def _ok(self, reply: Reply) -> Reply:
        if reply.status == 200:
            return reply
        raise self._failure(reply)

    def _failure(self, reply: Reply) -> Failure:
        # By name: many different things are a 400.
        match reply.status, reply.field("error"):
            case (401, _) | (400, "ExpiredToken" | "InvalidToken" | "AccountTakedown"):
                return Credential(f"Bluesky does not accept the session: {_said(reply)}")
            case 429, _:
                return RateLimit("Bluesky asks this account to slow down.", _reset(reply))
            case 400, "InvalidSwap":
                return AlreadyExists("Bluesky already holds a post under this placement's key.")
            case 400, "BlobNotFound":
                return NotSent("The server has dropped an upload.", forget_handles=True)
            case 400 | 413, _:
                return Rejected(f"Bluesky refused it: {_said(reply)}")
            case 404, _:
                return OperatorFault("This address does not answer as a Bluesky server.")
        return self.unclear(reply)


def _path(method: str) -> str:
    return f"/xrpc/com.atproto.{method}"


def _key(send: Send) -> str:
    return records.record_key(send.part_key, send.created_at)


def _rkey(uri: str) -> str:
    return uri.rpartition("/")[2]


def _repeats(record: dict[str, Any], text: str, parent: str | None, since: datetime) -> bool:
    return (
        bool(text.strip())
        and record.get("text") == text
        and record.get("reply", {}).get("parent", {}).get("uri") == parent
        and datetime.fromisoformat(record["createdAt"]) >= since
    )


def _said(reply: Reply) -> str:
    return reply.field("message") or reply.field("error") or f"status {reply.status}"


def _renewal_time(token: str) -> datetime | None:
    """When nine tenths of a token's life is over. One that does not say is used until refused."""
    try:
        claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
        now = datetime.now(UTC)
        # From its length where it has one, which does not depend on the server's clock.
        life = claims["exp"] - claims.get("iat", now.timestamp())
        return now + timedelta(seconds=life * 0.9) if life > 0 else None
    except (IndexError, KeyError, TypeError, ValueError, OverflowError):
        return None


def _reset(reply: Reply) -> timedelta | None:
    try:
        reset = datetime.fromtimestamp(float(reply.headers.get("RateLimit-Reset", "")), UTC)
    except (ValueError, OverflowError, OSError):
        return reply.retry_after()
    return reset - reply.server_time()
