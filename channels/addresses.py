import os

from django.conf import settings


def site_url(path: str = "") -> str:
    """Where people and networks reach this installation."""
    port = os.environ.get("ONCEWARD_PORT") or "8000"
    return (settings.ONCEWARD_PUBLIC_URL or f"http://127.0.0.1:{port}") + path
