"""Signing an outgoing call as Standard Webhooks specifies."""

from collections.abc import Iterable
from datetime import UTC, datetime

from standardwebhooks import Webhook


def signed_headers(message_id: str, body: str, secrets: Iterable[str]) -> dict[str, str]:
    """Made afresh for each try: receivers refuse an old timestamp."""
    now = datetime.now(UTC)
    return {
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(Webhook(key).sign(message_id, now, body) for key in secrets),
    }
