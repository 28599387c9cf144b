import csv
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from io import StringIO
from pathlib import Path

from django.core.management import CommandError, call_command
from django.db import connection

from campaigns.ledger import changing
from campaigns.models import LedgerEntry, Placement, Release, Rendering, Sequence
from campaigns.states import Event, State
from tests.factories import TESTER

URL = "https://example.org/tides"
HEADER = "sequence,release,url,account,when,zone,text"
START = f"Tides,On tides,{URL},masto"


def row(**cells):
    usual = {"sequence": "Tides", "release": "On tides", "url": URL, "account": "masto"}
    return {**usual, "when": "2097-03-02 09:00", "zone": "", "text": "The sea is late", **cells}


def table(*rows):
    out = StringIO()
    writer = csv.DictWriter(out, list({name: None for r in rows for name in r}))
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue()


@dataclass
class Result:
    out: str
    err: str
    error: str


class Desk:
    """The three commands, as an operator runs them."""

    def __init__(self, folder):
        self.file = folder / "plan.csv"

    def run(self, *arguments, fails=False):
        out, err, error = StringIO(), StringIO(), ""
        try:
            call_command(*arguments, stdout=out, stderr=err)
        except CommandError as failure:
            error = str(failure)
        assert bool(error) == fails, error or out.getvalue()
        return Result(out.getvalue(), err.getvalue(), error)

    def load(self, *content, options=(), fails=False):
        data = table(*content) if isinstance(content[0], dict) else content[0]
        self.file.write_bytes(data if isinstance(data, bytes) else data.encode())
        return self.run("import_plan", str(self.file), *options, fails=fails)

    def refuse(self, *content, options=()):
        before = snapshot()
        error = self.load(*content, options=options, fails=True).error
        assert snapshot() == before
        return error

    def arm(self, *arguments, fails=False):
        return self.run("arm", *(arguments or ["--all"]), "--as", "approver", fails=fails)

    def export(self, *options):
        return [json.loads(line) for line in self.run("export_ledger", *options).out.splitlines()]

    def fields(self, *names):
        return [tuple(record[name] for name in names) for record in self.export()]


def snapshot():
    models = (Sequence, Release, Rendering, Placement, LedgerEntry)
    return [list(model.objects.order_by("pk").values()) for model in models]


def advance(placement, state, **fields):
    """Take an armed placement along legal moves to this state."""
    placement.refresh_from_db()
    with changing(TESTER) as changes:
        for step in dict.fromkeys((State.QUEUED, State.SENDING, State(state))):
            changes.move(placement, step, Event.ATTEMPTED, **fields)


def start(*arguments, env=None, **options):
    """A real process on the test's database."""
    db = connection.settings_dict
    if connection.vendor == "sqlite":
        url = f"sqlite:///{db['NAME']}"
    else:
        url = f"postgres://{db['USER']}:{db['PASSWORD']}@{db['HOST']}:{db['PORT']}/{db['NAME']}"
    settings = {"DATABASE_URL": url, "DJANGO_SETTINGS_MODULE": "config.settings"}
    return subprocess.Popen(
        [sys.executable, Path(__file__).parents[2] / "manage.py", *arguments],
        env=os.environ | settings | (env or {}),
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options},
    )
