from campaigns.models import pauses  # noqa: F401
from campaigns.models.history import AppendOnly, LedgerEntry, ReviewNote
from campaigns.models.media import Asset, Media
from campaigns.models.placements import Placement, RemotePost, Sequence
from campaigns.models.releases import Release, Rendering

__all__ = [
    "AppendOnly",
    "Asset",
    "LedgerEntry",
    "Media",
    "Placement",
    "Release",
    "RemotePost",
    "Rendering",
    "ReviewNote",
    "Sequence",
]
