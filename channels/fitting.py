"""Pictures and video as one network takes them."""

from typing import TypeVar

from channels.content import Picture, Video
from channels.pictures import picture_fit
from channels.providers.types import Abilities

File = TypeVar("File", Picture, Video)


def fitted(file: File, can: Abilities | None) -> File:
    if not can or isinstance(file, Video):
        return file
    return picture_fit(file, max_bytes=can.picture_bytes, max_side=can.picture_side)
