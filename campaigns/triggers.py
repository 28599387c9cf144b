"""Triggers that keep history as it was written.

They are put in place after every `migrate` rather than by one migration, because SQLite drops a
table's triggers whenever a later migration rebuilds it.
"""

from typing import Any

from django.apps import AppConfig
from django.db import connections

from campaigns.models import AppendOnly

_POSTGRESQL = [
    """CREATE OR REPLACE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
       BEGIN RAISE integrity_constraint_violation
       USING MESSAGE = TG_TABLE_NAME || ' is append-only'; END $$""",
    """CREATE OR REPLACE TRIGGER {table}_append_only BEFORE UPDATE OR DELETE OR TRUNCATE
       ON {table} FOR EACH STATEMENT EXECUTE FUNCTION refuse_change()""",
]
_SQLITE = [
    f"""CREATE TRIGGER IF NOT EXISTS {{table}}_no_{verb} BEFORE {verb} ON {{table}}
        BEGIN SELECT RAISE(ABORT, '{{table}} is append-only'); END"""
    for verb in ("update", "delete")
]


def triggers_install(app_config: AppConfig, using: str, **kwargs: Any) -> None:
    connection = connections[using]
    for model in app_config.get_models():
        table = model._meta.db_table
        if issubclass(model, AppendOnly) and table in connection.introspection.table_names():
            with connection.cursor() as cursor:
                for statement in _POSTGRESQL if connection.vendor == "postgresql" else _SQLITE:
                    cursor.execute(statement.format(table=table))
