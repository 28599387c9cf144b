"""A file's measures, as people say them."""

import math

from channels.content import StoredFile


def size_words(size: int) -> str:
    for unit, name in ((10**9, "GB"), (10**6, "MB")):
        if size >= unit * 0.9995:
            return f"{round(size / unit, 1):g} {name}"
    return f"{max(1, round(size / 1000))} kB"


def duration_words(seconds: float) -> str:
    minutes, rest = divmod(math.ceil(seconds - 0.1) or 1, 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes > 59 else f"{minutes}:{rest:02}"
    )


def file_facts(file: StoredFile) -> str:
    return f"{file.width} × {file.height} · {size_words(file.size)}"
