"""Adding to the media library, and giving a release its media."""

from collections.abc import Sequence
from pathlib import PurePath

from django.core.files import File

from campaigns.models import Asset, Media, Release
from channels.pictures import picture_store
from channels.text import printable


def asset_store(upload: File, alt: str = "") -> Asset:
    """The same file again is the asset that it already is."""
    facts = {**vars(picture_store(upload)), "alt": alt}
    name = printable(PurePath(upload.name or "").stem, 200) or "Picture"
    return Asset.objects.get_or_create(path=facts.pop("path"), defaults={**facts, "name": name})[0]


def release_media_set(release: Release, media: Sequence[Media]) -> None:
    """Replace its media with these unsaved rows, in this order. Then call `release_revise`."""
    release.media.all().delete()
    Media.objects.bulk_create(
        Media(release=release, asset=row.asset, alt=row.alt, position=position)
        for position, row in enumerate(media)
    )
    release.loaded_files = None
