from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from tqdm import tqdm

from campaigns.management.terminal import TerminalCommand
from publishing.archive.restoring import archive_restore


class Command(TerminalCommand):
    help = "Restore an archive into an empty installation. It is then paused until `take_over`."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def run(self, **options: Any) -> None:
        with tqdm(unit=" records", delay=1, leave=False, disable=None) as bar:
            archive = archive_restore(options["file"], bar.update)
        placements, media = archive.counts.get("placements", 0), len(archive.media)
        self.show(
            [
                f"Imported the archive of {archive.exported_at:%Y-%m-%d %H:%M %Z}. "
                f"Placements: {placements:,}. Media files: {media:,}."
            ]
        )
        for line in (
            "Publishing is paused, as the old installation may still send the same posts. Next:",
            "1. Stop the old installation for good: every `serve`, and `publish_due` in cron.",
            "2. Reconnect the accounts, with `onceward add_accounts` or in the admin.",
            "3. Run `onceward take_over`.",
            "Passwords are not in an archive. Set one with `onceward changepassword USER`.",
        ):
            self.say(line)
