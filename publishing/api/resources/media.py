from collections.abc import Callable
from datetime import datetime
from typing import Annotated

from ninja import UploadedFile

from campaigns import library
from campaigns.models import Asset
from campaigns.models.media import ALT_LENGTH
from channels.errors import FieldRefused, Refused
from publishing.api.operations import operation
from publishing.api.paging import Page, Paging, by_id
from publishing.api.problems import find
from publishing.api.saving import row_save
from publishing.api.shapes import IS_LINE, IS_TEXT, Id, In, Out, length
from publishing.models.api import Bearer, Scope

Alt = Annotated[str, length(ALT_LENGTH), IS_TEXT]


class File(Out):
    id: int
    name: str
    alt: str
    mime: str
    size: int
    width: int
    height: int
    seconds: float
    archived: bool
    created_at: datetime

    def location(self) -> str:
        return f"/media/{self.id}"


class FileChange(In):
    name: Annotated[str, length(200, 1), IS_LINE] | None = None
    alt: Alt | None = None
    archived: bool | None = None


@operation("GET /media", Scope.READ, "view_asset")
def media_list(user: Bearer, query: Paging) -> Page[File]:
    """List the library's pictures and videos, newest first."""
    rows, cursor = by_id(Asset.objects.all(), query)
    return Page[File](items=rows, next=cursor)


@operation("POST /media", Scope.WRITE, "add_asset", creates=True, prepares=File)
def file_upload(user: Bearer, file: UploadedFile, alt: Alt = "") -> Callable[[], File]:
    """Add a picture or a video to the library.

    A file that is there already is that same file, with the alt text that it has.
    """
    try:
        facts = library.asset_prepare(file, alt)
    except Refused as refusal:
        raise FieldRefused("file", str(refusal)) from None
    return lambda: File.model_validate(library.asset_record(facts))


@operation("GET /media/{id}", Scope.READ, "view_asset")
def file_get(user: Bearer, id: Id) -> File:
    """Read what is known of a file."""
    return File.model_validate(find(Asset, pk=id))


@operation("PATCH /media/{id}", Scope.WRITE, "change_asset")
def file_change(user: Bearer, id: Id, body: FileChange) -> File:
    """Rename, describe or archive a file.

    Releases that use it keep their own alt text.
    """
    row_save(asset := find(Asset, pk=id), body.model_dump(exclude_none=True), user)
    return File.model_validate(asset)
