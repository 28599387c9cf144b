"""The one source of zone rules: the `tzdata` package.

`zoneinfo` would prefer the system's files, which differ between machines and name no version.
"""

import zoneinfo

import tzdata  # type: ignore[import-untyped]

zoneinfo.reset_tzpath([])
zoneinfo.ZoneInfo.clear_cache()


def zone_rules_version() -> str:
    """Such as 2026f. A later one sorts later."""
    return str(tzdata.IANA_VERSION)
