"""The checks that look at one placement at a time."""

from zoneinfo import ZoneInfo

from campaigns.compose import content_problems
from campaigns.pauses.covers import covers_load
from campaigns.review.checks import Batch, check
from campaigns.review.items import PAST

NIGHT_BEGINS, NIGHT_ENDS = 23, 6


@check
def _sendable(batch: Batch) -> None:
    for item in batch.items.values():
        placement = item.placement
        item.errors += content_problems(item.content, placement.account)
        for row in (placement.release, placement.sequence):
            if row.archived:
                item.errors.append(f"“{row}” is archived. Restore it, or cancel this placement.")
        if out := placement.parts_out:
            which = "Part 1 is" if out == 1 else f"Parts 1 to {out} are"
            if item.content.parts[:out] != placement.frozen.parts[:out]:
                item.errors.append(f"{which} already out and cannot change. Put that text back.")
            else:
                item.warn("Partly out", f"{which} already out. Only the rest will be sent.")


@check
def _times(batch: Batch) -> None:
    for item in batch.items.values():
        placement = item.placement
        late = 0 if placement.is_soon else (batch.now - placement.instant).total_seconds()
        if late > placement.window_wanted:
            text = "This time is past and outside the catch-up window: it will be missed."
            item.warn("Too late to go out", text)
        elif late > 0:
            item.warn(PAST, "This time is past: it will go out as soon as it is armed.")
        if oddity := placement.when.oddity:
            item.warn("The clocks change", oddity)
        zone = placement.account.zone
        theirs = placement.instant.astimezone(ZoneInfo(zone))
        if not NIGHT_ENDS <= theirs.hour < NIGHT_BEGINS:
            item.warn(
                "The audience's night", f"It is night for this audience: {theirs:%H:%M} in {zone}."
            )


@check
def _accounts(batch: Batch) -> None:
    for item in batch.items.values():
        account = item.placement.account
        if account.cause:
            item.warn("Blocked account", f"It will be blocked. {account.cause_reason}")
        expires_first = account.expires_at and account.expires_at < item.placement.instant
        if expires_first and not ((rules := account.rules()) and rules.renews_for_ever):
            text = "The account's credentials expire before this time."
            item.warn("Credentials expire first", text)


@check
def _pauses(batch: Batch) -> None:
    covers = covers_load()
    for item in batch.items.values():
        if any(cover.includes(item.placement) for cover in covers):
            item.warn(
                "Paused", "A pause covers this. It will be held if that lasts until its time."
            )


@check
def _alt_text(batch: Batch) -> None:
    for item in batch.items.values():
        rules = item.placement.account.rules()
        dropped = rules.abilities.drops_alt if rules else ()
        for number, picture in enumerate(item.content.pictures, 1):
            if not picture.alt.strip() and "picture" not in dropped:
                item.warn("No alt text", f"Picture {number} has no alt text.")
        if (video := item.content.video) and not video.alt.strip() and "video" not in dropped:
            item.warn("No alt text", "The video has no alt text.")
