"""What `pause` and `resume` share: who acts, and on what."""

from argparse import ArgumentParser
from typing import Any

from django.contrib.auth.models import User

from campaigns.management.terminal import TerminalCommand, text_argument
from campaigns.models import Sequence
from campaigns.suggestions import suggestion
from channels.errors import Refused
from channels.models import Account


class PauseCommand(TerminalCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        scope = parser.add_mutually_exclusive_group()
        scope.add_argument("--account", metavar="LABEL", type=text_argument, help="not everything")
        scope.add_argument("--sequence", metavar="NAME", type=text_argument, help="not everything")
        parser.add_argument(
            "--as",
            dest="user",
            required=True,
            type=text_argument,
            help="the editor or approver in whose name it is done",
        )

    def user(self, options: dict[str, Any]) -> User:
        if not (user := User.objects.filter(username=options["user"]).first()):
            raise Refused(f"No user is called {options['user']!r}.")
        return user

    def scope(self, options: dict[str, Any]) -> dict[str, Any]:
        return {
            "account": _named(Account, "label", options["account"]),
            "sequence": _named(Sequence, "name", options["sequence"]),
        }


def _named(model: type[Account | Sequence], field: str, name: str | None) -> Any:
    if name is None:
        return None
    if row := model.objects.filter(**{field: name}).first():
        return row
    hint = suggestion(name, model.objects.order_by("-pk").values_list(field, flat=True)[:1000])
    raise Refused(f"No {model._meta.verbose_name} is called {name!r}.{hint} Nothing was changed.")
