import os
from importlib.util import find_spec
from typing import Any

from channels.commands import OncewardCommand
from channels.errors import Refused


class Command(OncewardCommand):
    help = (
        "An MCP server on stdin and stdout, with which an assistant reads the calendar, drafts "
        "and submits. It acts with the token in ONCEWARD_TOKEN, and can never arm."
    )

    def handle(self, *args: Any, **options: Any) -> None:
        if not find_spec("mcp") or not find_spec("mcp.server.mcpserver"):
            raise Refused("This needs the MCP extra. Install it with: pip install 'mcp>=2'")
        if not (secret := os.environ.get("ONCEWARD_TOKEN", "").strip()):
            raise Refused("Set ONCEWARD_TOKEN to a token. `onceward add_token` makes one.")
        from publishing.api.assistant import server_build

        server_build(secret).run("stdio")
