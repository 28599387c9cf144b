from difflib import get_close_matches
from functools import cache
from zoneinfo import available_timezones

from channels.errors import FieldRefused


@cache
def _zones() -> dict[str, str]:
    # "localtime" would mean something else on each machine.
    return {name.lower(): name for name in available_timezones() - {"localtime", "Factory"}}


def zone_names() -> list[str]:
    return sorted(_zones().values())


def zone_name(typed: str) -> str:
    """The IANA name for a zone as a person typed it."""
    wanted = typed.strip().replace(" ", "_").lower()
    if name := _zones().get(wanted):
        return name
    near = [zone for zone in _zones() if zone.endswith(f"/{wanted}")]
    near = near or get_close_matches(wanted[:64], _zones(), n=1, cutoff=0.8)
    hint = f"Did you mean {_zones()[near[0]]}?" if near else "Use a name such as Europe/Berlin."
    raise FieldRefused("zone", f"Unknown time zone {typed[:64]!r}. {hint}")
