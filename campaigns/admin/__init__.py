from campaigns.admin import (  # noqa: F401
    digests,
    evergreen,
    feeds,
    media,
    quiet,
    recurrences,
    slots,
    templates,
)
from campaigns.admin.people import PersonAdmin
from campaigns.admin.releases import ReleaseAdmin
from campaigns.admin.renderings import RenderingAdmin
from campaigns.admin.sequences import SequenceAdmin

__all__ = ["PersonAdmin", "ReleaseAdmin", "RenderingAdmin", "SequenceAdmin"]
