import pytest

from tests.factories import connect


@pytest.fixture
def mastodon(db, network):
    return connect(network, "mastodon")


@pytest.fixture
def bluesky(db, network):
    return connect(network, "bluesky", zone="America/Los_Angeles")
