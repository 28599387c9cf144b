"""Opening an archive, and refusing one that is newer, damaged or something else."""

import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from io import BufferedReader
from pathlib import Path
from typing import Any, cast
from zipfile import BadZipFile, ZipFile

from channels.errors import Refused
from publishing.archive.tables import FORMAT, MANIFEST, MEDIA_PATH, VERSION, Row, Table, tables

MAX_LINE_BYTES = 32_000_000
_UPGRADE = "Upgrade Onceward, then import it."


class Damaged(Refused):
    def __init__(self, why: str) -> None:
        super().__init__(f"The archive is damaged, so nothing was imported. {why}")


class Archive:
    def __init__(self, file: ZipFile) -> None:
        self.file = file
        manifest = self._manifest()
        try:
            self.exported_at = datetime.fromisoformat(manifest["exported_at"])
            self.counts = {name: int(count) for name, count in manifest["tables"].items()}
            media = int(manifest["media"])
            if not self.exported_at.tzinfo:
                raise ValueError
        except (KeyError, TypeError, ValueError, AttributeError):
            raise Damaged(f"Its {MANIFEST} is incomplete.") from None
        self.tables = [table for table in tables() if table.name in self.counts]
        if strange := self.counts.keys() - {table.name for table in self.tables}:
            raise Refused(f"This archive has {min(strange)!r}, from a newer Onceward. {_UPGRADE}")
        members = set(file.namelist())
        if missing := {table.member for table in self.tables} - members:
            raise Damaged(f"It lacks {min(missing)}.")
        self.media = sorted(name for name in members if re.fullmatch(f"media/{MEDIA_PATH}", name))
        if len(self.media) != media:
            raise Damaged(f"It has {len(self.media):,} of its {media:,} media files.")

    def _manifest(self) -> dict[str, Any]:
        try:
            with self.file.open(MANIFEST) as member:
                manifest = json.loads(member.read(1_000_000))
            kind, version = manifest["format"], int(manifest["version"])
        except (KeyError, TypeError, ValueError):
            kind, version = None, 0
        if kind != FORMAT:
            raise Refused(f"This zip is no Onceward archive: it has no {MANIFEST} that says so.")
        if version > VERSION:
            raise Refused(
                f"This archive has format {version}, and this Onceward reads up to {VERSION}. "
                f"{_UPGRADE}"
            )
        return manifest

    def rows(self, table: Table) -> Iterator[Row]:
        count = 0
        with BufferedReader(cast(Any, self.file.open(table.member)), 2**16) as member:
            for count, line in enumerate(iter(partial(member.readline, MAX_LINE_BYTES), b""), 1):
                try:
                    row = json.loads(line)
                    strange = row.keys() - table.fields.keys()
                except (ValueError, AttributeError, RecursionError):
                    raise Damaged(f"Line {count} of {table.member} is not a record.") from None
                if strange:
                    raise Refused(
                        f"{table.member} has the field {min(strange)!r}, from a newer Onceward. "
                        f"{_UPGRADE}"
                    )
                yield row
        if count != self.counts[table.name]:
            raise Damaged(f"{table.member} has {count:,} of its {self.counts[table.name]:,} lines.")


@contextmanager
def archive_open(path: Path) -> Iterator[Archive]:
    """Every member has passed its checksum by the time that it yields."""
    try:
        with ZipFile(path) as file:
            try:
                archive = Archive(file)
                broken = file.testzip()
            except (zlib.error, EOFError, RuntimeError, ValueError):
                broken = "A file in it"
            if broken:
                raise Damaged(f"{broken} cannot be unpacked as it was written.")
            yield archive
    except (BadZipFile, NotImplementedError, UnicodeDecodeError):
        raise Refused(f"{path} is not a whole zip file. Nothing was imported.") from None
    except OSError as error:
        where = error.filename or path
        raise Refused(f"{where}: {error.strerror}. Nothing was imported.") from None
