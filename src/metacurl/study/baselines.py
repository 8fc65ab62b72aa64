"""Simple learners that estimate the noise from a window of past episodes."""

from abc import ABC, abstractmethod
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from metacurl.model import MDP, Dynamics
from metacurl.model import validation as check
from metacurl.model.validation import Floats
from metacurl.objectives import Objective, as_objective
from metacurl.study.comparators import best_found

_TOLERANCE = 1e-3


class WindowedLearner(ABC):
    """Pools the counts of the last `window` episodes, or of all if it is None."""

    def __init__(self, dynamics: Dynamics, window: int | None) -> None:
        self.dynamics = dynamics
        self.window = None if window is None else check.as_size(window, "window")
        self._counts: deque[Floats] = deque(maxlen=self.window or 1)
        self._counts.append(np.zeros((dynamics.horizon, dynamics.outcomes)))
        self.estimate = self._pooled()
        self.policy = dynamics.uniform_policy()

    def _pooled(self) -> MDP:
        return self.dynamics.with_noise(self.dynamics.law_from_counts(np.sum(self._counts, axis=0)))

    def _count(self, counts: ArrayLike) -> None:
        seen = self.dynamics.checked_counts(counts)
        self._counts.append(seen if self.window else seen + self._counts[0])
        self.estimate = self._pooled()

    @abstractmethod
    def plan(self, forecast: Any = None, context: str | None = None) -> Floats: ...

    @abstractmethod
    def observe(self, objective: Any, counts: ArrayLike) -> None: ...


class Replanner(WindowedLearner):
    """Solves the forecast if it gets one, and else the last objective, on its window's estimate."""

    def __init__(self, dynamics: Dynamics, window: int | None = None) -> None:
        super().__init__(dynamics, window)
        self._last: Objective | None = None

    def plan(self, forecast: Any = None, context: str | None = None) -> Floats:
        objective = self._last if forecast is None else as_objective(forecast, "forecast")
        if objective is not None:
            self.policy = best_found(self.estimate, objective, _TOLERANCE, self.policy).policy
        return self.policy.copy()

    def observe(self, objective: Any, counts: ArrayLike) -> None:
        revealed = as_objective(objective)
        self._count(counts)
        self._last = revealed

    def __repr__(self) -> str:
        return f"Replanner(window={self.window})"


class WindowedMDCURL(WindowedLearner):
    """Greedy MD-CURL on a window's estimate. With no window it is `GreedyMDCURL`."""

    def __init__(self, dynamics: Dynamics, learning_rate: float, window: int | None = None) -> None:
        super().__init__(dynamics, window)
        self.learning_rate = check.as_positive(learning_rate, "learning_rate")
        self._episodes = 0

    def plan(self, forecast: Any = None, context: str | None = None) -> Floats:
        return self.policy.copy()

    def observe(self, objective: Any, counts: ArrayLike) -> None:
        gradient = as_objective(objective).gradient(self.estimate.occupancy(self.policy))
        self._count(counts)
        self._episodes += 1
        prior = self.policy + (self.dynamics.uniform_policy() - self.policy) / self._episodes
        self.policy = self.estimate.mirror_step(prior, self.learning_rate * gradient)

    def __repr__(self) -> str:
        return f"WindowedMDCURL(learning_rate={self.learning_rate:g}, window={self.window})"
