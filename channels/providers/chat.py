"""What the chat networks share."""

from pathlib import PurePath
from urllib.parse import urljoin

from channels.content import StoredFile
from channels.providers.base import Provider, segment


def file_name(name: str, file: StoredFile) -> str:
    return name.replace(" ", "-") + PurePath(file.path).suffix


def rehearsal_link(provider: Provider, post_id: str) -> str:
    """A sandbox post's page. The real network's link would lead to a stranger's, or nowhere."""
    if not provider.is_sandbox:
        return ""
    return urljoin(provider.login.server, f"/@{provider.login.facts['name']}/{segment(post_id)}")
