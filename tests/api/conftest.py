from datetime import datetime

import pytest

from tests.api.calling import Caller
from tests.factories import connect, draft


@pytest.fixture
def account(db, network):
    return connect(network, "mastodon", "news-mastodon")


@pytest.fixture
def placement(account):
    return draft(account, at=datetime(2099, 3, 1, 9))


@pytest.fixture
def api(editor):
    return Caller(editor)


@pytest.fixture
def chief(approver):
    return Caller(approver)
