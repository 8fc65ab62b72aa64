"""Estimators of the noise law, from which the transitions follow."""

import numpy as np

from metacurl.model import MDP, Dynamics
from metacurl.model.validation import Floats
from metacurl.online.state import Arrays, ArrayState, enumerated, listed
from metacurl.online.tracker import NoiseTracker


class NoiseEstimator:
    """The default estimator: one `NoiseTracker` for each independent noise of the dynamics."""

    def __init__(self, dynamics: Dynamics) -> None:
        self.dynamics = dynamics
        self.trackers = [NoiseTracker(dynamics.horizon, s.stop - s.start) for s in dynamics.sources]

    def law(self, context: str | None = None) -> Floats:
        return np.hstack([tracker.law(context) for tracker in self.trackers])

    def estimate(self, context: str | None = None) -> MDP:
        dynamics = self.dynamics
        return MDP(dynamics, dynamics.links, dynamics.link_weights(self.law(context)))

    def update(self, counts: Floats, context: str | None = None) -> None:
        counts = self.dynamics.checked_counts(counts)
        for tracker, source in zip(self.trackers, self.dynamics.sources, strict=True):
            tracker.update(counts[:, source], context)

    def export(self) -> Arrays:
        return enumerated(tracker.export() for tracker in self.trackers)

    def restore(self, arrays: Arrays) -> None:
        for tracker, own in zip(self.trackers, listed(arrays, len(self.trackers)), strict=True):
            tracker.restore(own)

    def __repr__(self) -> str:
        return f"NoiseEstimator({', '.join(map(repr, self.trackers))})"


class PooledEstimator(ArrayState):
    """The counts of all episodes, normalised, and the uniform law at a step with none."""

    state = ("counts",)

    def __init__(self, dynamics: Dynamics) -> None:
        self.dynamics, self.counts = dynamics, np.zeros((dynamics.horizon, dynamics.outcomes))
        self._last: tuple[Floats, MDP] | None = None  # counts are replaced, never changed

    def law(self, context: str | None = None) -> Floats:
        return self.dynamics.law_from_counts(self.counts)

    def estimate(self, context: str | None = None) -> MDP:
        if self._last is None or self._last[0] is not self.counts:
            weights = self.dynamics.link_weights(self.law())
            self._last = self.counts, MDP(self.dynamics, self.dynamics.links, weights)
        return self._last[1]

    def update(self, counts: Floats, context: str | None = None) -> None:
        self.counts = self.counts + counts
