"""Request bodies that are read from disk as they are sent."""

import secrets
from collections.abc import Iterator, Mapping
from typing import Any, Protocol

from urllib3 import encode_multipart_formdata


class Upload(Protocol):
    """A stored file, or a chunk of one."""

    @property
    def size(self) -> int: ...
    @property
    def mime(self) -> str: ...
    def chunks(self) -> Iterator[bytes]: ...


class _Stream:
    """It has a length, because many servers refuse a body that comes without one."""

    def __init__(self, *pieces: bytes | Upload) -> None:
        self.pieces = pieces

    def __len__(self) -> int:
        return sum(len(piece) if isinstance(piece, bytes) else piece.size for piece in self.pieces)

    def __iter__(self) -> Iterator[bytes]:
        for piece in self.pieces:
            yield from [piece] if isinstance(piece, bytes) else piece.chunks()


def file_body(file: Upload) -> dict[str, Any]:
    """Options for `request` that send a file as the whole body."""
    return {"data": _Stream(file), "headers": {"Content-Type": file.mime}}


def form_body(fields: Mapping[str, str], files: Mapping[str, tuple[str, Upload]]) -> dict[str, Any]:
    """Options for `request` that send a multipart form. Each file comes with its file name."""
    mark = secrets.token_hex(16).encode()
    stand_ins = {field: (name, mark, file.mime) for field, (name, file) in files.items()}
    frame, content_type = encode_multipart_formdata({**fields, **stand_ins})
    first, *rest = frame.split(mark)
    pieces: list[bytes | Upload] = [first]
    for (_, file), after in zip(files.values(), rest, strict=True):
        pieces += [file, after]
    return {"data": _Stream(*pieces), "headers": {"Content-Type": content_type}}
