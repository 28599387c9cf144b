from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from campaigns.export import utc
from campaigns.management.terminal import TerminalCommand, quoted
from campaigns.plans import MAX_BYTES, Outcome, Report, plan_import
from channels.actors import Actor
from channels.errors import Refused


class Command(TerminalCommand):
    help = "Turn a CSV or TSV file of placements into draft sequences. All rows, or none."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--dry-run", action="store_true", help="show what each row would do, and save nothing"
        )
        parser.add_argument(
            "--date-order", choices=["dmy", "mdy"], help="how to read a date such as 03/04/2027"
        )

    def run(self, **options: Any) -> None:
        file, dry_run = options["file"], options["dry_run"]
        try:
            with open(file, "rb") as opened:
                data = opened.read(MAX_BYTES + 1)
        except OSError as error:
            raise Refused(f"Cannot read {file}: {error.strerror}.") from None
        report = plan_import(
            data, Actor("import_plan"), date_order=options["date_order"], dry_run=dry_run
        )
        if dry_run:
            self.show(_rows(report))
        self.show(_summary(report))
        for note in report.notes:
            self.say(f"Note: {note}")
        if dry_run:
            self.say("This was a dry run. Nothing was saved.")
        elif any(match.writes for match in report.matches):
            self.say("These are drafts. Nothing goes out until it is armed.")


def _rows(report: Report) -> Iterator[str]:
    for match in report.matches:
        row = match.row
        yield f"{match.outcome}: {row.sequence}, {row.url} on {row.account} ({match.occurrence})"
        yield f"  {row.when} = {utc(row.when.instant)}"
        if row.content_warning:
            yield f"  Content warning: {row.content_warning}"
        yield from quoted(row.text, "  ")


def _summary(report: Report) -> Iterator[str]:
    for old, new in report.retitled:
        yield f"Title corrected: “{old}” becomes “{new}”"
    for name, counts in report.counts.items():
        yield f"{name}: {_tally(counts)}"


def _tally(counts: Counter[Outcome]) -> str:
    return ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in Outcome if counts[outcome])
