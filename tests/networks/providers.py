from dataclasses import replace
from functools import partial

from channels.failures import Credential, RateLimit, Rejected
from channels.http import form_body
from channels.providers.base import Provider
from channels.providers.types import (
    Abilities,
    Post,
    Profile,
    Recovery,
    Setting,
    Sighting,
    Step,
    VideoLimits,
)


class Reel(Provider):
    """One video a post, sent with the post, and no way to ask about it."""

    network, title = "reel", "Reel"
    asks_for = (Setting("server", "Server"), Setting("access_token", "Token", secret=True))
    defaults = Abilities(
        max_length=200,
        max_pictures=0,
        picture_bytes=1_000_000,
        picture_side=2000,
        alt_length=200,
        video=VideoLimits(1_000_000, 60, 2000),
        requires=("video",),
        threads=False,
        first_comment=False,
    )
    recovery = Recovery.NOTHING

    def connect(self):
        remote_id = self.required(self._call("GET", "/me"), "id")
        return Profile(remote_id, remote_id, remote_id, "")

    def next_step(self, send):
        return Step("post", partial(self._publish, send), publishes=True)

    def _publish(self, send):
        fields = {"text": send.text, "parent": send.parent.id if send.parent else ""}
        files = dict(zip(["file"], send.files.items(), strict=False))
        fields["alt"] = "".join(file.alt for file in send.files.values())
        return Post(self.required(self._call("POST", "/posts", **form_body(fields, files)), "id"))

    def _call(self, method, path, **options):
        reply = self.request(method, path, self.login.secrets["access_token"], **options)
        match reply.status:
            case 200:
                return reply
            case 401:
                raise Credential("The token is not accepted.")
            case 422:
                raise Rejected(f"{self.title} refused it: {reply.field('error')}")
            case 429:
                raise RateLimit("Slow down.", reply.retry_after())
        raise self.unclear(reply)


class Gallery(Reel):
    """One picture a post, a first comment, and a listing that may lag."""

    network, title = "gallery", "Gallery"
    defaults = replace(
        Reel.defaults, max_pictures=1, video=None, requires=("picture",), first_comment=True
    )
    recovery = Recovery.SEARCH

    def search(self, send, owned):
        posts = self._call("GET", "/posts").json()
        ids = (post["id"] for post in posts if post["text"] == send.text)
        return Sighting(tuple(Post(id) for id in ids if id not in owned))

    def proves_absence(self, send):
        return False
