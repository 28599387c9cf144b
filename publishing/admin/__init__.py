from publishing.admin import leaving, tokens  # noqa: F401
from publishing.admin.placements import PlacementAdmin
from publishing.admin.webhooks import WebhookDeliveryAdmin, WebhookEndpointAdmin  # noqa: F401

__all__ = ["PlacementAdmin"]
