import pytest
import time_machine
from django.apps import apps
from django.contrib.auth.models import Group, User
from django.core.management.commands import flush
from django.db import connection
from django.utils import timezone

from campaigns import clocks
from campaigns.models import AppendOnly
from channels.sandbox import Sandbox
from tests.processes import Processes


def pytest_collection_modifyitems(items):
    """On PostgreSQL, leave out what cannot differ there. No provider touches the database."""
    if connection.vendor == "postgresql":
        items[:] = filter(_tries_the_database, items)


def _tries_the_database(item):
    if item.get_closest_marker("network") or item.get_closest_marker("browser"):
        return False
    return item.get_closest_marker("django_db") or {"db", "transactional_db"} & {*item.fixturenames}


@pytest.fixture(autouse=True, scope="session")
def _flush_past_the_triggers():
    """Tests that commit are cleaned up by `flush`, which puts the triggers back when it is done."""
    handle = flush.Command.handle

    def unguarded(self, **options):
        tables = [m._meta.db_table for m in apps.get_models() if issubclass(m, AppendOnly)]
        with connection.cursor() as cursor:
            if connection.vendor == "postgresql":
                cursor.execute("DROP FUNCTION IF EXISTS refuse_change CASCADE")
            else:
                for table in tables:
                    cursor.execute(f"DROP TRIGGER IF EXISTS {table}_no_update")
                    cursor.execute(f"DROP TRIGGER IF EXISTS {table}_no_delete")
        return handle(self, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(flush.Command, "handle", unguarded)
        yield


@pytest.fixture
def network(settings):
    """The sandbox network, as the simulator of every provider."""
    with Sandbox() as sandbox:
        settings.ONCEWARD_SANDBOX_PORT = sandbox.port
        sandbox.auto_callbacks = False  # unless a test serves the address that they go to
        yield sandbox


@pytest.fixture
def clock(monkeypatch):
    """A running clock that a test can `.shift()` or `.move_to()`, the database's included."""
    monkeypatch.setattr(clocks, "_server_time", timezone.now)
    with time_machine.travel(timezone.now(), tick=True) as traveller:
        yield traveller


def _member_of(group):
    user = User.objects.create_user(group.lower(), f"{group.lower()}@example.org", "pw")
    user.is_staff = True
    user.save()
    user.groups.add(Group.objects.get(name=group))
    return user


@pytest.fixture
def viewer(db):
    return _member_of("Viewer")


@pytest.fixture
def editor(db):
    return _member_of("Editor")


@pytest.fixture
def approver(db):
    return _member_of("Approver")


@pytest.fixture
def processes(transactional_db, tmp_path):
    started = Processes(tmp_path)
    yield started
    started.close()
