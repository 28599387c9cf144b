from datetime import timedelta

import pytest

from publishing.once import publish_due


@pytest.fixture
def run(db, clock):
    """One `publish_due` pass in this process, after moving the clock on by so many seconds."""

    def one_pass(after=0, times=1):
        for _ in range(times):
            clock.shift(timedelta(seconds=after))
            publish_due()

    return one_pass
