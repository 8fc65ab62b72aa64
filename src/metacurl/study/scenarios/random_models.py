"""Models with random links, and with unrelated noise laws at each step."""

import numpy as np
from scipy.special import softmax

from metacurl.model import Dynamics
from metacurl.model.validation import Floats
from metacurl.objectives import Linear, Tracking
from metacurl.study.problem import Scenario
from metacurl.study.scenarios.processes import Variant

_FEATURES = 3
_LAGS = 8


def drifting(variant: Variant) -> Scenario:
    """A random model whose noise drifts over about 80 episodes, and its target over 30."""
    dynamics = _dynamics(variant)
    laws = softmax(variant.drift(80, dynamics.horizon, dynamics.outcomes), axis=2)
    features = variant.random.standard_normal((_FEATURES, dynamics.states, dynamics.actions))
    targets = 0.6 * variant.drift(30, dynamics.horizon, _FEATURES)
    guesses = targets + variant.errors(0.1, dynamics.horizon, _FEATURES)
    objectives, forecasts = ([Tracking(features, t) for t in each] for each in (targets, guesses))
    return variant.scenario(dynamics, laws, objectives, forecasts=forecasts)


def fresh_costs(variant: Variant) -> Scenario:
    """A random model whose linear costs are drawn afresh each episode, around a fixed mean."""
    dynamics = _dynamics(variant)
    pairs = dynamics.states, dynamics.actions
    costs = variant.random.random(pairs) + variant.errors(0.3, *pairs)
    return _linear(variant, dynamics, costs, costs + variant.errors(0.1, *pairs))


def hostile(variant: Variant) -> Scenario:
    """Costs swing against whatever pattern held lately, and the forecast has the swing reversed."""
    dynamics = _dynamics(variant)
    mean, swing = variant.random.standard_normal((2, dynamics.states, dynamics.actions))
    swings = 0.5 * _contrary_signs(variant)[:, None, None] * swing
    return _linear(variant, dynamics, 0.15 * mean + swings, 0.15 * mean - swings)


def _contrary_signs(variant: Variant) -> Floats:
    """Each sign opposes a vote of the last few, weighted by how well each lag has predicted."""
    signs, record = list(variant.random.choice([-1.0, 1.0], _LAGS)), np.zeros(_LAGS)
    for _ in range(variant.episodes):
        recent = np.array(signs[-_LAGS:])
        signs.append(-1.0 if softmax(record) @ recent > 0 else 1.0)
        record = 0.9 * record + 0.5 * signs[-1] * recent
    return np.array(signs[_LAGS:])


def _dynamics(variant: Variant) -> Dynamics:
    random = variant.random
    states, horizon, actions, outcomes = random.integers([20, 12, 3, 4], [41, 17, 5, 7]).tolist()
    successors = random.integers(states, size=(states, actions, outcomes))
    return Dynamics(successors, horizon, np.full(states, 1 / states))


def _linear(variant: Variant, dynamics: Dynamics, costs: Floats, guesses: Floats) -> Scenario:
    law = variant.random.dirichlet(np.ones(dynamics.outcomes), dynamics.horizon)
    objectives, forecasts = list(map(Linear, costs)), list(map(Linear, guesses))
    return variant.scenario(dynamics, [law] * variant.episodes, objectives, forecasts=forecasts)
