from django.conf import settings
from django.contrib import admin
from django.urls import include, path, re_path
from django.views.generic import RedirectView

from campaigns.admin.pictures import picture_view

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("admin/", admin.site.urls),
    re_path(
        rf"^{settings.MEDIA_URL.lstrip('/')}(?P<path>pictures/[\w-]{{1,150}}\.(?:jpg|png))\Z",
        admin.site.admin_view(picture_view, cacheable=True),
    ),
    path("", include("publishing.urls")),
]
