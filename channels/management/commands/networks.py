from typing import Any

from channels.commands import OncewardCommand
from channels.providers.table import networks_table


class Command(OncewardCommand):
    help = "Print what each network takes, and how it recovers, as a Markdown table."
    requires_database = False

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(networks_table(), ending="")
