"""The hypothetical learner of the paper's Section 3, which is told when to restart."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

import numpy as np

from metacurl.errors import InputError
from metacurl.model import validation as check
from metacurl.model.validation import Floats
from metacurl.study.baselines import WindowedMDCURL
from metacurl.study.problem import Scenario
from metacurl.study.runner import Learner, Run, run
from metacurl.study.tuning import RATES, least_loss
from metacurl.study.variation import kernel_changes


class Restarting:
    """A learner that `make()` replaces before each episode in `restarts`, counted from 0."""

    def __init__(self, make: Callable[[], Learner], restarts: Collection[int]) -> None:
        self._make, self._restarts = make, frozenset(restarts)
        self._learner, self._seen = make(), 0

    def plan(self, **hints: Any) -> Floats:
        return self._learner.plan(**hints)

    def observe(self, objective: Any, counts: Any) -> Any:
        outcome = self._learner.observe(objective, counts)
        self._seen += 1
        if self._seen in self._restarts:
            self._learner = self._make()
        return outcome


def restart_times(scenario: Scenario, pieces: int | None = None) -> list[int]:
    """The episodes, counted from 0, that begin a new piece of the scenario.

    They are the true changes of the kernel, if those make at most `pieces`. Otherwise each piece
    holds at most Δ^p / pieces of the variation (Eq. 9). By default `pieces` is
    (Δ^p) ** (2/3) * T ** (1/3), at which the two terms of the theorem's minimum meet.
    """
    changes = kernel_changes(scenario)
    variation = 1 + changes.sum()
    if pieces is None:
        pieces = int(np.ceil(variation ** (2 / 3) * len(scenario) ** (1 / 3)))
    few = np.count_nonzero(changes) < check.as_size(pieces, "pieces")
    budget, spent, restarts = 0.0 if few else variation / pieces, 0.0, []
    for episode, change in enumerate(changes, start=1):
        spent += change
        if spent > budget:
            restarts.append(episode)
            spent = 0.0
    return restarts


def restart_oracle(
    scenario: Scenario,
    *,
    pieces: int | None = None,
    rates: Sequence[float] = RATES,
    warm_up: int = 0,
) -> Run:
    """Greedy MD-CURL, restarted at `restart_times`, at the best of `rates` in hindsight."""
    if not len(rates):
        raise InputError("rates is empty, but must hold at least one learning rate")
    restarts = restart_times(scenario, pieces)

    def attempt(rate: float) -> Run:
        learner = Restarting(partial(WindowedMDCURL, scenario.dynamics, rate), restarts)
        name = f"Oracle(learning_rate={rate:g}, restarts={len(restarts)})"
        return run(learner, scenario, record=False, name=name)

    return least_loss(map(attempt, rates), warm_up)
