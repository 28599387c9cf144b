from campaigns.models import pauses  # noqa: F401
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
