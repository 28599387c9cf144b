"""A placement's states, and every legal move between them."""

from django.db import models


class State(models.TextChoices):
    DRAFT = "draft"
    SCHEDULED = "scheduled"
    QUEUED = "queued"
    SENDING = "sending"
    UNKNOWN = "unknown"
    PUBLISHED = "published"
    BLOCKED = "blocked"
    REJECTED = "rejected"
    FAILED = "failed"
    MISSED = "missed"
    CANCELLED = "cancelled"


# Every state leads to `published`: a late reply that proves the post is out outranks what we
# had believed.
_MOVES = {
    "draft": "scheduled blocked cancelled published",
    "scheduled": "queued scheduled draft blocked rejected cancelled published",
    "queued": "sending scheduled draft blocked missed failed cancelled published",
    "sending": "queued scheduled unknown blocked rejected failed published",
    "unknown": "queued scheduled blocked rejected failed cancelled published",
    "blocked": "scheduled blocked draft cancelled published",
    "rejected": "draft cancelled published",
    "failed": "draft cancelled published",
    "missed": "draft cancelled published",
    "cancelled": "published",
    "published": "",
}
MOVES = {State(old): {State(new) for new in moves.split()} for old, moves in _MOVES.items()}

# Approved, and nothing of it is on the wire.
ARMED = (State.SCHEDULED, State.QUEUED, State.BLOCKED)
# It did not go out, and will not unless a person acts.
STOPPED = (State.REJECTED, State.FAILED, State.MISSED)
# It is not out, or not all of it, and no call is open: it can be cancelled.
PENDING = (State.DRAFT, *ARMED, *STOPPED)
# Only the network's answer, evidence or a person's decision says what became of it.
IN_DOUBT = (State.SENDING, State.UNKNOWN)


class Verified(models.TextChoices):
    UNCHECKED = "unchecked"
    PRESENT = "present"
    GONE = "gone"
    UNAVAILABLE = "unavailable"


class Delivery(models.TextChoices):
    NOT_REPORTED = "not_reported"
    DELIVERED = "delivered"
    BOUNCED = "bounced"
    SEEN = "seen"


class Event(models.TextChoices):
    """What a ledger entry records."""

    PLANNED = "planned"
    EDITED = "edited"
    MOVED = "moved"
    ARMED = "armed"
    REOPENED = "reopened"
    CANCELLED = "cancelled"
    BLOCKED = "blocked"
    UNBLOCKED = "unblocked"
    CLAIMED = "claimed"
    ATTEMPTED = "attempted"
    STEP_DONE = "step_done"
    UPLOAD = "upload"
    DEFERRED = "deferred"
    PART_PUBLISHED = "part_published"
    PUBLISHED = "published"
    REJECTED = "rejected"
    FAILED = "failed"
    MISSED = "missed"
    UNKNOWN = "unknown"
    LATE_OUTCOME = "late_outcome"
    LOOKED = "looked"
    ABSENT = "absent"
    DECIDED = "decided"
    VERIFIED = "verified"
    GONE = "gone"
    COPY_FOUND = "copy_found"
    DELIVERY = "delivery"
    CALLED_OFF = "called_off"
    WITHDRAWN = "withdrawn"
    DELETION_ASKED = "deletion_asked"
    DELETED = "deleted"
    NOT_DELETED = "not_deleted"
