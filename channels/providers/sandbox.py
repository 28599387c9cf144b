"""The sandbox's own network: chunked uploads, a draft as the stored handle, and callbacks."""

from collections.abc import Collection
from datetime import datetime
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from channels.content import StoredFile
from channels.failures import AlreadyExists, Credential, RateLimit, Rejected, Unknown
from channels.http import Reply, file_body
from channels.providers.base import Provider, count, segment, web_address
from channels.providers.chunks import Advance, Chunk
from channels.providers.reports import signing_secret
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

CHUNK_BYTES = 64 * 1024
MOST_CHUNKS = 10  # each is an attempt on record


class Sandbox(Provider):
    network = "sandbox"
    title = "Sandbox"
    asks_for = (
        Setting("server", "Server", "As the sandbox's page shows it."),
        Setting("access_token", "Access token", secret=True),
    )
    defaults = Abilities(
        max_length=1000,
        max_pictures=4,
        picture_bytes=1_000_000,
        picture_side=2000,
        alt_length=1000,
        video=VideoLimits(50 * 1024 * 1024, max_seconds=600, max_side=3840),
        deletes=True,
        counts=("likes", "reposts", "replies", "views"),
    )
    recovery = Recovery.STORED_HANDLE
    finds_out = "Asks about the stored draft."

    def connect(self) -> Profile:
        me = self._call("GET", "me")
        remote_id, name = self.required(me, "id"), me.field("name")
        expires = me.field("expires_at")
        session = Session(expires_at=datetime.fromisoformat(expires) if expires else None)
        return Profile(remote_id, remote_id, name, web_address(me.field("url")), session=session)

    def subscribe(self, callback_url: str) -> Session:
        secret = self.login.secrets.get("callback_secret") or signing_secret()
        self._call("PUT", "callback", json={"url": callback_url, "secret": secret})
        return Session({"callback_secret": secret})

    def next_step(self, send: Send) -> Step:
        uploads = []
        for name, file in send.files.items():
            if not (upload := send.handles.get(name)):
                return Step(f"start {name}", partial(self._start_upload, name, file))
            if upload["received"] < file.size:
                return Step(f"upload {name}", partial(self._upload, name, file, upload))
            uploads.append(upload["id"])
        if "draft" not in send.handles:
            return Step("draft", partial(self._draft, send, uploads))
        return Step("publish", partial(self._publish, send.handles["draft"]), publishes=True)

    def _start_upload(self, name: str, file: StoredFile) -> Progress:
        body = {"size": file.size, "mime": file.mime, "alt": file.alt}
        upload_id = self.required(self._call("POST", "uploads", json=body), "id")
        return Progress({name: {"id": upload_id, "received": 0}})

    def _upload(self, name: str, file: StoredFile, upload: dict[str, Any]) -> Progress:
        chunk = Chunk(file, upload["received"], max(CHUNK_BYTES, file.size // MOST_CHUNKS + 1))
        reply = self._call(
            "PUT",
            f"uploads/{segment(upload['id'])}",
            params={"offset": chunk.start},
            seconds=self.upload_seconds(chunk),
            **file_body(chunk),
        )
        return Advance({name: {**upload, "received": int(self.required(reply, "received"))}})

    def _draft(self, send: Send, uploads: list[str]) -> Progress:
        parent = send.parent.id if send.parent else None
        body = {"text": send.text, "reply_to": parent, "uploads": uploads}
        return Progress({"draft": self.required(self._call("POST", "drafts", json=body), "id")})

    def _publish(self, draft: str) -> Post:
        reply = self._call("POST", f"drafts/{segment(draft)}/publish")
        return Post(self.required(reply, "id"), web_address(reply.field("url")))

    def search(self, send: Send, owned: Collection[str]) -> Sighting:
        if "draft" not in send.handles:
            raise Unknown("There is no draft to ask about.")
        post = self._call("GET", f"drafts/{segment(send.handles['draft'])}").json()["post"]
        return Sighting((Post(str(post["id"]), web_address(post["url"])),) if post else ())

    def exists(self, post: Post) -> bool:
        reply = self._call("GET", f"posts/{segment(post.id)}", missing_ok=True)
        return reply.status != 404 and bool(self.required(reply, "id"))

    def delete(self, post: Post) -> None:
        reply = self._call("DELETE", f"posts/{segment(post.id)}", missing_ok=True)
        if not _is_missing(reply):
            self.required(reply, "id")

    def counts(self, post: Post) -> Counts:
        reply = self._call("GET", f"posts/{segment(post.id)}", missing_ok=True)
        if _is_missing(reply):
            raise Rejected("The post is no longer there.")
        figures = reply.json()["counts"]
        return Counts(**{name: count(figures.get(name)) for name in self.abilities.counts})

    def post_at(self, link: str) -> Post | None:
        post = Post(urlsplit(link).path.rstrip("/").rpartition("/")[2], link)
        return post if self.exists(post) else None

    def _call(self, method: str, path: str, missing_ok: bool = False, **options: Any) -> Reply:
        token = self.login.secrets["access_token"]
        reply = self.request(method, f"/sandbox/v1/{path}", token, **options)
        if 200 <= reply.status < 300 or (missing_ok and _is_missing(reply)):
            return reply
        match reply.status:
            case 401:
                raise Credential("The sandbox does not accept the access token.")
            case 429:
                raise RateLimit("The sandbox asks this account to slow down.", reply.retry_after())
            case 409:
                raise AlreadyExists("This draft is already published.")
            case 400 | 404 | 413 | 422 if reply.field("error") and not missing_ok:
                raise Rejected(f"The sandbox refused it: {reply.field('error')}")
        raise self.unclear(reply)


def _is_missing(reply: Reply) -> bool:
    """Not just any 404: a proxy gives those too."""
    return reply.status == 404 and reply.field("error").endswith("was not found")
