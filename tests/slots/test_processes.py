from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

from django.db import connection, transaction

from campaigns.models import Placement
from campaigns.models.slots import Queue
from campaigns.slots.queueing import queue_run, release_enqueue, slots_set
from publishing.models import Heartbeat
from tests.factories import connect
from tests.processes import wait_for
from tests.slots.conftest import approve, outcomes, written


def test_cron_run_now_and_serve_in_one_second_release_one(network, processes, approver):
    account = connect(network, zone="UTC")
    slots_set(account, f"daily {datetime.now(UTC) + timedelta(hours=5):%H:%M}", approver)
    for title in "ABC":
        approve(release_enqueue(written(title), [account], approver), approver)
    processes.serve()
    wait_for(Heartbeat.objects.filter(role="worker").exists)
    # Each is ready to run, and waits for the slot.
    cron = """
import time
from campaigns.models.slots import Queue
from publishing.once import publish_due
print("ready", flush=True)
while len(Queue.objects.get().slots) == 7:
    time.sleep(0.005)
publish_due()
"""
    crons = [processes.start("shell", "-c", cron) for _ in range(2)]
    wait_for(lambda: processes.output().count("ready") >= 2)

    slot = datetime.now(UTC).replace(second=0, microsecond=0)
    before = slot - timedelta(seconds=1)
    # Slots are whole minutes, so this minute's is made to have just come, with all three overdue.
    with transaction.atomic():
        Placement.objects.update(instant=slot, due_at=slot)
        week = {f"{slot.weekday()} {slot:%H:%M}": before.isoformat()}
        Queue.objects.update(slots=week, recorded_to=before)

    def run_now(_):
        try:
            return queue_run(account, approver)
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as people:
        list(people.map(run_now, range(2)))
    assert [process.wait(60) for process in crons] == [0, 0]
    wait_for(Placement.objects.filter(state="published").exists)
    assert [post.text for post in network.posts()] == ["A"]
    assert (outcomes(), Queue.objects.get().stamp) == (["released"], slot)
    waiting = Placement.objects.filter(state="scheduled").order_by("instant")
    assert [p.instant - slot for p in waiting] == [timedelta(7), timedelta(14)]
    assert "Traceback" not in processes.output()
