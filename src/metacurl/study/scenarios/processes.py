"""How simulated worlds change. Changes are random, so that no formula predicts them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from metacurl.model import Dynamics
from metacurl.model.validation import Floats, Ints
from metacurl.study.problem import Scenario


@dataclass(frozen=True)
class Variant:
    """The random choices behind one scenario of a family."""

    name: str
    episodes: int
    samples: int
    random: np.random.Generator

    def regimes(self) -> Ints:
        """Each episode's regime, counted from 0: three to five changes, at uneven times."""
        lengths = self.random.uniform(0.5, 1.5, self.random.integers(4, 7))
        ends = lengths.cumsum()[:-1] / lengths.sum() * self.episodes
        return np.searchsorted(ends, np.arange(self.episodes), side="right")

    def drift(self, memory: float, *shape: int) -> Floats:
        """[T, *shape] smooth Gaussian paths of variance 1, which forget in `memory` episodes."""
        keep, settling = np.exp(-2 / memory), int(5 * memory)
        paths = self.random.standard_normal((settling + self.episodes, *shape))
        for index in 2 * list(range(1, len(paths))):  # smoothed twice, so that paths have a slope
            paths[index] += keep * paths[index - 1]
        return paths[settling:] * np.sqrt((1 - keep**2) ** 3 / (1 + keep**2))

    def errors(self, size: float, *shape: int) -> Floats:
        """[T, *shape] independent errors of a forecast."""
        return self.random.normal(0, size, (self.episodes, *shape))

    def scenario(self, dynamics: Dynamics, laws: Any, objectives: Any, **extras: Any) -> Scenario:
        extras |= {"samples": self.samples, "seed": self.random, "name": self.name}
        return Scenario(dynamics, laws, objectives, **extras)


def daily_waves(horizon: int, harmonics: int) -> Floats:
    """[2 * harmonics, N] waves, such that unit normal coefficients give a profile of variance 1."""
    order = np.arange(1, harmonics + 1)[:, None]
    angle = 2 * np.pi * order * np.arange(horizon) / horizon
    return np.vstack((np.cos(angle) / order, np.sin(angle) / order)) / np.linalg.norm(1 / order)
