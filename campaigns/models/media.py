from dataclasses import replace

from django.db import models
from django.utils import timezone

from campaigns.models.releases import Release
from channels.content import Picture, Video


class Asset(models.Model):
    """A picture or video in the library. Its file is never changed or removed."""

    name = models.CharField(max_length=200)
    alt = models.TextField("alt text", blank=True, max_length=5000)
    path = models.CharField(max_length=200, unique=True, editable=False)
    mime = models.CharField(max_length=50, editable=False)
    size = models.PositiveBigIntegerField(editable=False)
    width = models.PositiveIntegerField(editable=False)
    height = models.PositiveIntegerField(editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        verbose_name = "file"
        verbose_name_plural = "media"

    def __str__(self) -> str:
        return self.name

    @property
    def file(self) -> Picture | Video:
        return Picture(self.path, self.mime, self.size, self.width, self.height, self.alt)


class Media(models.Model):
    """A release's use of an asset. It has its own alt text, begun from the library's."""

    release = models.ForeignKey(Release, models.CASCADE, related_name="media")
    asset = models.ForeignKey(Asset, models.PROTECT, related_name="uses")
    position = models.PositiveSmallIntegerField(default=0)
    alt = models.TextField("alt text", blank=True, max_length=5000)

    class Meta:
        ordering = ["position", "id"]
        verbose_name = "picture"

    def __str__(self) -> str:
        return self.alt[:60] or self.asset.name

    @property
    def file(self) -> Picture | Video:
        return replace(self.asset.file, alt=self.alt)
