"""Timing, and tables of the results."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence


def seconds(call: Callable[[], object], budget: float = 0.5) -> float:
    """The best of as many runs as fit the budget, and of at least two."""
    times: list[float] = []
    while len(times) < 2 or sum(times) < budget:
        begun = time.perf_counter()
        call()
        times.append(time.perf_counter() - begun)
    return min(times)


# A process starts with its parent's peak memory, so a small one in between does the measuring.
_WATCH = """
import resource, subprocess, sys, time
begun = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - begun, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def process(*arguments: object, **environment: str) -> tuple[float, float]:
    """The seconds and peak GiB of one Python process."""
    command = [sys.executable, "-c", _WATCH, sys.executable, *map(str, arguments)]
    taken, peak = subprocess.check_output(command, env=os.environ | environment).split()
    return float(taken), int(peak) / 2 ** (30 if sys.platform == "darwin" else 20)


def shown(time: float) -> str:
    for unit, size in ("s", 1), ("ms", 1e-3):
        if time >= size:
            return f"{time / size:.3g} {unit}"
    return f"{time / 1e-6:.3g} µs"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def against(peer: str, rows: Iterable[tuple[str, float, float]]) -> str:
    """From (case, our seconds, the peer's): each ratio, and their geometric mean."""
    cells, ratios = [], []
    for case, ours, theirs in rows:
        ratios.append(theirs / ours)
        cells.append([case, shown(ours), shown(theirs), f"{ratios[-1]:,.1f}×"])
        print(*cells[-1], file=sys.stderr, flush=True)
    cells.append(["**Geometric mean**", "", "", f"**{statistics.geometric_mean(ratios):,.1f}×**"])
    return table(["Case", "metacurl", peer, "Ratio"], cells)
