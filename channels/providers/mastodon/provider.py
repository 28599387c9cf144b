"""Mastodon, and servers that speak its API. Its idempotency key is sent but never trusted."""

import html
import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cached_property, partial
from pathlib import PurePath
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid5

import regex

from channels.content import Content, StoredFile
from channels.failures import Credential, Failure, NotSent, RateLimit, Rejected, Unknown
from channels.http import Reply, form_body
from channels.providers.base import CLOCK_SKEW, count, segment, web_address
from channels.providers.mastodon import text as words
from channels.providers.oauth import OAuth, OAuthProvider
from channels.providers.types import (
    Abilities,
    Counts,
    Post,
    Profile,
    Progress,
    Recovery,
    Send,
    Setting,
    Sighting,
    Step,
    VideoLimits,
)
from channels.text import printable

SCOPES = "read:accounts read:statuses write:statuses write:media"
_PAGE = 40
_LIMITED = {"public": "unlisted"}
# Our name for each of the server's own limits, and where its instance document has it.
_LIMITS = {
    "max_length": ("statuses", "max_characters"),
    "max_pictures": ("statuses", "max_media_attachments"),
    "url_length": ("statuses", "characters_reserved_per_url"),
    "picture_bytes": ("media_attachments", "image_size_limit"),
    "alt_length": ("media_attachments", "description_limit"),
    "video_bytes": ("media_attachments", "video_size_limit"),
    "video_pixels": ("media_attachments", "video_matrix_limit"),
}


def _video_limits(facts: Mapping[str, Any]) -> VideoLimits:
    pixels = facts.get("video_pixels", 3840 * 2160)
    return VideoLimits(
        max_bytes=facts.get("video_bytes", 99 * 1024 * 1024) - 1,  # it must be less than that
        max_seconds=20 * 60,  # at 30 a second: a video that it converts is cut at 36,000 frames
        max_side=math.isqrt(pixels * 16 // 9),
        max_pixels=pixels,
    )


class Mastodon(OAuthProvider):
    network = "mastodon"
    title = "Mastodon"
    asks_for = (
        Setting("server", "Server", "Such as https://mastodon.social"),
        Setting("access_token", "Access token", f"With the scopes {SCOPES}.", secret=True),
    )
    defaults = Abilities(
        max_length=500,
        max_pictures=4,
        picture_bytes=16 * 1024 * 1024,
        picture_side=4096,
        alt_length=1500,
        content_warning=True,
        language=True,
        visibilities=("public", "unlisted", "private", "direct"),
        card="fetched",
        video=_video_limits({}),
        deletes=True,
        counts=("likes", "reposts", "replies"),
    )
    recovery = Recovery.SEARCH
    finds_out = "Reads the account's posts. Absence is proved. The key is sent, but not trusted."
    met = "snac, which has its API"
    oauth = OAuth(
        "/oauth/authorize",
        "/oauth/token",
        tuple(SCOPES.split()),
        pkce=True,
        # Or Mastodon answers at once for whoever last agreed, who may be the wrong account.
        asks={"force_login": "true"},
    )

    @cached_property
    def abilities(self) -> Abilities:
        own = {k: v for k, v in self.login.facts.items() if hasattr(self.defaults, k)}
        return replace(self.defaults, video=_video_limits(self.login.facts), **own)

    def length(self, text: str, content_warning: str = "") -> int:
        return words.status_length(text, content_warning, self.login.facts.get("url_length", 23))

    def problems(self, content: Content) -> Iterator[str]:
        yield from super().problems(content)
        if content.content_warning and not content.parts[0].strip():
            yield "A content warning needs text behind it, or Mastodon posts it as the text."

    def register(self, redirect_uri: str) -> tuple[str, str]:
        body = {"client_name": "Onceward", "redirect_uris": redirect_uri, "scopes": SCOPES}
        reply = self.request("POST", "/api/v1/apps", data=body, keep_alive=False)
        if reply.status in (404, 405):
            raise Unknown("This address does not answer as a Mastodon server.")
        if 400 <= reply.status < 500:
            said = reply.field("error") or f"status {reply.status}"
            raise Unknown(f"The server would not register Onceward ({said}).")
        return self.required(reply, "client_id"), self.required(reply, "client_secret")

    def is_registered(self, redirect_uri: str) -> bool:
        reply = self.token("client_credentials", scope=SCOPES, redirect_uri=redirect_uri)
        return reply.status != 401 and reply.field("error") != "invalid_client"

    def covers(self, granted: set[str], scope: str) -> bool:
        return not granted.isdisjoint({scope, scope.partition(":")[0]})

    def connect(self) -> Profile:
        reply = self._call("GET", "/api/v1/accounts/verify_credentials")
        if reply.status == 422:  # snac's answer to a bad token
            raise Credential("The server does not accept this access token.")
        if reply.status == 404:
            raise Unknown("This address does not answer as a Mastodon server.")
        remote_id = self.required(self._ok(reply), "id")
        # Finding a post after a lost reply needs this right, so learn now if it is missing.
        path = f"/api/v1/accounts/{segment(remote_id)}/statuses"
        if self._call("GET", path, params={"limit": 1}).status == 403:
            raise Credential(f"This token cannot read the account's posts. It needs {SCOPES}.")
        url = web_address(reply.field("url"))
        # An id is unique only on its server, whose own name outlasts a change of address.
        home = urlsplit(url or self.login.server).netloc.lower()
        name = f"@{reply.field('username') or reply.field('acct') or remote_id}@{home}"
        return Profile(remote_id, f"{remote_id}@{home}", name, url, self._facts())

    def _facts(self) -> dict[str, int]:
        reply = self._call("GET", "/api/v2/instance")
        if reply.status == 404:
            reply = self._call("GET", "/api/v1/instance")
        if reply.status == 404:
            return {}
        instance = self._ok(reply).json()
        facts: dict[str, int] = {"snac": "snac/" in reply.field("version")}
        for name, (group, member) in _LIMITS.items():
            with suppress(KeyError, TypeError, ValueError):
                if (limit := int(instance["configuration"][group][member])) > 0:
                    facts[name] = limit
        with suppress(KeyError, TypeError, ValueError):
            facts.setdefault("max_length", int(instance["max_toot_chars"]))  # Pleroma's name
        return facts

    def next_step(self, send: Send) -> Step:
        for name, file in send.files.items():
            if name not in send.handles:
                return Step(f"upload {name}", partial(self._upload, send, name, file))
        for name in send.files:
            if not send.handles[name]["ready"]:
                return Step(f"check {name}", partial(self._poll, name, send.handles[name]))
        return Step("publish", partial(self._publish, send), publishes=True)

    def _upload(self, send: Send, name: str, file: StoredFile) -> Progress:
        # snac files an upload, and its alt text, under the name that it is given.
        filename = f"{uuid5(send.key, name).hex}{PurePath(file.path).suffix}"
        body = form_body({"description": file.alt}, {"file": (filename, file)})
        reply = self._call("POST", "/api/v2/media", seconds=self.upload_seconds(file), **body)
        media_id = self.required(self._ok(reply), "id")
        return Progress({name: {"id": media_id, "ready": reply.status == 200, "checks": 0}})

    def _poll(self, name: str, handle: dict[str, Any]) -> Progress:
        reply = self._call("GET", f"/api/v1/media/{segment(handle['id'])}")
        if reply.status == 404:
            raise NotSent("The server has dropped an upload.", forget_handles=True)
        ready, checks = self._ok(reply).status == 200, handle["checks"] + 1
        wait = 0 if ready else min(60, 1.4 ** min(checks, 20) / 2)
        return Progress({name: {**handle, "ready": ready, "checks": checks}}, wait)

    def _publish(self, send: Send) -> Post:
        content = send.content
        body: dict[str, Any] = {"status": send.text, "visibility": content.visibility}
        if content.content_warning:
            body |= {"spoiler_text": content.content_warning, "sensitive": True}
        if content.language:
            body["language"] = content.language
        if send.files:
            body["media_ids"] = _media_ids(send)
        if send.parent:
            body["in_reply_to_id"] = send.parent.id
        headers = {"Idempotency-Key": str(send.part_key)}
        reply = self._call("POST", "/api/v1/statuses", json=body, headers=headers)
        if reply.status == 404 and send.out:
            raise Rejected("The post that this one answers has been deleted.")
        return Post(self.required(self._ok(reply), "id"), web_address(reply.field("url")))

    def search(self, send: Send, owned: Collection[str]) -> Sighting:
        matches: list[Post] = []
        doubtful: list[Post] = []
        for status in self._statuses_since(send.since):
            if (
                str(status["id"]) not in owned
                and (same := self._is_same(status, send)) is not False
            ):
                post = Post(str(status["id"]), web_address(status.get("url")))
                (matches if same else doubtful).append(post)
        return Sighting(tuple(matches), tuple(doubtful))

    def likeness(self, text: str) -> str:
        return words.displayed(text)

    def proves_absence(self, send: Send) -> bool:
        # snac leaves these out of the listing, even for their author.
        hidden = send.content.visibility in ("private", "direct") and self.login.facts.get("snac")
        return not hidden

    def copies(self, send: Send, owned: Collection[str]) -> tuple[Post, ...]:
        return self.search(send, owned).matches

    def _statuses_since(self, since: datetime) -> Iterator[dict[str, Any]]:
        path = f"/api/v1/accounts/{segment(self.login.remote_id)}/statuses"
        params: dict[str, Any] = {"limit": _PAGE, "exclude_reblogs": "true"}
        seen: set[str] = set()
        while True:
            reply = self._ok(self._call("GET", path, params=params))
            if not isinstance(page := reply.json(), list):
                raise self.unclear(reply)
            if not page:
                return
            if not (new := [status for status in page if status["id"] not in seen]):
                # A server that does not page gives all it has, unless it cut the list short.
                if len(page) in (20, _PAGE) or len(page) >= 200:
                    raise Unknown("The server does not list its older posts, so some are unread.")
                return
            behind = max(timedelta(), datetime.now(UTC) - reply.server_time())
            start = since - CLOCK_SKEW - behind
            for status in new:
                seen.add(status["id"])
                if not status.get("reblog") and _created(status) >= start:
                    yield status
            if _created(page[-1]) < start and not page[-1].get("pinned"):
                return
            params["max_id"] = page[-1]["id"]

    def _is_same(self, status: dict[str, Any], send: Send) -> bool | None:
        """Whether a status is this part. None when that cannot be told."""
        attachments = status.get("media_attachments") or ()
        if {str(media["id"]) for media in attachments} & set(_media_ids(send)):
            return True  # an upload attaches to one status only
        parent = status.get("in_reply_to_id") or None
        if parent and str(parent) != (send.parent and send.parent.id):
            return False
        if status.get("edited_at"):
            return None  # it could be ours, changed by hand since
        warning = html.unescape(status.get("spoiler_text") or "")
        if words.squeezed(warning) != words.squeezed(html.unescape(send.content.content_warning)):
            return False
        if not (same := self._has_text(status, send.text)):
            return same
        theirs = [words.squeezed(m.get("description") or "") for m in attachments]
        ours = [words.squeezed(file.alt) for file in send.files.values()]
        if not send.text.strip() and not (theirs == ours and any(ours)):
            # With no caption, only the alt text tells one photo or clip from another.
            return False if any(theirs) and any(ours) else None
        # A server shows a limited account's public posts as unlisted.
        visibility = send.content.visibility
        as_visible = status.get("visibility", visibility) in (visibility, _LIMITED.get(visibility))
        return (theirs == ours and as_visible and bool(parent) == bool(send.out)) or None

    def _has_text(self, status: dict[str, Any], text: str) -> bool | None:
        shown = words.visible(status["content"])
        looks_alike = words.displayed(shown) == words.displayed(text)
        # A mention is shown without its server, so two different ones can look alike.
        if looks_alike and words.displayed(text) == words.squeezed(text):
            return True
        spaced = words.visible(regex.sub(r"<(?=br|p|li|/t[dh])", " <", status["content"]))
        # Or a busy account's search would need a call for each post, and fail if any one did.
        if not looks_alike and words.is_another(text, spaced):
            return False
        reply = self._call("GET", f"/api/v1/statuses/{segment(str(status['id']))}/source")
        if reply.status in (404, 405, 501):
            return looks_alike or (None if words.resembles(text, spaced) else False)
        return words.squeezed(self._ok(reply).json()["text"]) == words.squeezed(text)

    def exists(self, post: Post) -> bool:
        return self._status(post) is not None

    def delete(self, post: Post) -> None:
        reply = self._call("DELETE", f"/api/v1/statuses/{segment(post.id)}")
        if reply.status not in (404, 405, 410):
            self._ok(reply)
        if reply.field("id") != post.id:
            self.confirm_deleted(post)  # snac answers 404 and keeps the post

    def counts(self, post: Post) -> Counts:
        if (status := self._status(post)) is None:
            raise Rejected("The post is no longer there.")
        return Counts(
            likes=count(status.get("favourites_count")),
            reposts=count(status.get("reblogs_count")),
            replies=count(status.get("replies_count")),
        )

    def _status(self, post: Post) -> dict[str, Any] | None:
        """None only when the account's own server says that there is no such post."""
        reply = self._call("GET", f"/api/v1/statuses/{segment(post.id)}")
        if reply.status == 200:
            self.required(reply, "id")
            return reply.json()
        if reply.status not in (404, 410):
            raise self._unreadable(reply)
        # A proxy says 404 too, and so does another server at this address.
        if not isinstance(reply.json(), dict) and not self.login.facts.get("snac"):
            raise self.unclear(reply)
        me = self._call("GET", "/api/v1/accounts/verify_credentials")
        if me.field("id") != self.login.remote_id:
            raise self._unreadable(me)
        return None

    def _unreadable(self, reply: Reply) -> Failure:
        failure = self._failure(reply)
        return self.unclear(reply) if isinstance(failure, Rejected) else failure

    def post_at(self, link: str) -> Post | None:
        status_id = urlsplit(link).path.rstrip("/").rpartition("/")[2]
        reply = self._call("GET", f"/api/v1/statuses/{segment(status_id)}")
        if reply.status == 404 or not status_id:
            return None
        if str(self._ok(reply).json()["account"]["id"]) != self.login.remote_id:
            raise Rejected("That post is on another account.")
        return Post(self.required(reply, "id"), web_address(reply.field("url")) or link)

    def _call(self, method: str, path: str, **options: Any) -> Reply:
        # snac closes every connection without saying so, which would look like a lost reply.
        options["keep_alive"] = bool(self.login.remote_id) and not self.login.facts.get("snac")
        return self.request(method, path, self.login.secrets["access_token"], **options)

    def _ok(self, reply: Reply) -> Reply:
        if 200 <= reply.status < 300:
            return reply
        raise self._failure(reply)

    def _failure(self, reply: Reply) -> Failure:
        # By status alone: the words may be translated, and proxies send none.
        said = printable(reply.field("error"), 2000) or f"status {reply.status}"
        match reply.status:
            case 401:
                return Credential("The server does not accept the access token.")
            case 403:
                return Credential(f"The server does not allow this account to do that: {said}")
            case 429:
                return RateLimit("The server asks this account to slow down.", _reset(reply))
            case 400 | 404 | 413 | 422:
                return Rejected(f"The server refused it: {said}")
        return self.unclear(reply)


def _media_ids(send: Send) -> list[str]:
    return [send.handles[name]["id"] for name in send.files if name in send.handles]


def _time(value: str) -> datetime:
    at = datetime.fromisoformat(value)
    return at if at.tzinfo else at.replace(tzinfo=UTC)


def _created(status: dict[str, Any]) -> datetime:
    return _time(status["created_at"])


def _reset(reply: Reply) -> timedelta | None:
    try:
        return _time(reply.headers.get("X-RateLimit-Reset", "")) - reply.server_time()
    except ValueError:
        return reply.retry_after()
