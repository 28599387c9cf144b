from campaigns.models.history import AppendOnly, LedgerEntry, ReviewNote
from campaigns.models.placements import Placement, RemotePost, Sequence
from campaigns.models.releases import Media, Release, Rendering

__all__ = [
    "AppendOnly",
    "LedgerEntry",
    "Media",
    "Placement",
    "Release",
    "RemotePost",
    "Rendering",
    "ReviewNote",
    "Sequence",
]
