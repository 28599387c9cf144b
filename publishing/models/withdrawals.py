from typing import Self

from django.db import models
from django.db.models import Q

from campaigns.models import Placement, Release
from channels.models import Account
from channels.providers.types import Post


class Withdrawal(models.Model):
    """Who withdrew a release, and why. It holds for as long as the release stays archived."""

    release = models.ForeignKey(Release, models.PROTECT, related_name="withdrawals")
    at = models.DateTimeField()
    actor = models.CharField(max_length=150)
    reason = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"{self.release}, withdrawn by {self.actor}"


class TakedownQuerySet(models.QuerySet["Takedown"]):
    def still_up(self) -> Self:
        return self.filter(status__in=set(Takedown.Status.values) - {Takedown.Status.DELETED})

    def stuck(self) -> Self:
        """Their deletion was asked for, has not come about, and may need a person."""
        held_up = Q(status=Takedown.Status.WAITING) & ~Q(reason="", account__trouble="")
        return self.filter(Q(status=Takedown.Status.BY_HAND) | held_up)


class Takedown(models.Model):
    """One post of a withdrawn placement, a part or a copy, and how far its deletion has got.

    It is written only while its placement is locked.
    """

    class Status(models.TextChoices):
        LIVE = "live", "Still up"
        WAITING = "waiting", "Being deleted"
        BY_HAND = "by_hand", "Delete it by hand"
        DELETED = "deleted"

    placement = models.ForeignKey(Placement, models.PROTECT, related_name="takedowns")
    account = models.ForeignKey(Account, models.PROTECT, related_name="+", db_index=False)
    part = models.PositiveSmallIntegerField(null=True)  # none for a copy
    remote_id = models.CharField(max_length=500, blank=True)
    url = models.CharField(max_length=1000, blank=True)
    ref = models.CharField(max_length=500, blank=True)

    status = models.CharField(max_length=10, choices=Status, default=Status.LIVE)
    since = models.DateTimeField()  # in this status
    reason = models.TextField(blank=True)
    due_at = models.DateTimeField(null=True)  # set only while waiting
    busy_until = models.DateTimeField(null=True)  # till then its account deletes nothing else

    objects = TakedownQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["placement", "part"], name="one_takedown_per_part")
        ]
        indexes = [models.Index(fields=["status", "account", "due_at"], name="takedowns_due")]

    def __str__(self) -> str:
        return self.url or self.remote_id

    @property
    def post(self) -> Post:
        return Post(self.remote_id, self.url, self.ref)

    @property
    def what(self) -> str:
        if self.part is None:
            return "A second copy"
        return f"Part {self.part + 1}" if self.part or self.placement.parts_out > 1 else "The post"
