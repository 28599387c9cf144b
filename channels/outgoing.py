"""Signed, expiring addresses from which a network downloads a file that is being sent to it."""

import re
from datetime import timedelta
from uuid import UUID

from django.core.signing import BadSignature, TimestampSigner

from channels.addresses import site_url
from channels.content import StoredFile

LIFE = timedelta(hours=1)
_ADDRESS = re.compile(r"\S*signature(?:=|%3D)\S*", re.IGNORECASE)


def _signer() -> TimestampSigner:
    return TimestampSigner(salt="onceward.outgoing", sep=".")


def outgoing_url(key: UUID, file: StoredFile) -> str:
    """The signature is in the query, which Django never logs."""
    next(file.chunks(length=1))  # a missing or changed file is refused here, in plain words
    name = f"{key.hex}/{file.path}"
    return site_url(f"/outgoing/{name}?signature={_signer().sign(name).removeprefix(name)[1:]}")


def outgoing_is_signed(key: str, path: str, signature: str) -> bool:
    name = f"{key}/{path}"
    try:
        return _signer().unsign(f"{name}.{signature}", max_age=LIFE) == name
    except BadSignature:
        return False


def outgoing_hidden(words: str) -> str:
    """For a network's own words, which may quote the address."""
    return _ADDRESS.sub("[the file's address]", words)
