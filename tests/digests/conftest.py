from datetime import UTC, datetime, time

import pytest

from campaigns.digests.editing import rule_save
from campaigns.models.digests import DigestRule
from tests.engine.conftest import run  # noqa: F401
from tests.factories import armed, connect, make_release

MONDAY = datetime(2031, 3, 3, 12, tzinfo=UTC)


@pytest.fixture
def rule(network, clock, editor):
    """Fridays at nine in London, prepared 20 hours ahead. It is Monday noon."""
    clock.move_to(MONDAY)
    rule = DigestRule(weekday=4, at=time(9), zone="Europe/London", subject="Tides, {date}")
    rule.introduction = "Dear reader,"
    rule_save(rule, "Weekly", editor)
    rule.accounts.add(connect(network, "smtp", zone="Europe/London"))
    return rule


@pytest.fixture
def publish(network, rule, run):  # noqa: F811
    """Releases with these titles go out, in this order."""
    account = connect(network)

    def out(*titles):
        releases = [make_release(title, proposition=f"All about {title}.") for title in titles]
        for release in releases:
            armed(account, f"Read {release.url}", release=release)
        run(after=1)
        return releases

    return out
