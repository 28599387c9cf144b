import resource
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.db.backends.base.base import BaseDatabaseWrapper


def raise_file_limit() -> None:
    """A full lane holds more sockets than the usual soft limit allows."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 8192 if hard == resource.RLIM_INFINITY else min(hard, 8192)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def limit_transactions(connection: BaseDatabaseWrapper, **kwargs: Any) -> None:
    """PostgreSQL ends the session of a process that freezes while it holds locks."""
    if connection.vendor == "postgresql":
        limit = f"{min(settings.ONCEWARD_LOCK_SECONDS, 60) * 1000:.0f}"
        connection.connection.execute(
            f"SET idle_in_transaction_session_timeout = {limit}; SET tcp_user_timeout = {limit}"
        )
