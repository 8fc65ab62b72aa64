"""Time and memory for each episode: like log t with geometric intervals, and flat by default."""

import time
from collections.abc import Sequence

import measure
import numpy as np

import metacurl as mc
from metacurl import study

DEFAULT_AT = (100, 300, 1000, 3000, 5000)
GEOMETRIC_AT = (16, 32, 64, 128, 256, 512, 1024, 2048)
ALL_AT = (16, 32, 64, 128)


def profile(learner: mc.MetaCURL, marks: Sequence[int]) -> np.ndarray:
    """For each mark: the median ms of the episodes just before it, the experts, and the KiB."""
    scenario, rows, times = study.scenario("tanks-slow", episodes=marks[-1]), [], []
    for number, episode in enumerate(scenario.episodes, 1):
        began = time.perf_counter()
        learner.plan(forecast=episode.forecast)
        weights = learner.observe(episode.objective, episode.counts).weights
        times.append(time.perf_counter() - began)
        if not np.isfinite(list(weights.values())).all():
            raise ArithmeticError(f"a weight of episode {number} is not finite")
        if number in marks:
            size = sum(array.nbytes for array in learner.export().values())
            rows.append((1e3 * np.median(times[-(number // 4) :]), len(weights), size / 1024))
    return np.array(rows)


def table(title: str, marks: Sequence[int], rows: np.ndarray) -> str:
    cells = (
        (f"{mark:,}", f"{ms:.1f}", f"{experts:.0f}", f"{size:,.0f}")
        for mark, (ms, experts, size) in zip(marks, rows, strict=True)
    )
    return measure.table([f"{title}, episode", "ms", "Experts", "State, KiB"], cells)


def run() -> str:
    dynamics = study.scenario("tanks-slow", episodes=1).dynamics
    profile(mc.MetaCURL(dynamics), [4])  # so that nothing compiles while the clock runs
    geometric, every = (
        profile(mc.MetaCURL.published(dynamics, marks[-1], intervals=name, rates=[1, 1 / 8]), marks)
        for name, marks in (("geometric", GEOMETRIC_AT), ("all", ALL_AT))
    )
    doublings, times = np.log2(GEOMETRIC_AT), geometric[:, 0]
    slope, fit = np.polyfit(doublings, times, 1)[0], np.corrcoef(doublings, times)[0, 1] ** 2
    return "\n\n".join(
        [
            table("Default", DEFAULT_AT, profile(mc.MetaCURL(dynamics), DEFAULT_AT)),
            table("Published, geometric intervals, 2 rates", GEOMETRIC_AT, geometric),
            f"Each doubling of t adds {slope:.2f} ms (a line in log t, with R² = {fit:.3f}).",
            table("Published, all intervals, 2 rates", ALL_AT, every),
        ]
    )


if __name__ == "__main__":
    print(run())
