"""Tracking a noise that is mostly nothing, and otherwise one of hundreds of outcomes."""

import numpy as np

from metacurl.model.validation import Floats
from metacurl.online import ArrayState, NoiseTracker

_FADE = 0.5 ** (1 / 45)  # a half-life of 45 days
_OTHER_KINDS = 0.1  # what a day of another kind is worth


class Arrivals(ArrayState):
    """Outcome 0 is that no car comes.

    How often one comes changes quickly, and the default tracker follows it. What it asks for
    when it does has too many outcomes for a short memory, and is pooled over weeks.
    """

    state = ("frequency", "kinds", "requests")

    def __init__(self, steps: int, outcomes: int) -> None:
        self.frequency = NoiseTracker(steps, 2)
        self.kinds: list[str] = []
        self.requests = np.zeros((0, steps, outcomes - 1))

    def law(self, context: str | None = None) -> Floats:
        weights = _OTHER_KINDS + np.array([kind == context for kind in self.kinds])
        counts = np.tensordot(weights, self.requests, 1)
        # At a time of day when no car has yet come, expect one like those at other times.
        counts += 1e-3 * counts.sum(axis=0) / (counts.sum() + 1e-300)
        none, some = self.frequency.law(context).T
        requests = counts * (some / (counts.sum(axis=1) + 1e-300))[:, None]
        return np.column_stack((none + some * (not counts.any()), requests))

    def update(self, counts: Floats, context: str | None = None) -> None:
        self.frequency.update(np.column_stack((counts[:, 0], counts[:, 1:].sum(axis=1))), context)
        if context not in self.kinds:
            self.kinds = [*self.kinds, str(context)]
            self.requests = np.pad(self.requests, ((0, 1), (0, 0), (0, 0)))
        self.requests = _FADE * self.requests
        self.requests[self.kinds.index(str(context))] += counts[:, 1:]
