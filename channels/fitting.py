"""Pictures and video as one network takes them."""

from typing import TypeVar

from channels.content import Content, Picture, Video
from channels.pictures import picture_fit
from channels.providers.types import Abilities
from channels.videos import video_fit, video_obstacle

File = TypeVar("File", Picture, Video)


def fitted(file: File, can: Abilities | None) -> File:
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
