"""The ways out of the desk."""

from campaigns.admin.pages import route
from publishing.admin.exporting import export_view
from publishing.admin.subscriptions import subscriptions_view
from publishing.archive import handover  # noqa: F401  # it guards its pause, and warns in review

urlpatterns = [
    route("export/", export_view, "export"),
    route("subscriptions/", subscriptions_view, "calendar_feed"),
]
