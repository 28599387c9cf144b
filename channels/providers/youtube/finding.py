"""Looking for a video or a comment by its words, where no stored id names it."""

from collections.abc import Collection
from datetime import datetime, timedelta

from channels.providers.base import CLOCK_SKEW
from channels.providers.types import Post, Send, Sighting
from channels.providers.youtube.api import Api, Item, comment_post, video_post

# Uploads are listed newest first, and one that was put off is older than its publication.
_UPLOADED_WITHIN = timedelta(days=30)


def _at(text: str) -> datetime:
    return datetime.fromisoformat(text)


def videos_find(api: Api, send: Send, owned: Collection[str]) -> Sighting:
    """A private video is never a find: it is not out, and may be a cut that nobody approved."""
    since, likeness = send.since - CLOCK_SKEW, api.provider.likeness
    matches: list[Post] = []
    doubtful: list[Post] = []
    playlist, parts = api.provider.login.facts["uploads"], "snippet,status,contentDetails"
    for page in api.pages("playlistItems", part=parts, playlistId=playlist):
        for item in page:
            snippet, privacy = item["snippet"], item["status"]["privacyStatus"]
            post = video_post(snippet["resourceId"]["videoId"])
            if privacy == "private" or post.id in owned:
                continue
            title = likeness(snippet["title"]) == likeness(send.content.title)
            text = likeness(snippet.get("description", "")) == likeness(send.text)
            shown = item.get("contentDetails", {}).get("videoPublishedAt") or snippet["publishedAt"]
            recent = _at(shown) >= since
            alike = title or (text and send.text.strip())
            undated = privacy == "unlisted"  # it has only the time of its upload
            if title and text and recent:
                matches.append(post)
            elif (recent and alike) or (title and text and undated):
                doubtful.append(post)
        if all(_at(item["snippet"]["publishedAt"]) < since - _UPLOADED_WITHIN for item in page):
            break
    return Sighting(tuple(matches), tuple(doubtful))


def comments_find(api: Api, send: Send, owned: Collection[str]) -> Sighting:
    video_id, likeness = send.out[0].id, api.provider.likeness
    wanted = {"part": "snippet", "videoId": video_id, "order": "time", "textFormat": "plainText"}
    matches = []
    for page in api.pages("commentThreads", **wanted):
        for thread in page:
            said: Item = thread["snippet"]["topLevelComment"]["snippet"]
            ours = said.get("authorChannelId", {}).get("value") == api.provider.login.remote_id
            text = said.get("textOriginal") or said["textDisplay"]
            if ours and likeness(text) == likeness(send.text) and thread["id"] not in owned:
                matches.append(comment_post(video_id, thread["id"]))
    return Sighting(tuple(matches))
