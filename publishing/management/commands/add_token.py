from argparse import ArgumentParser
from typing import Any

from publishing.api.tokens import token_add
from publishing.management.tokens import TokenCommand
from publishing.models.api import Scope


class Command(TokenCommand):
    help = "Makes a token for the API, and prints it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--scope", action="append", choices=Scope.values, help="repeat it; read if left out"
        )
        parser.add_argument("--days", type=int, help="until it expires; never if left out")

    def run(self, **options: Any) -> None:
        scopes = options["scope"] or [Scope.READ]
        self.show([token_add(self.user(options), options["name"], scopes, options["days"])])
        self.say("Keep this token: it is not shown again.")
