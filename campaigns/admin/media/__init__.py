from campaigns.admin.media.assets import AssetAdmin
from campaigns.admin.media.field import MediaField
from campaigns.admin.media.picking import search_view, upload_view
from campaigns.admin.pages import route

urlpatterns = [
    route("media/search/", search_view, "media_search"),
    route("media/upload/", upload_view, "media_upload"),
]

__all__ = ["AssetAdmin", "MediaField", "urlpatterns"]
