"""How much a scenario changes, in the terms of Theorem 5.1."""

from dataclasses import asdict, dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from metacurl.model import MDP
from metacurl.model.validation import Floats
from metacurl.study.problem import Scenario
from metacurl.study.runner import policy_sequence

_ROUNDING = 1e-12


@dataclass(frozen=True)
class NonStationarity:
    """The three measures. Each starts at 1, so that the bound holds when nothing changes."""

    kernel_variation: float  # Δ^p
    kernel_switches: int  # Δ^p_∞
    policy_variation: float  # Δ^π*

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame([asdict(self)])

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={value:.4g}" for name, value in asdict(self).items())
        return f"NonStationarity({shown})"


def non_stationarity(scenario: Scenario, policies: ArrayLike | None = None) -> NonStationarity:
    """The measures of a scenario and a comparator, by default each episode's optimum.

    Optimal policies need not be unique, so another solver could give another policy variation.
    """
    changes = kernel_changes(scenario)
    path = scenario.optimum.policies if policies is None else policy_sequence(scenario, policies)
    moved = sum(abs(new - old).sum(axis=-1).max() for old, new in pairwise(path))
    switches = int(np.count_nonzero(changes))
    return NonStationarity(1 + float(changes.sum()), 1 + switches, 1 + float(moved))


def kernel_changes(scenario: Scenario) -> Floats:
    """Δ^p_t, [T - 1]: the largest L1 change in the law of any allowed pair's next state."""
    changes = np.array([_distance(old.mdp, new.mdp) for old, new in pairwise(scenario.episodes)])
    return np.where(changes > _ROUNDING, changes, 0.0)


def _distance(old: MDP, new: MDP) -> float:
    if old is new:
        return 0.0
    moved, allowed = abs(new.weights - old.weights), np.broadcast_to(old.allowed, old.shape)
    largest = 0.0
    for step in range(old.horizon):
        table = old.links.table(step)
        rows = np.bincount(table.row_of_link, moved[step % len(moved), table.codes], table.rows)
        largest = max(largest, rows[table.row_of_pair[allowed[step]]].max())
    return largest
