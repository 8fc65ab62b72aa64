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


def process(*arguments: object, **environment: str) -> tuple[float, float]:
    """The seconds and peak GiB of one Python process."""
    begun, command = time.perf_counter(), [sys.executable, *map(str, arguments)]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | environment)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - begun, usage.ru_maxrss / (
        2**30 if sys.platform == "darwin" else 2**20
    )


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
