"""Reading a network's signed reports of delivery. A provider may have `reports` of its own."""

import base64
import json
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from standardwebhooks import Webhook, WebhookVerificationError

from channels.errors import Refused


@dataclass(frozen=True)
class Report:
    post_id: str
    delivery: str  # delivered, bounced or seen


def signing_secret() -> str:
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"


class Reports:
    """Onceward's own format, signed as Standard Webhooks."""

    type_member, id_member = "type", "post_id"
    types = {"post.delivered": "delivered", "post.bounced": "bounced", "post.seen": "seen"}

    def is_signed(self, secret: str, body: bytes, headers: Mapping[str, str]) -> bool:
        try:
            Webhook(secret).verify(body, dict(headers), json_parse=False)
        except (WebhookVerificationError, ValueError):
            return False
        return True

    def post_id(self, data: Any) -> Any:
        """None if the report is about no post."""
        return data[self.id_member] or ""

    def read(self, body: bytes) -> Report | None:
        """None for a report of anything else."""
        try:
            message = json.loads(body)
            if not (delivery := self.types.get(message[self.type_member])):
                return None
            if (post_id := self.post_id(message["data"])) is None:
                return None
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise Refused(
                f"The body must be JSON with `{self.type_member}` and `data.{self.id_member}`."
            ) from None
        if not isinstance(post_id, str) or not 0 < len(post_id) <= 500 or not post_id.isprintable():
            raise Refused(f"`data.{self.id_member}` must be one line of 1 to 500 characters.")
        return Report(post_id, delivery)
