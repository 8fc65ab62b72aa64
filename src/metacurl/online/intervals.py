"""How long the experts of the published algorithm live, and whether they fit in memory."""

import math
import os

from metacurl.errors import InputError

_ASSUMED_MEMORY = 16 * 2**30  # where the system does not say


def as_intervals(intervals: str) -> str:
    if intervals not in ("all", "geometric"):
        raise InputError(f"intervals must be 'all' or 'geometric', not {intervals!r}")
    return intervals


def is_alive(start: int, episode: int, intervals: str) -> bool:
    """Whether an expert born at `start` is alive at `episode`, both counted from 1.

    With geometric intervals, one born at r * 2 ** k, r odd, lives through start + 2 ** (k + 2).
    """
    return intervals == "all" or episode <= start + 4 * (start & -start)


def machine_memory() -> int:
    try:
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    except (AttributeError, OSError, ValueError):
        return _ASSUMED_MEMORY


def require_memory(numbers_per_start: int, episodes: int, intervals: str) -> None:
    """Refuse a run whose last episodes cannot fit in this machine's memory."""
    geometric = min(episodes, 3 * math.ceil(math.log2(episodes) + 1))
    needed = 8 * numbers_per_start * (episodes if intervals == "all" else geometric)
    if needed > machine_memory():
        remedy = "use fewer rates, or the default MetaCURL(dynamics)"
        if intervals == "all":
            smaller = 8 * numbers_per_start * geometric / 2**30
            remedy = f'use intervals="geometric", which needs {smaller:,.1f} GiB'
        raise InputError(
            f"{episodes:,} episodes need about {needed / 2**30:,.0f} GiB, and this machine has "
            f"{machine_memory() / 2**30:,.0f} GiB; {remedy}"
        )
