"""Real servers go by what a file holds, not by the type that it is sent with."""

from io import BytesIO

from PIL import Image

TYPES = {"JPEG": "image/jpeg", "PNG": "image/png", "GIF": "image/gif", "WEBP": "image/webp"}
MP4 = "video/mp4"


def file_type(data: bytes) -> str | None:
    if data[4:8] == b"ftyp" and data[8:11] in (b"iso", b"mp4", b"avc"):
        return MP4
    try:
        with Image.open(BytesIO(data), formats=list(TYPES)) as image:
            # Pillow calls a JPEG with several frames, as phones take them, an MPO.
            return TYPES.get(image.format or "", "image/jpeg")
    except (OSError, ValueError, Image.DecompressionBombError):
        return None
