from collections.abc import Collection
from typing import Any

from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone


class Scope(models.TextChoices):
    READ = "read", "Read everything that you can see"
    WRITE = "write", "Write drafts, change and cancel placements, and submit"
    ARM = "arm", "Arm sequences, or send them back"
    PAUSE = "pause", "Pause and resume"


class Token(models.Model):
    """Lets a program act as its user. The secret itself is not stored."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    scopes = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True)
    used_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = "API token"
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(
                fields=["user", "name"],
                condition=models.Q(revoked_at__isnull=True),
                name="one_token_per_name",
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def is_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()


class Bearer(User):
    """A user, acting through a token."""

    scopes: Collection[str] = ()

    class Meta:
        proxy = True
        default_permissions = ()

    def has_perm(self, perm: str, obj: Any = None) -> bool:
        # Taken away at the root, since an approver's moves and resumes also leave posts armed.
        if perm == "campaigns.arm_sequence" and Scope.ARM not in self.scopes:
            return False
        return super().has_perm(perm, obj)


class IdempotencyKey(models.Model):
    """A call that was carried out, committed together with what it did. Kept for good."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    key = models.CharField(max_length=255)
    digest = models.CharField(max_length=64)  # of what was asked
    outcome = models.TextField()  # the reply, as JSON
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["user", "key"], name="one_call_per_key")]

    def __str__(self) -> str:
        return self.key
