from datetime import datetime

from publishing.jobs import Job, Room


def counts_begin(room: Room, due_by: datetime) -> list[Job]:
    return []
