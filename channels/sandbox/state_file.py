"""Keeps records between runs, in a small SQLite file."""

import base64
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .records import Account, Draft, Picture, Post

Record = Account | Draft | Picture | Post


class StateFile:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.touch(mode=0o600)
        self._run("CREATE TABLE IF NOT EXISTS records (kind, id, fields, UNIQUE (kind, id))")

    def save(self, record: Record) -> None:
        self._run(
            "INSERT INTO records VALUES (?, ?, ?)"
            " ON CONFLICT (kind, id) DO UPDATE SET fields = excluded.fields",
            type(record).__name__,
            record.id,
            json.dumps(asdict(record), default=lambda data: base64.b64encode(data).decode()),
        )

    def delete(self, record: Record) -> None:
        self._run("DELETE FROM records WHERE kind = ? AND id = ?", type(record).__name__, record.id)

    def load(self) -> Iterator[Record]:
        for kind, text in self._run("SELECT kind, fields FROM records ORDER BY rowid"):
            fields = json.loads(text)
            match kind:
                case "Account":
                    yield Account(**fields)
                case "Draft":
                    yield Draft(**fields)
                case "Picture":
                    yield _picture(fields)
                case "Post":
                    pictures = [_picture(picture) for picture in fields["pictures"]]
                    video = fields.get("video") and _picture(fields["video"])
                    yield Post(**fields | {"pictures": pictures, "video": video})

    def _run(self, sql: str, *values: str) -> list[Any]:
        with closing(sqlite3.connect(self.path, isolation_level=None)) as database:
            return database.execute(sql, values).fetchall()


def _picture(fields: dict[str, Any]) -> Picture:
    fields["data"] = base64.b64decode(fields["data"])
    return Picture(**fields)
