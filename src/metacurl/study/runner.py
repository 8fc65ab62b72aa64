"""The protocol of an episode: plan, then reveal."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from metacurl.errors import InputError
from metacurl.model import validation as check
from metacurl.model.validation import Floats
from metacurl.study.problem import Scenario


class Learner(Protocol):
    """`plan` gets `forecast=` and `context=` only in runs that ask for them."""

    def plan(self, *args: Any, **hints: Any) -> Floats: ...

    def observe(self, objective: Any, counts: Any) -> Any: ...


@dataclass(frozen=True, repr=False, eq=False)
class Run:
    """One learner's pass through a scenario."""

    scenario: Scenario
    name: str
    losses: Floats  # [T], under the true kernels
    policies: tuple[Floats, ...]  # as played; only the last, unless the run was recorded
    rounds: tuple[Any, ...]  # what `observe` returned; empty unless the run was recorded

    def regret(self, against: str | ArrayLike = "optimum") -> Floats:
        """Each episode's loss, less that of a comparator, [T].

        `against` is "optimum" (each episode's own), "fixed" (the best single policy found), one
        policy [N, X, A], or one for each episode [T, N, X, A].
        """
        return self.losses - comparator_losses(self.scenario, against)

    def total_regret(self, against: str | ArrayLike = "optimum", *, warm_up: int = 0) -> float:
        """The sum of `regret` over the episodes after the first `warm_up`."""
        skipped = int(check.as_indices(warm_up, "warm_up", len(self.losses)))
        return float(self.regret(against)[skipped:].sum())

    def to_frame(self) -> pd.DataFrame:
        """A row for each episode, counted from 1, with regret against its optimum."""
        optimum = self.scenario.optimum.losses
        return regret_table(self.losses, optimum, scenario=self.scenario.name, learner=self.name)

    def expert_weights(self) -> pd.DataFrame:
        """Episodes by experts; NaN while an expert is asleep."""
        return self._by_expert("weights")

    def expert_losses(self) -> pd.DataFrame:
        """Episodes by experts: the loss of each under the learner's own estimate."""
        return self._by_expert("losses")

    def estimates(self) -> list[Any]:
        """The `MDP` by which the learner judged its experts, for each episode."""
        return self._reported("estimate")

    def _by_expert(self, field: str) -> pd.DataFrame:
        episodes = pd.RangeIndex(1, len(self.losses) + 1, name="episode")
        return pd.DataFrame([dict(row) for row in self._reported(field)], episodes)

    def _reported(self, field: str) -> list[Any]:
        if not self.rounds or not all(hasattr(each, field) for each in self.rounds):
            raise InputError(
                f"the run of {self.name} has no {field}: that needs record=True, and a learner "
                "whose observe returns them, such as MetaCURL"
            )
        return [getattr(each, field) for each in self.rounds]

    def __repr__(self) -> str:
        return (
            f"Run({self.name!r} on {self.scenario.name!r}, episodes={len(self.losses)}, "
            f"loss={self.losses.sum():.6g})"
        )


def regret_table(losses: Floats, optimum: Floats, **labels: str | int) -> pd.DataFrame:
    regret = losses - optimum
    columns = {"loss": losses, "optimum": optimum, "regret": regret}
    episode = np.arange(1, len(losses) + 1)
    return pd.DataFrame(
        {**labels, "episode": episode, **columns, "cumulative_regret": regret.cumsum()}
    )


def comparator_losses(scenario: Scenario, against: str | ArrayLike) -> Floats:
    if isinstance(against, str):
        if against not in ("optimum", "fixed"):
            raise InputError(f"against must be 'optimum', 'fixed' or policies, not {against!r}")
        return (scenario.optimum if against == "optimum" else scenario.best_fixed).losses
    pairs = zip(scenario.episodes, policy_sequence(scenario, against), strict=True)
    return np.array([episode.loss(policy) for episode, policy in pairs])


def policy_sequence(scenario: Scenario, policies: ArrayLike) -> Floats:
    """One policy, or one for each episode, as [T, N, X, A]."""
    given, shape = check.as_nonnegative(policies, "policies"), scenario.dynamics.shape
    check.require_shape(given, "policies", NXA=shape, TNXA=(len(scenario), *shape))
    check.require_unit_sums(given.sum(axis=-1), "policies")
    return np.broadcast_to(given, (len(scenario), *shape))


def run(
    learner: Learner,
    scenario: Scenario,
    *,
    forecasts: bool = False,
    contexts: bool = False,
    record: bool = True,
    name: str | None = None,
    watch: Callable[[Any], object] | None = None,
) -> Run:
    """Take a learner through a scenario, and score each policy under the true kernel.

    A policy is scored before its episode's objective and counts are revealed, and the learner
    never sees the law. `forecasts` and `contexts` pass the scenario's to `plan`. `record=False`
    keeps only the losses and the last policy, so that memory stays flat. `watch` is called with
    whatever each `observe` returns.
    """
    if not (hasattr(learner, "plan") and hasattr(learner, "observe")) or isinstance(learner, type):
        raise InputError(f"learner must be an object with .plan and .observe, not {learner!r}")
    if not isinstance(scenario, Scenario):
        raise InputError(f"scenario must be a Scenario, such as study.scenario(...): {scenario!r}")
    name = name or type(learner).__name__
    wanted = [hint for hint, asked in (("forecast", forecasts), ("context", contexts)) if asked]
    losses, policies, rounds = np.empty(len(scenario)), [], []
    for index, episode in enumerate(scenario.episodes):
        try:
            policy = learner.plan(**{hint: getattr(episode, hint) for hint in wanted})
            losses[index] = episode.loss(policy)
            if np.isnan(losses[index]):
                raise InputError("the objective's value is NaN")
            if record or index == len(scenario) - 1:
                policies.append(np.array(policy, np.float64))
            outcome = learner.observe(episode.objective, episode.counts)
        except InputError as error:
            raise InputError(f"{name} on {scenario.name}, episode {index + 1}: {error}") from error
        if record:
            rounds.append(outcome)
        if watch:
            watch(outcome)
    return Run(scenario, name, losses, tuple(policies), tuple(rounds))
