"""Queues of jobs that may wait for cheaper power."""

import numpy as np
from scipy.special import factorial

from metacurl.model import Dynamics
from metacurl.model.validation import Floats
from metacurl.objectives import Linear, Objective, Tracking
from metacurl.study.problem import Scenario
from metacurl.study.scenarios.processes import Variant, daily_waves

_HOURS = 24
_SERVERS, _ARRIVALS = np.arange(4), np.arange(6)
_WAVES = daily_waves(_HOURS, 3)
_SWING, _FORECAST_ERROR = 0.4, 0.07  # of a price that is about 1


def job_queue(variant: Variant) -> Scenario:
    """A queue whose load jumps a few times, and whose prices drift over about 20 episodes."""
    random = variant.random
    waiting = np.arange(random.integers(20, 27))[:, None]
    successors = np.maximum(waiting - _SERVERS, 0)[..., None] + _ARRIVALS
    dynamics = Dynamics(np.minimum(successors, waiting.max()), _HOURS, initial=2)

    regimes = variant.regimes()
    profile = np.exp(0.4 * np.tanh(random.standard_normal(len(_WAVES)) @ _WAVES))
    rates = random.uniform(0.6, 2.2, (regimes.max() + 1, 1, 1)) * profile[:, None]
    poisson = rates**_ARRIVALS / factorial(_ARRIVALS)
    laws = poisson / poisson.sum(axis=2, keepdims=True)

    # Delay costs more as the queue grows, and work left at the end costs more than doing it.
    delay = np.tile(0.02 * waiting + 0.004 * waiting**2, (_HOURS, 1, len(_SERVERS)))
    delay[-1] += 2.5 * np.maximum(waiting - _SERVERS, 0)
    power = np.broadcast_to(_SERVERS, delay.shape[1:])
    fixed = Linear(delay) + 0.2 * Tracking(power, 0.0)

    def bill(price: Floats) -> Objective:
        return fixed + Linear(price[:, None, None] * _SERVERS)

    prices = 1 + _SWING * variant.drift(20, len(_WAVES)) @ _WAVES
    guesses = prices + variant.errors(_FORECAST_ERROR, len(_WAVES)) @ _WAVES
    return variant.scenario(
        dynamics, laws[regimes], list(map(bill, prices)), forecasts=list(map(bill, guesses))
    )
