from django.conf import settings

from channels.providers.base import Provider
from channels.providers.bluesky import Bluesky
from channels.providers.mastodon import Mastodon
from channels.providers.sandbox import Sandbox

PROVIDERS: dict[str, type[Provider]] = {kind.network: kind for kind in (Mastodon, Bluesky, Sandbox)}


def provider_for(network: str) -> type[Provider] | None:
    if network == Sandbox.network and not settings.ONCEWARD_SANDBOX_PORT:
        return None
    return PROVIDERS.get(network)


def providers() -> list[type[Provider]]:
    return [kind for network, kind in PROVIDERS.items() if provider_for(network)]
