from collections.abc import Iterable
from difflib import get_close_matches


def suggestion(typed: str, names: Iterable[str]) -> str:
    """A sentence to append that offers the nearest name, or "" if none is near."""
    by_folded = {name.casefold(): name for name in names}
    near = get_close_matches(typed[:200].casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[near[0]]}?" if near else ""
