"""The installation's data folder, and the secrets generated there on first use."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured


def prepare(home: Path) -> Path:
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"ONCEWARD_HOME: cannot use {home}: {error.strerror}.") from None
    return home


def secret(path: Path, generate: Callable[[], str]) -> str:
    if not path.exists():
        # Linked into place whole, so two processes that start together agree on one value.
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as file:
            file.write(generate())
            file.flush()
            os.fsync(file.fileno())
            with suppress(FileExistsError):
                os.link(file.name, path)
    return path.read_text().strip()


def private_file(path: Path) -> Path:
    """SQLite would create the database readable by everyone."""
    if not path.exists():
        path.touch(mode=0o600)
    return path
