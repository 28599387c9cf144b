from datetime import timedelta

import pytest

from publishing import lanes, once
from publishing.once import publish_due
from publishing.reconciliation import reconciliations_begin


@pytest.fixture
def run(db, clock):
    """One `publish_due` pass in this process, after moving the clock on by so many seconds."""

    def one_pass(after=0, times=1):
        for _ in range(times):
            clock.shift(timedelta(seconds=after))
            publish_due()

    return one_pass


@pytest.fixture
def sending_only():
    """Passes that only send, recover and reconcile, at half the cost, until `.undo()`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(once, "PLANNERS", [])
        patch.setattr(lanes, "CHORES", [reconciliations_begin])
        patch.setattr(lanes, "QUIET_CHORES", [])
        yield patch
