from publishing.models import api, preparations, results, subscriptions, withdrawals  # noqa: F401
from publishing.models.engine import Attempt, Heartbeat
from publishing.models.notices import (
    EarlyCallback,
    Mailbox,
    Mark,
    Notice,
    Topic,
    WebhookDelivery,
    WebhookEndpoint,
)

__all__ = [
    "Attempt",
    "EarlyCallback",
    "Heartbeat",
    "Mailbox",
    "Mark",
    "Notice",
    "Topic",
    "WebhookDelivery",
    "WebhookEndpoint",
]
