"""Reaching goals on a windy map."""

import numpy as np

from metacurl.model.validation import Floats, Ints
from metacurl.objectives import Tracking
from metacurl.study.grid import Grid
from metacurl.study.problem import Scenario
from metacurl.study.scenarios.processes import Variant, daily_waves

_FORECAST_ERROR = 0.1  # of the mass wanted at each goal


def still(variant: Variant) -> Scenario:
    """A maze in which neither the wind nor the goals change."""
    return _maze(variant, winds=_never(variant), goals=_never(variant))


def switching_wind(variant: Variant) -> Scenario:
    """A maze whose wind turns a few times."""
    return _maze(variant, winds=variant.regimes(), goals=_never(variant))


def moving_goals(variant: Variant) -> Scenario:
    """A maze whose goals move a few times."""
    return _maze(variant, winds=_never(variant), goals=variant.regimes())


def alternating_goals(variant: Variant) -> Scenario:
    """A maze with two sets of goals, which alternate every episode."""
    return _maze(variant, winds=_never(variant), goals=np.arange(variant.episodes) % 2)


def four_rooms(variant: Variant) -> Scenario:
    """The 11 x 11 four rooms with three corner goals. A light breeze gives way to turning winds."""
    walls = np.zeros((11, 11), bool)
    walls[5, :] = walls[:, 5] = True
    walls[[2, 8, 5, 5], [5, 5, 2, 8]] = False
    regimes = variant.regimes()
    laws = [np.array([0.1, 0.1, 0.1, 0.1, 0.6]), *_winds(variant, regimes.max())]
    corners = np.array([[10, 110, 120]])
    return _reach(variant, Grid(walls), 40, np.array(laws)[regimes], corners, _never(variant))


def _never(variant: Variant) -> Ints:
    return np.zeros(variant.episodes, np.int64)


def _winds(variant: Variant, count: int) -> Floats:
    """[count, 5] laws, each with a prevailing direction other than that of the one before."""
    random = variant.random
    direction = (random.integers(4) + random.integers(1, 4, count).cumsum()) % 4
    shares = 0.7 * np.eye(4)[direction] + 0.3 * random.dirichlet(np.ones(4), count)
    strength = random.uniform(0.4, 0.7, (count, 1))
    return np.hstack((strength * shares, 1 - strength))


def _maze(variant: Variant, winds: Ints, goals: Ints) -> Scenario:
    random = variant.random
    grid, horizon = (
        Grid.random(int(random.integers(6, 8)), 0.2, random),
        int(random.integers(16, 21)),
    )
    # The wind rises and falls within an episode, so that steps are alike but not the same.
    swell = 1 + random.uniform(0, 0.3) * np.tanh(random.normal(size=2) @ daily_waves(horizon, 1))
    gusts = _winds(variant, winds.max() + 1)[:, None, :4] * swell[:, None]
    laws = np.concatenate((gusts, 1 - gusts.sum(axis=2, keepdims=True)), axis=2)
    far = grid.free[grid.free % grid.width + grid.free // grid.width >= 4]
    size = random.integers(2, 4)
    sets = np.array([random.choice(far, size, replace=False) for _ in range(goals.max() + 1)])
    return _reach(variant, grid, horizon, laws[winds], sets, goals)


def _reach(
    variant: Variant, grid: Grid, horizon: int, laws: Floats, sets: Ints, chosen: Ints
) -> Scenario:
    """Each episode costs the sum over steps and its goals of (1 - the mass there) ** 2."""
    features = [grid.indicators(goals) for goals in sets]
    objectives = [Tracking(each, 1.0) for each in features]
    guesses = 1 + variant.errors(_FORECAST_ERROR, 1, sets.shape[1])
    return variant.scenario(
        grid.dynamics(horizon),
        laws,
        [objectives[index] for index in chosen],
        forecasts=[Tracking(features[i], guess) for i, guess in zip(chosen, guesses, strict=True)],
        grid=grid,
    )
