"""The experts of Algorithm 1: a black box for each start time and each rate."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from metacurl.errors import InputError
from metacurl.model import Dynamics
from metacurl.model import validation as check
from metacurl.online.greedy import MirrorLearner
from metacurl.online.intervals import as_intervals, is_alive, require_memory
from metacurl.online.parts import BaseLearner, Feedback, Request, require_methods
from metacurl.online.state import Arrays, enumerated, listed
from metacurl.online.threads import for_each

_ARRAYS_PER_EXPERT = 6  # its policy, proposal and occupancy, and copies that undo a refused call


class Restarts:
    """Starts one base learner for each rate in every episode. Older ones go on while they live.

    The default `rates` are 2 ** -j, for j from 0 to ceil(log2(episodes) / 2).
    """

    def __init__(
        self,
        dynamics: Dynamics,
        episodes: int,
        intervals: str = "all",
        rates: Sequence[float] | None = None,
        mixing: float | None = None,
        base_learner: Callable[[Dynamics, float], BaseLearner] | None = None,
    ) -> None:
        self.dynamics, self.episodes = dynamics, check.as_size(episodes, "episodes")
        self.intervals, self.rates = as_intervals(intervals), _as_rates(rates, self.episodes)
        if base_learner is not None and (mixing is not None or not callable(base_learner)):
            raise InputError(
                "base_learner must be a class or a function of (dynamics, learning_rate), "
                "and cannot be combined with mixing"
            )
        numbers = _ARRAYS_PER_EXPERT * math.prod(dynamics.shape) * len(self.rates)
        require_memory(numbers, self.episodes, intervals)
        self.base_learner = base_learner
        self._make = base_learner or partial(MirrorLearner, mixing=mixing)
        self.settings = {
            "episodes": self.episodes,
            "intervals": intervals,
            "rates": self.rates,
            "mixing": None if mixing is None else float(mixing),
        }
        self._learners: dict[tuple[int, float], BaseLearner] = self._born_at([1])
        require_methods(self._learners[1, self.rates[0]], "base learner", "policy learn")

    def _born_at(self, starts: Sequence[int]) -> dict[tuple[int, float], BaseLearner]:
        return {(s, rate): self._make(self.dynamics, rate) for s in starts for rate in self.rates}

    @property
    def _episode(self) -> int:
        """The coming episode, counted from 1: the start of the newest experts."""
        return next(reversed(self._learners))[0]

    def propose(self, request: Request) -> dict[str, ArrayLike]:
        if self._episode > self.episodes:
            raise InputError(
                f"episode {self._episode} is past episodes={self.episodes}, which sets this "
                "learner's rates; the default MetaCURL(dynamics) has no last episode"
            )
        return {_name(*key): learner.policy for key, learner in self._learners.items()}

    def learn(self, feedback: Feedback) -> Sequence[str]:
        coming, everyone = self._episode + 1, self._learners
        alive = {k: v for k, v in everyone.items() if is_alive(k[0], coming, self.intervals)}
        episode = feedback.objective, feedback.counts, feedback.initial
        for_each(lambda learner: learner.learn(*episode), alive.values(), self.dynamics)
        self._learners = alive | self._born_at([coming])
        return [_name(*key) for key in everyone if key not in alive]

    def export(self) -> Arrays:
        starts = np.unique([start for start, _ in self._learners])
        return enumerated(each.export() for each in self._learners.values()) | {"starts": starts}

    def restore(self, arrays: Arrays) -> None:
        learners = self._born_at(arrays["starts"].tolist())
        for learner, own in zip(learners.values(), listed(arrays, len(learners)), strict=True):
            learner.restore(own)
        self._learners = learners

    def __repr__(self) -> str:
        return (
            f"Restarts(alive={len(self._learners)}, episodes={self.episodes}, "
            f"intervals={self.intervals!r})"
        )


def _name(start: int, rate: float) -> str:
    return f"start {start}, rate {rate}"


def _as_rates(rates: Sequence[float] | None, episodes: int) -> list[float]:
    if rates is None:
        return [2.0**-j for j in range(math.ceil(math.log2(episodes) / 2) + 1)]
    given = check.as_finite(rates, "rates")
    if given.ndim != 1 or not given.size or np.unique(given).size != given.size:
        raise InputError(f"rates must be a list of different numbers, not {rates}")
    check.refuse_where(given <= 0, given, "rates", "is {}, but must be above 0")
    return given.tolist()
