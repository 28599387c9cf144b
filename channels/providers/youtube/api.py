"""Calling YouTube's Data API."""

from collections.abc import Iterator
from typing import Any

from channels.failures import Unknown
from channels.http import Reply
from channels.providers.base import Provider
from channels.providers.types import Post
from channels.providers.youtube.errors import failure_of, reason_of

SERVER = "https://www.googleapis.com"
_COMMENT = "comment"
_MOST_PAGES = 20
Item = dict[str, Any]


def video_post(video_id: str) -> Post:
    return Post(video_id, f"https://www.youtube.com/watch?v={video_id}")


def comment_post(video_id: str, comment_id: str) -> Post:
    return Post(comment_id, f"{video_post(video_id).url}&lc={comment_id}", _COMMENT)


def is_comment(post: Post) -> bool:
    return post.ref == _COMMENT


class Api:
    def __init__(self, provider: Provider) -> None:
        self.provider = provider

    def request(self, method: str, path: str, **options: Any) -> Reply:
        token = self.provider.login.secrets["access_token"]
        return self.provider.request(method, path, token, **options)

    def checked(self, reply: Reply) -> Reply:
        if 200 <= reply.status < 300:
            return reply
        raise failure_of(reply) or self.provider.unclear(reply)

    def call(self, method: str, resource: str, **options: Any) -> Reply:
        return self.checked(self.request(method, f"/youtube/v3/{resource}", **options))

    def items(self, reply: Reply) -> list[Item]:
        """Google may leave out an empty list, so its reply is known by its `kind`."""
        match reply.json():
            case {"items": list(items)}:
                return items
            case {"kind": str(kind)} if kind.startswith("youtube#"):
                return []
        raise self.provider.unclear(reply)

    def one(self, resource: str, **params: str) -> Item | None:
        return next(iter(self.items(self.call("GET", resource, params=params))), None)

    def video(self, video_id: str, part: str = "status") -> Item | None:
        found = self.one("videos", part=part, id=video_id)
        return None if not found or found["status"].get("uploadStatus") == "deleted" else found

    def pages(self, resource: str, **params: str) -> Iterator[list[Item]]:
        for _ in range(_MOST_PAGES):
            query = {**params, "maxResults": 50}
            reply = self.request("GET", f"/youtube/v3/{resource}", params=query)
            if reason_of(reply) == "playlistNotFound":  # a channel that has no video yet
                return
            yield self.items(self.checked(reply))
            if not (token := reply.field("nextPageToken")):
                return
            params["pageToken"] = token
        raise Unknown("YouTube lists too many newer items to look through.")
