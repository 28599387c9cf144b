"""What `add_token` and `revoke_token` share."""

from argparse import ArgumentParser
from typing import Any

from django.contrib.auth.models import User

from campaigns.management.terminal import TerminalCommand, text_argument
from channels.errors import Refused


class TokenCommand(TerminalCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", type=text_argument, help="what the token is for")
        parser.add_argument(
            "--as", dest="user", required=True, type=text_argument, help="the user that it acts as"
        )

    def user(self, options: dict[str, Any]) -> User:
        if not (user := User.objects.filter(username=options["user"]).first()):
            raise Refused(f"No user is called {options['user']!r}.")
        return user
