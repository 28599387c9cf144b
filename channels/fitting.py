"""Pictures and video as one network takes them."""

from dataclasses import dataclass
from typing import overload

from channels.content import Content, Picture, Video
from channels.file_words import file_facts
from channels.pictures import picture_fit
from channels.providers.types import Abilities
from channels.videos import video_fit, video_obstacle, video_too_long


@overload
def fitted(file: Picture, can: Abilities | None) -> Picture: ...
@overload
def fitted(file: Video, can: Abilities | None) -> Video: ...
def fitted(file: Picture | Video, can: Abilities | None) -> Picture | Video:
    """A video that is not ready, or cannot fit, comes back as it is: see `fitting_problems`."""
    if not can:
        return file
    if isinstance(file, Video):
        return video_fit(file, can.video) if can.video else file
    return picture_fit(file, max_bytes=can.picture_bytes, max_side=can.picture_side)


def fitting_problems(content: Content, can: Abilities | None) -> list[str]:
    """Why its video cannot be armed, which only the media folder knows."""
    why = content.video and video_obstacle(content.video, can.video if can else None)
    return [why] if why else []


@dataclass(frozen=True)
class Version:
    """What a network would get of a file, in words."""

    verdict: str
    detail: str
    url: str = ""  # none while it cannot be sent


def file_version(file: Picture | Video, can: Abilities) -> Version:
    sent: Picture | Video
    if isinstance(file, Video):
        if not can.video:
            return Version("Not taken", "This network takes no video.")
        if why := video_too_long(file, can.video):
            return Version("Too long", why)
        if why := video_obstacle(sent := fitted(file, can), can.video):
            return Version("Not ready", why)
    elif can.max_pictures:
        sent = fitted(file, can)
    else:
        return Version("Not taken", "This network takes no pictures.")
    return Version("As it is" if sent == file else "Made smaller", file_facts(sent), sent.url)
