"""Every module here that holds a provider is a network: there is no list to add it to."""

import importlib
import pkgutil

from django.conf import settings

from channels.providers.base import Provider


def providers_in(package: str) -> dict[str, type[Provider]]:
    """A class that names no network of its own is only a base for others."""
    found: dict[str, type[Provider]] = {}
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__, f"{package}."):
        for kind in vars(importlib.import_module(module.name)).values():
            is_provider = isinstance(kind, type) and issubclass(kind, Provider)
            if not is_provider or "network" not in vars(kind):
                continue
            if found.setdefault(kind.network, kind) is not kind:
                raise TypeError(f"Two providers are named {kind.network}.")
    return found


PROVIDERS = providers_in(__name__)


def provider_for(network: str) -> type[Provider] | None:
    if network == "sandbox" and not settings.ONCEWARD_SANDBOX_PORT:
        return None
    return PROVIDERS.get(network)


def providers() -> list[type[Provider]]:
    return [kind for network, kind in PROVIDERS.items() if provider_for(network)]
