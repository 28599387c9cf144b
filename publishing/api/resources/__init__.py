"""Importing each module registers its operations."""

from publishing.api.resources import (  # noqa: F401
    accounts,
    ledger,
    media,
    pauses,
    placements,
    releases,
    renderings,
    review,
    sequences,
)
