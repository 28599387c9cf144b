from django.core.validators import RegexValidator, URLValidator
from django.db import models
from django.utils import timezone

from channels.content import Picture, Video


class Release(models.Model):
    """The editorial item. After saving it, its media or a rendering, call `release_revise`."""

    title = models.CharField(max_length=300)
    proposition = models.TextField(
        blank=True, max_length=1000, help_text="Its one idea, in a sentence. Link cards show it."
    )
    url = models.CharField(
        "canonical URL", max_length=2000, unique=True, validators=[URLValidator(["http", "https"])]
    )
    archived = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    loaded_files: list[Picture | Video] | None = None  # by `with_copy()`

    def __str__(self) -> str:
        return self.title

    @property
    def files(self) -> list[Picture | Video]:
        if self.loaded_files is not None:
            return self.loaded_files
        return [media.file for media in self.media.select_related("asset")]


class Rendering(models.Model):
    """A release's copy for one network."""

    class Attachment(models.TextChoices):
        AUTO = "auto", "The pictures, or else a link card"
        CARD = "card", "A link card"
        NONE = "none", "Nothing"

    class Visibility(models.TextChoices):
        PUBLIC = "public"
        UNLISTED = "unlisted"
        PRIVATE = "private", "Followers only"
        DIRECT = "direct", "Mentioned people only"

    release = models.ForeignKey(Release, models.CASCADE, related_name="renderings")
    network = models.CharField(max_length=50)
    # The main one is what a new placement gets. Others are one placement's own, as an import's are.
    main = models.BooleanField(default=True, editable=False)
    text = models.TextField(blank=True, max_length=100_000)
    thread = models.JSONField(default=list, blank=True)  # the parts after the first
    content_warning = models.CharField(max_length=500, blank=True)
    attachment = models.CharField(max_length=10, choices=Attachment, default=Attachment.AUTO)
    language = models.CharField(
        max_length=3,
        blank=True,
        validators=[RegexValidator(r"^[a-z]{2,3}\Z", "Use a language code such as en or de.")],
    )
    visibility = models.CharField(max_length=10, choices=Visibility, default=Visibility.PUBLIC)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["release", "network"],
                condition=models.Q(main=True),
                name="one_main_rendering_per_network",
                violation_error_message="This release already has a rendering for that network.",
            )
        ]

    def __str__(self) -> str:
        return f"{self.network}: {self.text[:60]}"
