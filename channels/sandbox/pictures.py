"""Real servers go by what a file holds, not by the type that it is sent with."""

from io import BytesIO

from PIL import Image

TYPES = {"JPEG": "image/jpeg", "PNG": "image/png", "GIF": "image/gif", "WEBP": "image/webp"}


def picture_type(data: bytes) -> str | None:
    try:
        with Image.open(BytesIO(data), formats=list(TYPES)) as image:
            # Pillow calls a JPEG with several frames, as phones take them, an MPO.
            return TYPES.get(image.format or "", "image/jpeg")
    except (OSError, ValueError, Image.DecompressionBombError):
        return None
