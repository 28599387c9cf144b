"""One step of a template: when, on which accounts, and in what words."""

from dataclasses import dataclass
from datetime import datetime, time, timedelta

from campaigns.clocks import When, when_resolve
from channels.models import Account

UNITS = ("minute", "hour", "day", "week")
AT_RELEASE = "launch"


@dataclass(frozen=True)
class Step:
    count: int = 0
    unit: str = "day"
    at: str = ""  # such as 09:00 in the account's zone. Only with days and weeks
    accounts: list[int] | None = None  # None is all of them
    pattern: str = ""  # without one, it posts the release's own copy

    @property
    def delay(self) -> timedelta:
        return timedelta(**{f"{self.unit}s": self.count})

    @property
    def occurrence(self) -> str:
        """After what the step means, so that its place in the list does not matter."""
        if self.unit in ("day", "week") and (self.count or self.at):
            return f"day-{self.delay.days}" + (f"-{self.at.replace(':', '')}" if self.at else "")
        hours, minutes = divmod(int(self.delay.total_seconds()) // 60, 60)
        if not self.count:
            return AT_RELEASE
        return f"minute-{hours * 60 + minutes}" if minutes else f"hour-{hours}"

    def __str__(self) -> str:
        if self.at and self.delay.days < 2:
            return f"{'Next' if self.count else 'Same'} day at {self.at}"
        if not self.count:
            return "At release"
        one = "An hour" if self.unit == "hour" else f"A {self.unit}"
        later = f"{one} later" if self.count == 1 else f"{self.count} {self.unit}s later"
        return f"{later} at {self.at}" if self.at else later

    def is_for(self, account: Account) -> bool:
        return self.accounts is None or account.pk in self.accounts

    def when(self, start: When) -> When:
        """Hours are elapsed time. Days are the calendar's, so 09:00 stays 09:00."""
        if not self.count and not self.at:
            return start
        if self.unit in ("minute", "hour"):
            return when_resolve(start.instant + self.delay, start.zone)
        local = start.local + self.delay
        if self.at:
            local = datetime.combine(local.date(), time.fromisoformat(self.at))
        if local <= start.local:  # no step comes before its release
            local += timedelta(days=1)
        return when_resolve(local, start.zone)
