"""A rule that cannot be planned steps aside, or it would stay first in line and starve the rest."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django import db
from django.db.models import QuerySet

from campaigns import clocks

logger = logging.getLogger(__name__)
_REST = timedelta(minutes=10)


@contextmanager
def or_later(row: QuerySet, due: str) -> Iterator[None]:
    """Around the transaction that plans one row. `due` is the field that says when it is next."""
    try:
        yield
    except (db.OperationalError, db.InterfaceError):
        raise
    except Exception:
        logger.exception("Could not plan %s. The others go on.", row.first())
        row.update(**{due: clocks.now() + _REST})
