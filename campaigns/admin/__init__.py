from campaigns.admin import media
from campaigns.admin.people import PersonAdmin
from campaigns.admin.releases import ReleaseAdmin
from campaigns.admin.renderings import RenderingAdmin
from campaigns.admin.sequences import SequenceAdmin

__all__ = ["PersonAdmin", "ReleaseAdmin", "RenderingAdmin", "SequenceAdmin", "media"]
