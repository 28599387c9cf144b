import pytest

from tests.commands.running import Desk
from tests.factories import connect


@pytest.fixture
def accounts(db, network):
    return {
        "masto": connect(network, "mastodon", "masto"),
        "sky": connect(network, "bluesky", "sky", zone="America/New_York"),
    }


@pytest.fixture
def desk(accounts, approver, tmp_path):
    return Desk(tmp_path)
