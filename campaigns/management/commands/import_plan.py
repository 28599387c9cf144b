from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User

from campaigns.export import utc
from campaigns.management.terminal import TerminalCommand, quoted, text_argument
from campaigns.plans import MAX_BYTES, Options, Outcome, PlanRefused, Report, plan_import
from channels.errors import Refused

_ANSWERS = {
    "account": "Give --account LABEL, once for each account.",
    "zone": "Give --zone with the zone that its times are in, such as Europe/Berlin.",
    "sequence": "Give --sequence NAME.",
    "date_order": "Give --date-order dmy or --date-order mdy.",
    "sheet": "Give --sheet NAME.",
    "layout": "If it is a file for Hootsuite, give --layout hootsuite.",
}


class Command(TerminalCommand):
    help = "Turn a CSV, TSV or XLSX file of placements into draft sequences. All rows, or none."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--dry-run", action="store_true", help="show what each row would do, and save nothing"
        )
        parser.add_argument(
            "--date-order", choices=["dmy", "mdy"], help="how to read a date such as 03/04/2027"
        )
        parser.add_argument(
            "--layout",
            choices=["hootsuite"],
            type=str.lower,
            help="for a file with no header. Buffer's, Publer's and Metricool's are recognised",
        )
        parser.add_argument(
            "--account",
            action="append",
            type=text_argument,
            help="for rows that name none. Give it once for each account",
        )
        for option, words in (
            ("--zone", "for rows that name none"),
            ("--sequence", "for rows that name none"),
            ("--sheet", "where several sheets of a workbook hold a plan"),
        ):
            parser.add_argument(option, default="", type=text_argument, help=words)
        parser.add_argument(
            "--as", dest="user", type=text_argument, help="the editor in whose name it is imported"
        )

    def run(self, **options: Any) -> None:
        file, dry_run = options["file"], options["dry_run"]
        try:
            with open(file, "rb") as opened:
                data = opened.read(MAX_BYTES + 1)
        except OSError as error:
            raise Refused(f"Cannot read {file}: {error.strerror}.") from None
        user = None
        if (name := options["user"]) is not None:
            user = User.objects.filter(username=name).first()
            if not user:
                raise Refused(f"No user is called {name!r}.")
        given = Options(
            accounts=options["account"] or (),
            file_name=file.name,
            folder=file.parent,
            track=self.track,
            **{key: options[key] for key in ("zone", "sequence", "date_order", "layout", "sheet")},
        )
        try:
            report = plan_import(data, user, given, dry_run=dry_run)
        except PlanRefused as refusal:
            *problems, outcome = refusal.problems
            raise Refused(*problems, *map(_ANSWERS.__getitem__, refusal.lacks), outcome) from None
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
        for label, value in row.extras_shown:
            yield f"  {label}: {value}"
        for facts, alt in report.plan.media_of(row.url):
            yield f"  Media: {facts['name']} ({alt or 'no alt text'})"
        yield from quoted(row.text, "  ")


def _summary(report: Report) -> Iterator[str]:
    yield from report.revisions
    for name, counts in report.counts.items():
        yield f"{name}: {_tally(counts)}"


def _tally(counts: Counter[Outcome]) -> str:
    return ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in Outcome if counts[outcome])
