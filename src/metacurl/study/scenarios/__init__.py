"""The built-in scenarios, all simulated."""

from collections.abc import Callable
from types import MappingProxyType

import numpy as np

from metacurl.errors import InputError
from metacurl.model import validation as check
from metacurl.study.problem import Scenario
from metacurl.study.scenarios import drones, job_queue, mazes, random_models, tanks
from metacurl.study.scenarios.processes import Variant
from metacurl.words import advice

_SUITE: dict[str, Callable[[Variant], Scenario]] = {
    "maze-still": mazes.still,
    "maze-wind": mazes.switching_wind,
    "maze-goals": mazes.moving_goals,
    "maze-alternating": mazes.alternating_goals,
    "tanks-slow": tanks.slow_target,
    "tanks-fast": tanks.fast_target,
    "queue": job_queue.job_queue,
    "random-drift": random_models.drifting,
    "random-fresh": random_models.fresh_costs,
}
# A family's place seeds its variants, so new ones go at the end.
SCENARIOS = MappingProxyType(
    _SUITE
    | {
        "tanks-weekly": tanks.weekly,
        "hostile": random_models.hostile,
        "four-rooms": mazes.four_rooms,
        "drones": drones.simulated,
    }
)
SUITE = tuple(_SUITE)
_SAMPLES = (1, 10, 2, 25, 5)


def scenario(name: str, episodes: int = 300, seed: int = 0, samples: int | None = None) -> Scenario:
    """A random variant of one of `SCENARIOS`.

    Unless `samples` is given, five seeds in a row have 1, 2, 5, 10 and 25 noise samples a step.
    """
    episodes, seed = check.as_size(episodes, "episodes"), int(check.as_indices(seed, "seed", 2**32))
    if name not in SCENARIOS:
        raise InputError(
            f"there is no scenario {name!r}{advice(name, SCENARIOS)}. "
            "A study also takes suite, or your own as module:name"
        )
    place = list(SCENARIOS).index(name)
    samples = _SAMPLES[(place + seed) % len(_SAMPLES)] if samples is None else samples
    return SCENARIOS[name](Variant(name, episodes, samples, np.random.default_rng([place, seed])))
