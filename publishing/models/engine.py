import uuid

from django.db import models

from campaigns.models import AppendOnly, Placement
from channels.models import Account


class Attempt(AppendOnly):
    """Committed before its call. Its outcomes are the ledger entries that carry its id."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)  # never reaches a network
    placement = models.ForeignKey(Placement, models.PROTECT, related_name="attempt_set")
    account = models.ForeignKey(Account, models.PROTECT, related_name="+", db_index=False)
    key = models.UUIDField()  # the part's, as the network is given it
    part = models.PositiveSmallIntegerField()
    step = models.CharField(max_length=50)
    publishes = models.BooleanField()  # an upload or a look-up cannot
    content = models.JSONField(null=True)  # of this part, with its handles, if it publishes
    instant = models.DateTimeField()
    zone = models.CharField(max_length=64)
    started_at = models.DateTimeField()
    send_by = models.DateTimeField()
    worker = models.CharField(max_length=150)

    def __str__(self) -> str:
        return f"{self.step} of {self.key}"


class Heartbeat(models.Model):
    """When any process last did one of these jobs, on the database's clock."""

    class Role(models.TextChoices):
        DISPATCHER = "dispatcher"  # the latest wider pass, by `serve` or `publish_due`
        WORKER = "worker"

    role = models.CharField(max_length=20, choices=Role, primary_key=True)
    at = models.DateTimeField()
    process = models.CharField(max_length=150)

    def __str__(self) -> str:
        return f"{self.role} at {self.at}"
