"""Hot-water tanks whose mean power must follow a target, while people draw water."""

from typing import Any

import numpy as np

from metacurl.model import Dynamics
from metacurl.model.validation import Floats
from metacurl.objectives import Tracking
from metacurl.study.problem import Scenario
from metacurl.study.scenarios.processes import Variant, daily_waves

_HOURS = 24
_HEATING = 3  # levels gained in an hour
_DRAWS = np.array([0, 2, 4, 7])  # levels lost, for each outcome
_WAVES = daily_waves(_HOURS, 3)
_SWING, _FORECAST_ERROR = 0.15, 0.025  # of the share of tanks that heat, which is about 1/3


def slow_target(variant: Variant) -> Scenario:
    """Tanks track a target that drifts over about 60 episodes, while habits shift."""
    return _tanks(variant, _habits(variant, 7), variant.drift(60, len(_WAVES)))


def fast_target(variant: Variant) -> Scenario:
    """Tanks track a target that drifts over about 6 episodes, while habits shift."""
    return _tanks(variant, _habits(variant, 7), variant.drift(6, len(_WAVES)))


def weekly(variant: Variant) -> Scenario:
    """Tanks with other habits and targets on weekends and holidays, which the context names."""
    holiday = variant.random.random(variant.episodes) < 0.05
    rest = (np.arange(variant.episodes) % 7 >= 5) | holiday
    laws = np.where(rest[:, None, None], _habits(variant, 11), _habits(variant, 7))
    shape = variant.drift(60, len(_WAVES))
    shape[rest] += 0.7 * variant.random.standard_normal(len(_WAVES))
    return _tanks(variant, laws, shape, contexts=np.where(rest, "weekend", "weekday"))


def _habits(variant: Variant, morning: float) -> Floats:
    """Laws [T, N, E] with two daily peaks, whose hours jump a few times and whose sizes drift."""
    regimes = variant.regimes()
    hours = variant.random.normal([morning, 19], 1.5, (regimes.max() + 1, 2))[regimes]
    sizes = 0.55 * np.exp(0.25 * variant.drift(80, 2))
    bumps = np.exp(-0.5 * ((np.arange(_HOURS) - hours[..., None]) / 1.8) ** 2)
    chance = np.minimum(0.06 + (sizes[..., None] * bumps).sum(axis=1), 0.95)[..., None]
    return np.concatenate((1 - chance, chance * variant.random.dirichlet([8, 6, 4])), axis=2)


def _tanks(variant: Variant, laws: Floats, shape: Floats, **extras: Any) -> Scenario:
    levels = int(variant.random.integers(20, 29))
    level = np.arange(levels)
    successors = level[:, None, None] + _HEATING * np.arange(2)[:, None] - _DRAWS
    # A thermostat overrides the policy: a cold tank heats, and a full one does not.
    allowed = np.column_stack((level >= levels // 3, level < levels - _HEATING))
    free = allowed.all(axis=1)
    dynamics = Dynamics(successors.clip(0, levels - 1), _HOURS, free / free.sum(), allowed)
    heating = np.tile([0.0, 1.0], (levels, 1))
    targets = (laws @ _DRAWS).mean() / _HEATING + _SWING * shape @ _WAVES
    guesses = targets + variant.errors(_FORECAST_ERROR, len(_WAVES)) @ _WAVES
    objectives, forecasts = (
        [Tracking(heating, target) for target in each.clip(0, 1)] for each in (targets, guesses)
    )
    return variant.scenario(dynamics, laws, objectives, forecasts=forecasts, **extras)
