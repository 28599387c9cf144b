from argparse import ArgumentParser
from typing import Any

from channels.commands import OncewardCommand
from publishing.models import Topic
from publishing.notices.endpoints import endpoint_add


class Command(OncewardCommand):
    help = "Add a webhook endpoint, and print the secret that its webhooks are signed with."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("url", metavar="URL")
        parser.add_argument(
            "--events",
            nargs="+",
            default=Topic.values,
            metavar="EVENT",
            help=f"all unless given: {', '.join(Topic.values)}",
        )
        parser.add_argument("--name", default="", help="to tell endpoints apart in the admin")

    def handle(self, *args: Any, url: str, events: list[str], name: str, **options: Any) -> None:
        endpoint, secret = endpoint_add(url, " ".join(events).replace(",", " ").split(), name)
        self.say(f"Added {endpoint}, for {', '.join(endpoint.events)}.")
        self.say("Keep this secret. It is not shown again.")
        self.stdout.write(secret)
