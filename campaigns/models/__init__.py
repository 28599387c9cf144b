from campaigns.models import (  # noqa: F401
    digests,
    evergreen,
    feeds,
    pauses,
    quiet,
    recurrences,
    slots,
    templates,
)
from campaigns.models.history import AppendOnly, LedgerEntry, ReviewNote
from campaigns.models.media import Asset, Media
from campaigns.models.placements import Placement, RemotePost, Sequence
from campaigns.models.releases import Person, Receipt, Release, Rendering

__all__ = [
    "AppendOnly",
    "Asset",
    "LedgerEntry",
    "Media",
    "Person",
    "Placement",
    "Receipt",
    "Release",
    "RemotePost",
    "Rendering",
    "ReviewNote",
    "Sequence",
]
