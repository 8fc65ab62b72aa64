"""What regret is measured against."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from metacurl.model import MDP
from metacurl.model.validation import Floats
from metacurl.objectives import Objective
from metacurl.offline import ConvergenceError, Solution, solve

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
    raise NotImplementedError
