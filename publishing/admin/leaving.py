"""The ways out of the desk."""

from campaigns.admin.pages import route
from publishing.admin.exporting import export_view
from publishing.admin.subscriptions import subscriptions_view

urlpatterns = [
    route("export/", export_view, "export"),
    route("subscriptions/", subscriptions_view, "calendar_feed"),
]
