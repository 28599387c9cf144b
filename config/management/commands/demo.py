import secrets
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command

from channels.commands import OncewardCommand
from channels.errors import Refused
from channels.models import Account
from config import demo, home, services


class Command(OncewardCommand):
    help = "Load a made-up publication into an empty installation, and serve it with the sandbox."
    requires_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000)

    def handle(self, *args: Any, port: int, **options: Any) -> None:
        if not (sandbox_port := settings.ONCEWARD_SANDBOX_PORT):
            raise Refused(
                "The demo needs the sandbox. Run `make demo`, or set ONCEWARD_SANDBOX_PORT."
            )
        services.listen("127.0.0.1", port).close()
        call_command("migrate", verbosity=0)
        loaded = demo.is_loaded()
        if not loaded and (User.objects.exists() or Account.objects.exists()):
            raise Refused("This installation is in use. Give the demo its own ONCEWARD_HOME.")
        password = home.secret(
            settings.ONCEWARD_HOME / "demo-password", lambda: secrets.token_hex(6)
        )
        if not loaded:
            with services.sandbox_open() as sandbox:
                demo.demo_load(sandbox, password)
        elif not Account.objects.filter(server=f"http://127.0.0.1:{sandbox_port}").exists():
            raise Refused(
                "This demo's accounts are on another sandbox port. Use that one, or remove "
                f"{settings.ONCEWARD_HOME} to start again."
            )

        self.stdout.write(f"\nOnceward   http://127.0.0.1:{port}/")
        self.stdout.write(f"Timeline   http://127.0.0.1:{sandbox_port}/")
        for name, role in demo.LOGINS.items():
            self.stdout.write(f"Username   {name:<9}({role})")
        self.stdout.write(f"Password   {password}\n\n")
        self.stdout.flush()
        settings.ONCEWARD_CHECK_PAGES = False  # its essays have no pages
        call_command("serve", port=port)
