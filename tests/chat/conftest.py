import pytest

from channels.sandbox import Fault
from tests.contents import send_of
from tests.engine.conftest import run, sending_only  # noqa: F401
from tests.factories import armed, connect


@pytest.fixture(autouse=True)
def _lean(sending_only):  # noqa: F811
    pass


@pytest.fixture
def answered(network, db):
    """What a provider makes of an answer to its publishing call."""

    def prepare(kind):
        placement = armed(connect(network, kind))
        provider = placement.account.provider()
        step = provider.next_step(send_of(placement))

        def outcome(status, body):
            network.fail(Fault.ERROR_BEFORE, status=status, body=body)
            return provider.guarded(step.call)

        return outcome

    return prepare
