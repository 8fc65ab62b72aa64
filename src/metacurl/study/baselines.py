"""Simple learners that estimate the noise from a window of past episodes."""

from collections import deque
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from metacurl.model import Dynamics
from metacurl.model import validation as check
from metacurl.model.validation import Floats
from metacurl.objectives import Objective, as_objective
from metacurl.online import MirrorLearner, PooledEstimator
from metacurl.study.comparators import best_found

_TOLERANCE = 1e-3


class _RecentCounts(PooledEstimator):
    def __init__(self, dynamics: Dynamics, window: int) -> None:
        super().__init__(dynamics)
        self._recent: deque[Floats] = deque(maxlen=check.as_size(window, "window"))

    def update(self, counts: Floats, context: str | None = None) -> None:
        self._recent.append(counts)
        self.counts = np.sum(self._recent, axis=0)


def _estimator(dynamics: Dynamics, window: int | None) -> PooledEstimator:
    return PooledEstimator(dynamics) if window is None else _RecentCounts(dynamics, window)


class Replanner:
    """Solves the forecast if it gets one, and else the last objective.

    Its estimate pools the counts of the last `window` episodes, or of all if that is None.
    """

    def __init__(self, dynamics: Dynamics, window: int | None = None) -> None:
        self.dynamics, self.window = dynamics, window
        self._estimator, self._policy = _estimator(dynamics, window), dynamics.uniform_policy()
        self._last: Objective | None = None

    def plan(self, forecast: Any = None, context: str | None = None) -> Floats:
        objective = self._last if forecast is None else as_objective(forecast, "forecast")
        if objective is not None:
            estimate = self._estimator.estimate()
            self._policy = best_found(estimate, objective, _TOLERANCE, self._policy).policy
        return self._policy.copy()

    def observe(self, objective: Any, counts: ArrayLike) -> None:
        revealed = as_objective(objective)
        self._estimator.update(self.dynamics.checked_counts(counts))
        self._last = revealed

    def __repr__(self) -> str:
        return f"Replanner(window={self.window})"


class WindowedMDCURL:
    """Greedy MD-CURL on the counts of the last `window` episodes. With None it is Algorithm 4."""

    def __init__(self, dynamics: Dynamics, learning_rate: float, window: int | None = None) -> None:
        self.dynamics, self.window = dynamics, window
        self._learner = MirrorLearner(dynamics, learning_rate)
        self._learner.estimator = _estimator(dynamics, window)

    def plan(self, forecast: Any = None, context: str | None = None) -> Floats:
        return self._learner.policy.copy()

    def observe(self, objective: Any, counts: ArrayLike) -> None:
        seen = self.dynamics.checked_counts(counts)
        self._learner.learn(as_objective(objective), seen, self.dynamics.initial)

    def __repr__(self) -> str:
        rate = self._learner.learning_rate
        return f"WindowedMDCURL(learning_rate={rate:g}, window={self.window})"
