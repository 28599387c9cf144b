import os
import socket
from datetime import datetime

from campaigns import clocks
from publishing.models import Heartbeat


def process_name() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"[-150:]


def heartbeat(role: Heartbeat.Role) -> None:
    Heartbeat.objects.bulk_create(
        [Heartbeat(role=role, at=clocks.now(), process=process_name())],
        update_conflicts=True,
        unique_fields=["role"],
        update_fields=["at", "process"],
    )


def last_heartbeat(role: Heartbeat.Role) -> datetime | None:
    return Heartbeat.objects.filter(role=role).values_list("at", flat=True).first()
