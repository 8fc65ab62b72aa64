"""A fleet of drones that leaves one base to cover a map with obstacles, under wind."""

from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from metacurl.errors import InputError
from metacurl.model import validation as check
from metacurl.objectives import Linear, NegativeEntropy
from metacurl.study.grid import MOVES, Grid
from metacurl.study.problem import Scenario
from metacurl.study.scenarios.processes import Variant, daily_waves

# Obstacles are two cells thick, so that no move with a gust behind it jumps one.
_MAP = (
    "..........",
    "..##...##.",
    "..##...##.",
    "..........",
    "....###...",
    "##..###...",
    "##........",
    "..........",
)
_BASE = 2
_STEPS = 24
_GUSTS = np.array(list(product((-1, 0, 1), repeat=2)))
_MOVE_COST = 0.1


def drone_scenario(
    wind: ArrayLike, *, samples: int = 10, seed: Any = 0, name: str = "drones"
) -> Scenario:
    """Drones under `wind` [T, N, 2]: its push east and north, in cells a step, from -1 to 1.

    A push of 0.3 moves a drone one cell that way with a chance of 0.3. The objective is the
    negative entropy of the fleet's positions, plus a small cost for each move. `samples` drones
    report the gust that they met at each step.
    """
    push = check.as_finite(wind, "wind")
    if push.ndim != 3 or push.shape[2] != 2 or not push.size:
        raise InputError(f"wind has shape {push.shape}, but must be [T, N, 2]")
    check.refuse_where(abs(push) > 1, push, "wind", "is {}, but must be from -1 to 1")
    laws = np.maximum(1 - abs(push[:, :, None] - _GUSTS), 0).prod(axis=3)
    grid = Grid.from_text(_MAP)
    coverage = NegativeEntropy("states") + Linear(_MOVE_COST * MOVES.any(axis=1))
    dynamics = grid.dynamics(push.shape[1], _BASE, _GUSTS)
    return Scenario(dynamics, laws, coverage, samples=samples, seed=seed, name=name, grid=grid)


def simulated(variant: Variant) -> Scenario:
    """Drones cover a map, in a wind that turns with a few fronts and wanders in between."""
    regimes, random = variant.regimes(), variant.random
    heading = random.uniform(1.5, 4.5, regimes.max() + 1).cumsum()[regimes]
    heading = heading + 0.3 * variant.drift(20)
    swell = 0.15 * random.standard_normal(2) @ daily_waves(_STEPS, 1)
    speed = np.minimum(0.55 * np.exp(0.2 * variant.drift(20)[:, None] + swell), 0.9)
    wind = speed[..., None] * np.column_stack((np.cos(heading), np.sin(heading)))[:, None]
    return drone_scenario(wind, samples=variant.samples, seed=random, name=variant.name)
