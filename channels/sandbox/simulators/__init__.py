"""One module or package for each network. Its `api` is found here: there is no list to join."""

import importlib
import pkgutil

from channels.sandbox.dialect import Dialect


def dialects_in(package: str) -> dict[str, Dialect]:
    """A module with no `api` holds what several networks share."""
    found: dict[str, Dialect] = {}
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__, f"{package}."):
        api = getattr(importlib.import_module(module.name), "api", None)
        if api and found.setdefault(api.name, api) is not api:
            raise TypeError(f"Two simulators are named {api.name}.")
    return found


DIALECTS = dialects_in(__name__)
