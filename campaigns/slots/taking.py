"""Recording what became of each past slot, and taking the most recent."""

from datetime import datetime, timedelta

from campaigns.blocking import placement_block
from campaigns.models import LedgerEntry, Placement
from campaigns.models.slots import QueueItem, SlotRecord
from campaigns.pauses.covers import covers_load
from campaigns.quiet.covering import quiet_load
from campaigns.slots.line import Line, is_approved
from campaigns.slots.times import Outcome, Slot
from campaigns.states import Event, State
from channels.models import Cause


def stragglers_recall(line: Line, past: list[Slot]) -> None:
    """What has not begun by the next slot goes back, or a hold-up would end in a burst."""
    for item in [item for item in line.items if item.taken_id and is_approved(item)]:
        p = item.placement
        has_begun = p.parts_out or p.handles or p.unanswered_since
        is_over = past or line.changes.now > p.window_end
        if is_over and not has_begun and p.cause != Cause.PAUSED:
            line.give_back(item)


def past_record(line: Line, past: list[Slot], *, take: bool) -> QueueItem | None:
    """Returns the item that is owed the last slot, if that is still open and was not taken."""
    if not past:
        return None
    queue, covers = line.queue, covers_load()
    armed_at = _armed_at(line)
    queued = [item for item in line.queued if is_approved(item)]
    fillers = {item.placement.instant: item for item in line.fillers if is_approved(item)}
    records, owed = [], None
    for slot in past:
        # An approval that came after the slot was given for a later time.
        ready = [i for i in queued if i.pk not in armed_at or armed_at[i.pk] <= slot.instant]
        ready += filter(None, [fillers.get(slot.instant)])
        item = next((i for i in ready if not any(c.includes(i.placement) for c in covers)), None)
        record = SlotRecord(
            queue=queue, instant=slot.instant, local_time=slot.when.local.isoformat()
        )
        if slot.closed or not item:
            record.outcome = slot.closed or (Outcome.PAUSED if ready else Outcome.EMPTY)
        elif slot is past[-1] and _is_open(line, slot, item.placement):
            line.aim(item, slot, "It takes the most recent slot.")
            placement_block(line.changes, item.placement, line.account)
            if take and item.placement.state == State.SCHEDULED:
                _take(line, item, record)
            else:
                owed = item
            break
        else:
            record.outcome = Outcome.BLOCKED if line.account.cause else Outcome.ABANDONED
            record.placement = item.placement
        records.append(record)
        queue.recorded_to = slot.instant
    SlotRecord.objects.bulk_create(records)
    return owed


def _take(line: Line, item: QueueItem, record: SlotRecord) -> None:
    """From here it is an ordinary placement that is due."""
    record.outcome, record.placement = Outcome.RELEASED, item.placement
    record.save()
    item.taken = record
    item.save(update_fields=["taken"])
    line.queue.stamp = line.queue.recorded_to = record.instant


def _is_open(line: Line, slot: Slot, placement: Placement) -> bool:
    """Inside its window, and catching up would not post in a quiet time that has begun since."""
    now, there = line.changes.now, Placement(sequence=placement.sequence, gap_seconds=slot.gap)
    in_window = now <= slot.instant + timedelta(seconds=there.window_wanted)
    return in_window and not quiet_load(now, now).reason(line.account, now)


def _armed_at(line: Line) -> dict[int, datetime]:
    """Of those whose own time is still to come."""
    later = [i.pk for i in line.queued if is_approved(i) and i.placement.instant > line.changes.now]
    armings = LedgerEntry.objects.filter(placement__in=later, event=Event.ARMED)
    return dict(armings.filter(at__gt=line.queue.recorded_to).values_list("placement", "at"))
