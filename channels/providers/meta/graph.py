"""Calling the Graph API, signing in to it, and finding posts in its listings."""

from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, ClassVar
from urllib.parse import urljoin, urlsplit

from django.conf import settings

from channels.failures import Credential, Failure, NotSent, Rejected, Unknown
from channels.http import Reply
from channels.providers.base import CLOCK_SKEW, count, segment, web_address
from channels.providers.meta.errors import Missing, error_in, failure_of
from channels.providers.oauth import OAuthProvider, after
from channels.providers.types import Post, Progress, Send, Session, Setting, Sighting, Step

VERSION = "v26.0"
_MOST_PAGES = 10
# Seconds between looks at media that is being processed: five minutes, with the usual clocks.
_WAITS = (2, 3, 5, 10, 20, 20, 60, 60, 60, 60)


def version_setting(default: str = VERSION) -> Setting:
    return Setting("api_version", "API version", "Change it when Meta retires it.", default=default)


@dataclass(frozen=True)
class Entry:
    """A post in a listing. The `ref` of a reply or a comment is the id of the post it answers."""

    post: Post
    text: str
    at: datetime
    is_ours: bool | None = True  # None where the listing does not name the author
    files: frozenset[str] = frozenset()  # the ids of its media


class Graph(OAuthProvider):
    site: ClassVar[str]
    link_field: ClassVar[str] = "permalink"

    # Calls

    def call(self, method: str, path: str, **options: Any) -> Reply:
        usual = next(s.default for s in self.asks_for if s.name == "api_version")
        version = segment(self.login.settings.get("api_version", usual))
        token = self.login.secrets["access_token"]
        return self.request(method, f"/{version}/{path}", token, **options)

    def checked(self, reply: Reply) -> Reply:
        if failure := failure_of(reply, self.title):
            raise failure
        if reply.status != 200 or not isinstance(reply.json(), dict):
            raise self.unclear(reply)
        return reply

    def get(self, path: str, **params: str) -> Reply:
        return self.checked(self.call("GET", path, params=params))

    def post(self, path: str, **fields: str) -> Reply:
        given = {name: value for name, value in fields.items() if value}
        return self.checked(self.call("POST", path, data=given))

    def own(self, edge: str) -> str:
        return f"{segment(self.login.remote_id)}/{edge}"

    # Signing in

    def session(self, reply: Reply) -> Session:
        body = reply.json() if isinstance(reply.json(), dict) else {}
        if reply.status in (400, 401):
            said = error_in(reply).get("message") or reply.field("error_message")
            # Meta's words for a wrong secret are often about something else.
            raise Credential(f"The sign-in was refused. Check the app's ID and secret. ({said})")
        grant = (self.checked(reply).json().get("data") or [body])[0]
        if not isinstance(token := grant.get("access_token"), str) or not token:
            raise self.unclear(reply)
        if granted := grant.get("permissions"):
            self.require_scopes(granted.split(",") if isinstance(granted, str) else granted)
        return Session({"access_token": token}, expires_at=after(grant.get("expires_in")))

    def require_scopes(self, granted: Collection[str]) -> None:
        needed = [scope for scope in self.oauth.scopes if not scope.endswith("insights")]
        if missing := [scope for scope in needed if scope not in granted]:
            raise Credential(f"{self.title} did not grant {', '.join(missing)}.")

    # Publishing

    def next_step(self, send: Send) -> Step:
        if send.parent and not send.parent.id:
            return Step("reply", lambda: self._nothing_to_answer(send))
        return self.step(send)

    @abstractmethod
    def step(self, send: Send) -> Step:
        """As `next_step`, for a part whose parent's id is known."""

    def _nothing_to_answer(self, send: Send) -> Post:
        comment = send.content.is_comment(send.part)
        raise Rejected(
            f"The post is published, but {self.title} did not say which post it is, so "
            f"{'the first comment' if comment else 'the rest of the thread'} was not sent. "
            "Add it there by hand."
        )

    def waiting(self, name: str, handle: Mapping[str, Any]) -> Progress:
        """Look again later. The placement waits in the database, and no worker with it."""
        if (looks := handle.get("looks", 0)) >= len(_WAITS):
            raise NotSent(f"{self.title} has still not finished processing it.")
        wait = _WAITS[looks] * settings.ONCEWARD_RETRY_SECONDS / 30
        return Progress({name: {**handle, "looks": looks + 1}}, wait)

    def linked(self, post: Post) -> Post:
        """With its link, if that comes quickly. The post is out whether or not it does."""
        seconds = min(3, settings.ONCEWARD_REQUEST_SECONDS / 2)
        try:
            asked = {"fields": self.link_field}
            reply = self.call("GET", segment(post.id), params=asked, seconds=seconds)
        except Failure:
            return post
        return replace(post, url=self.link(reply.field(self.link_field)))

    def link(self, given: object) -> str:
        on_site = isinstance(given, str) and given.startswith("/")
        return web_address(urljoin(self.site, str(given)) if on_site else given)

    def comment(self, parent: Post, text: str) -> Post:
        reply = self.post(f"{segment(parent.id)}/comments", message=text)
        return Post(self.required(reply, "id"), parent.url, parent.id)

    # Looking

    @abstractmethod
    def listing(self, parent: str) -> Iterator[list[Entry]]:
        """The account's posts, or the answers to one, newest first and a page at a time."""

    def pages(self, path: str, **params: str) -> Iterator[list[dict[str, Any]]]:
        """By cursor. The address of the next page that Meta offers is never called."""
        for _ in range(_MOST_PAGES):
            body = self.get(path, limit="50", **params).json()
            yield body["data"]
            if not (paging := body.get("paging") or {}).get("next"):
                return
            params["after"] = paging["cursors"]["after"]
        raise Unknown(f"{self.title}'s listing is too long to read to its end.")

    def recent(self, send: Send, owned: Collection[str]) -> Iterator[Entry]:
        """Those that could be this part, whatever they say."""
        parent, since = send.parent.id if send.parent else "", send.since - CLOCK_SKEW
        if send.parent and not parent:
            return
        for page in self.listing(parent):
            for entry in page:
                in_place = not parent or entry.post.ref == parent
                if in_place and entry.at >= since and entry.post.id not in owned:
                    yield entry
            if page and page[-1].at < since:
                return

    def likeness(self, text: str) -> str:
        return super().likeness(text).replace("#", "")  # Threads drops it from a topic

    def alike(self, send: Send, entries: Iterable[Entry]) -> Sighting:
        words = self.likeness(send.text)
        same = [entry for entry in entries if self.likeness(entry.text) == words]
        # A post with no words reads the same as every other that has none.
        return Sighting.of({e.post: e.is_ours and (bool(words) or None) for e in same})

    def listed(self, send: Send, owned: Collection[str]) -> Sighting:
        return self.alike(send, self.recent(send, owned))

    def copies(self, send: Send, owned: Collection[str]) -> tuple[Post, ...]:
        try:
            return self.listed(send, owned).matches
        except Missing:  # the post that it answers has been deleted
            return ()

    def post_at(self, link: str) -> Post | None:
        path = urlsplit(link).path.rstrip("/")
        for entry in next(self.listing("")):
            if path.count("/") > 1 and urlsplit(entry.post.url).path.rstrip("/") == path:
                return entry.post
        # A post has many links, and the API knows one. The person's word has to do.
        raise Unknown(f"{self.title} does not list a recent post at that link.")

    # Posts that are out

    def exists(self, post: Post) -> bool:
        try:
            return bool(self.required(self.get(segment(post.id), fields="id"), "id"))
        except Missing:
            return self.is_listed(post)

    def is_listed(self, post: Post) -> bool:
        """Meta has called posts missing that were there, so its listing has to agree."""
        try:
            return any(entry.post.id == post.id for entry in next(self.listing(post.ref)))
        except Missing:
            if not post.ref:
                raise
            return self.is_listed(Post(post.id))  # a comment goes with its post

    def delete(self, post: Post) -> None:
        if not self.abilities.deletes:
            return super().delete(post)
        try:
            reply = self.checked(self.call("DELETE", segment(post.id)))
        except (Missing, Rejected):
            return self.confirm_deleted(post)
        if reply.json().get("success") is not True:
            raise self.unclear(reply)

    def about(self, post: Post, edge: str = "", **params: str) -> dict[str, Any]:
        """For counts, which end once a post is gone."""
        try:
            reply = self.get(segment(post.id) + edge, **params)
        except (Missing, Rejected) as failure:
            if self.exists(post):
                raise Unknown(failure.reason) from None
            raise Rejected("The post is no longer there.") from None
        if not reply.json().keys() & {"id", "data"}:
            raise self.unclear(reply)
        return reply.json()

    def insights(self, post: Post, *metrics: str) -> dict[str, int | None]:
        rows = self.about(post, "/insights", metric=",".join(metrics))["data"]
        return {
            row["name"]: count((row.get("total_value") or row["values"][0])["value"])
            for row in rows
        }

    def views(self, post: Post, metric: str) -> int | None:
        """They need a permission of their own, and small accounts get none."""
        try:
            return self.insights(post, metric).get(metric)
        except (Credential, Unknown):
            return None
