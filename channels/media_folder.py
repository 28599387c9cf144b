"""Writing to the media folder, where a file that exists is whole and is never written again."""

import os
from pathlib import Path

from django.core.files import File
from django.core.files.storage import default_storage


def on_disk(path: str) -> Path:
    return Path(default_storage.path(path))


def file_keep(path: str, content: File) -> None:
    if not default_storage.exists(path):
        file_finish(on_disk(default_storage.save(f"{path}.part", content)), path)


def file_finish(partial: Path, path: str) -> None:
    with partial.open("rb") as file:
        os.fsync(file.fileno())
    partial.replace(on_disk(path))
