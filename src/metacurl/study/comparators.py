"""What regret is measured against."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from metacurl.model import MDP
from metacurl.model.validation import Floats
from metacurl.objectives import Objective
from metacurl.objectives.base import Sum
from metacurl.offline import ConvergenceError, Solution, solve
from metacurl.study.fixed_policy import Group, descend

if TYPE_CHECKING:
    from metacurl.study.problem import Episode

OPTIMUM_TOLERANCE = 1e-4


@dataclass(frozen=True, repr=False, eq=False)
class Comparator:
    """A policy for each episode, and its loss there."""

    policies: tuple[Floats, ...]
    losses: Floats
    gap: float | None  # the total loss is within this of the least possible; None if unknown

    def __repr__(self) -> str:
        gap = "unknown" if self.gap is None else f"{self.gap:.3g}"
        return f"Comparator(total={self.losses.sum():.8g}, gap={gap})"


def best_found(
    mdp: MDP, objective: Objective, tolerance: float, warm_start: Floats | None
) -> Solution:
    """`solve`, which settles for its best policy when it cannot certify the tolerance."""
    try:
        return solve(mdp, objective, tolerance, warm_start=warm_start)
    except ConvergenceError as error:
        return error.solution


def episode_optima(episodes: Sequence["Episode"]) -> Comparator:
    """Solve each distinct episode under its true kernel."""
    solved: dict[tuple[int, int], tuple[Floats, float, float]] = {}
    found, policy = [], None
    for episode in episodes:
        key = id(episode.mdp), id(episode.objective)
        if key not in solved:
            best = best_found(episode.mdp, episode.objective, OPTIMUM_TOLERANCE, policy)
            solved[key] = best.policy, episode.loss(best.policy), best.gap
        found.append(solved[key])
        policy = solved[key][0]
    policies, losses, gaps = zip(*found, strict=True)
    return Comparator(policies, np.array(losses), float(sum(gaps)))


def best_fixed(episodes: Sequence["Episode"]) -> Comparator:
    """The best single policy that can be found for all the episodes.

    Under one kernel the problem is convex, and `gap` certifies the answer. Under several it is
    not: this descends from the optimum of the mean kernel to a local minimum, and `gap` is None.
    Regret against it is then at most the regret against the true best fixed policy.
    """
    models = {id(episode.mdp): episode.mdp for episode in episodes}
    members: dict[int, list[Episode]] = {key: [] for key in models}
    for episode in episodes:
        members[id(episode.mdp)].append(episode)
    first = episodes[0].mdp
    weights = np.mean([episode.mdp.weights for episode in episodes], axis=0)
    mean = MDP(first, first.links, weights)
    start = best_found(mean, _mean_objective(episodes), OPTIMUM_TOLERANCE, None)
    policy, gap = start.policy, None
    if len(models) == 1:
        gap = start.gap * len(episodes)
    else:
        groups = [Group(models[k], _mean_objective(each), len(each)) for k, each in members.items()]
        policy = descend(groups, policy)
    return Comparator((policy,) * len(episodes), np.array([e.loss(policy) for e in episodes]), gap)


def _mean_objective(episodes: Sequence["Episode"]) -> Objective:
    distinct = {id(episode.objective): episode.objective for episode in episodes}
    repeats = Counter(id(episode.objective) for episode in episodes)
    return Sum([(repeats[key] / len(episodes), each) for key, each in distinct.items()])
