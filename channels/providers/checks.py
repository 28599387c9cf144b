"""Content against a network's abilities: what it would refuse, or would drop."""

from collections.abc import Iterator

from channels.content import Content, Video
from channels.file_words import duration_words
from channels.pictures import same_shape
from channels.providers.types import Abilities
from channels.text import links


def form_problems(content: Content, can: Abilities, title: str) -> Iterator[str]:
    if len(content.parts) - content.first_comment > 1 and not can.threads:
        yield f"{title} has no threads."
    if content.first_comment and not can.first_comment:
        yield f"{title} takes no first comment."
    if content.title and not can.title_length:
        yield f"{title} posts have no title."
    elif len(content.title) > can.title_length:
        yield f"The title is over {title}'s {can.title_length:,} characters. Write a shorter one."
    if content.content_warning and not can.content_warning:
        yield f"{title} has no content warnings."
    if content.language and not can.language:
        yield f"{title} has no language tags."
    if content.visibility not in can.visibilities:
        yield f"{title} has no {content.visibility} posts."
    if content.card and can.card == "none":
        yield f"{title} has no link cards."
    if content.card and can.card == "fetched" and not any(links(content.parts[0])):
        yield f"{title} makes its card from a link in the text, and the text has none."
    if content.card and can.card == "supplied" and (content.pictures or content.video):
        yield f"{title} takes a link card or media, not both."


def media_problems(content: Content, can: Abilities, title: str) -> Iterator[str]:
    pictures, video = content.pictures, content.video
    has = {"picture": pictures, "video": video}
    if can.requires and not any(has[kind] for kind in can.requires):
        yield f"{title} needs a {' or a '.join(can.requires)}."
    if len(pictures) > can.max_pictures:
        yield f"{title} takes {can.max_pictures} pictures, not {len(pictures)}."
    for number, picture in enumerate(pictures if can.max_pictures else (), 1):
        if len(picture.alt) > can.alt_length:
            yield f"Picture {number}'s alt text is over {can.alt_length:,} characters."
        if picture.size > can.picture_bytes:
            yield f"Picture {number} cannot be made smaller than {can.picture_bytes:,} bytes."
        if can.one_shape and not same_shape(picture, pictures[0]):
            yield f"{title} would crop picture {number} to the shape of the first."
    if video:
        yield from _video_problems(video, can, title)
        if pictures and can.video and not can.video.with_pictures:
            yield f"{title} takes a video or pictures, not both."


def _video_problems(video: Video, can: Abilities, title: str) -> Iterator[str]:
    if not (limits := can.video):
        yield f"{title} takes no video."
        return
    # Its size and its frame can be fitted, so `fitting_problems` speaks of those.
    if video.seconds > limits.max_seconds:
        length, limit = duration_words(video.seconds), duration_words(limits.max_seconds)
        yield f"The video runs {length}, over {title}'s limit of {limit}."
    elif video.seconds < limits.min_seconds:
        yield f"The video is too short: {title} needs at least {limits.min_seconds:g} seconds."
    if len(video.alt) > (alt_length := limits.alt_length or can.alt_length):
        yield f"The video's alt text is over {alt_length:,} characters."
