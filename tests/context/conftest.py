from datetime import UTC, datetime

import pytest

from tests.admin.test_filling import serve
from tests.engine.conftest import run  # noqa: F401
from tests.factories import connect
from tests.notices.conftest import relay  # noqa: F401

MONDAY = datetime(2031, 3, 3, 12, tzinfo=UTC)


@pytest.fixture
def site():
    """A publisher's server, which answers with its `pages`."""
    server = serve(pages := {})
    server.pages = pages
    yield server
    server.close()


@pytest.fixture
def account(db, clock, network):
    clock.move_to(MONDAY)
    return connect(network, zone="Europe/London")


def ics(*events, head=""):
    bodies = [
        f"BEGIN:VEVENT\nUID:{n}\n{e}\nEND:VEVENT\n"
        if "UID" not in e
        else f"BEGIN:VEVENT\n{e}\nEND:VEVENT\n"
        for n, e in enumerate(events)
    ]
    return f"BEGIN:VCALENDAR\nVERSION:2.0\n{head}{''.join(bodies)}END:VCALENDAR\n".encode()


def bodies(server):
    return [message.get_content() for message in server.messages]
