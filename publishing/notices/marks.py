from datetime import datetime

from django.db import transaction

from publishing.models import Mark


def mark_is_ahead(name: str, now: datetime) -> bool:
    """A plain read, to ask before `mark_advance` takes a write lock."""
    return Mark.objects.filter(name=name, at__gt=now).exists()


@transaction.atomic
def mark_advance(name: str, now: datetime, to: datetime) -> bool:
    """True for the one caller that finds the mark's time has come, and moves it on."""
    _, created = Mark.objects.get_or_create(name=name, defaults={"at": to})
    return created or bool(Mark.objects.filter(name=name, at__lte=now).update(at=to))
