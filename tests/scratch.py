"""A scratch installation with many placements, for runs that are too large to be tests."""

import os
from pathlib import Path

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from django.conf import settings
from django.core.management import call_command

from campaigns import clocks
from campaigns.editing import placement_plan
from campaigns.ledger import changing
from campaigns.models import Rendering, Sequence
from tests.factories import TESTER, arm
from tests.processes import Processes


def install():
    """Migrates a new SQLite database, or the one in TEST_DATABASE_URL."""
    call_command("migrate", verbosity=0)
    return Processes(Path(settings.ONCEWARD_HOME))


def schedule(rows):
    """Arms a placement for each (account, release, rendering's fields, instant)."""
    sequence = Sequence.objects.create(name=f"Run {Sequence.objects.count()}")
    renderings = Rendering.objects.bulk_create(
        Rendering(release=release, network=account.network, main=False, **copy)
        for account, release, copy, _ in rows
    )
    with changing(TESTER) as changes:
        for number, ((account, _, _, at), rendering) in enumerate(
            zip(rows, renderings, strict=True)
        ):
            placement = placement_plan(
                changes,
                sequence=sequence,
                account=account,
                rendering=rendering,
                occurrence=str(number),
                when=clocks.when_resolve(at, "UTC"),
            )
    arm(placement)
    return sequence
