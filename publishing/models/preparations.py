from django.db import models

from campaigns.models import Placement


class Preparation(models.Model):
    """A video's upload ahead of its time. Change it only with its placement locked.

    It is apart from the placement, which stays `scheduled`, and free to be moved or edited.
    """

    placement = models.OneToOneField(Placement, models.CASCADE, related_name="+")
    approved = models.CharField(max_length=64)  # a digest of the payload and identity it is for
    head_start = models.DurationField()
    handles = models.JSONField(default=dict)
    expires_at = models.DateTimeField(null=True)  # when the network may drop what they name
    ready = models.BooleanField(default=False)  # only the step that publishes is left
    failures = models.PositiveIntegerField(default=0)  # in a row
    not_before = models.DateTimeField(null=True)
    busy_until = models.DateTimeField(null=True)  # set while its call can be on the wire

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Upload for placement {self.placement_id}"
