"""The operations, in the order in which the API's page lists them."""

from importlib import import_module

for _name in ["accounts", "media", "releases", "renderings", "sequences", "placements", "review", "pauses", "ledger"]:
    import_module(f"{__name__}.{_name}")
