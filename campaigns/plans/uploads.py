"""A file that was uploaded, kept from its preview until it is imported."""

import secrets
from contextlib import suppress
from time import time

from django.core.files import File
from django.core.files.storage import default_storage

from campaigns.arming import Person
from campaigns.plans.reading import MAX_BYTES, TOO_LARGE
from channels.errors import Refused
from channels.media_folder import on_disk

_FOLDER = "imports/uploads"  # in the media folder, which all machines share
_KEPT_SECONDS = 24 * 3600


def upload_keep(file: File, user: Person) -> str:
    if file.size > MAX_BYTES:
        raise Refused(TOO_LARGE)
    for old in on_disk(_FOLDER).glob("*"):
        with suppress(FileNotFoundError):
            if old.stat().st_mtime < time() - _KEPT_SECONDS:
                old.unlink()
    token = secrets.token_hex(16)
    default_storage.save(f"{_FOLDER}/{user.pk}-{token}", file)
    return token


def upload_read(token: str, user: Person) -> bytes:
    try:
        return on_disk(f"{_FOLDER}/{user.pk}-{token}").read_bytes()
    except OSError:
        raise Refused("That upload is no longer kept. Choose the file again.") from None
