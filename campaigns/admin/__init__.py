from campaigns.admin import media
from campaigns.admin.releases import ReleaseAdmin
from campaigns.admin.renderings import RenderingAdmin
from campaigns.admin.sequences import SequenceAdmin

__all__ = ["ReleaseAdmin", "RenderingAdmin", "SequenceAdmin", "media"]
