from argparse import ArgumentParser
from typing import Any

from campaigns.export import FORMATS, ledger_records, placements_select
from campaigns.management.terminal import TerminalCommand, text_argument


class Command(TerminalCommand):
    help = "Print one record for each placement, oldest first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--format", choices=list(FORMATS), default="jsonl")
        for name, by in (("release", "URL"), ("account", "LABEL"), ("sequence", "NAME")):
            parser.add_argument(
                f"--{name}", metavar=by, type=text_argument, help=f"only this {name}'s placements"
            )

    def run(self, **options: Any) -> None:
        placements = placements_select(
            release=options["release"], account=options["account"], sequence=options["sequence"]
        )
        lines = FORMATS[options["format"]](ledger_records(placements))
        if self.stdout.isatty():
            self.show(line.rstrip("\r\n") for line in lines)
        else:
            self.write(lines)
