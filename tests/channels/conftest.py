import pytest
from django.db import connection

from channels.models import Account


@pytest.fixture
def stored_text(db):
    """Everything in the database, as one text to look for a secret in."""

    def read():
        rows = []
        with connection.cursor() as cursor:
            for table in connection.introspection.table_names():
                cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
                rows += cursor.fetchall()
        return repr(rows)

    return read


@pytest.fixture
def accounts(db):
    """Every column of every account, to compare before and after."""
    return lambda: list(Account.objects.values())
