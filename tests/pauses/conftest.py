import pytest

from tests.engine.conftest import run  # noqa: F401
from tests.factories import connect


@pytest.fixture
def account(db, network):
    return connect(network)
