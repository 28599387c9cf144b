"""Results for the rows of `tests.history`, as if they had been collected all along."""

from django.db import connection

from campaigns.models import LedgerEntry
from publishing.models.results import Bookmark


def results_history():
    likes, reposts, replies = "id * 7919 %% 211", "id * 131 %% 47", "id * 17 %% 13"
    with connection.cursor() as cursor:
        cursor.execute(
            "INSERT INTO publishing_result (placement_id, account_id, release_id, left_at, day, "
            "late_ms, likes, reposts, replies, responses, read_at) "
            "SELECT id, account_id, release_id, instant, date(instant), id * 613 %% 997, "
            f"{likes}, {reposts}, {replies}, {likes} + {reposts} + {replies}, instant "
            "FROM campaigns_placement WHERE state = %s "
            "AND id NOT IN (SELECT placement_id FROM publishing_result) ORDER BY id",
            ["published"],
        )
    Bookmark.objects.update_or_create(pk=1, defaults={"entry": LedgerEntry.objects.last().pk})
