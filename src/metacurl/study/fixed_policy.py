"""Local search for one policy that must serve several kernels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from metacurl.model import MDP
from metacurl.model.validation import Floats
from metacurl.objectives import Objective

_ITERATIONS = 200
_FLOOR = 1e-6  # lets the search take up an action that its start rules out
_TINY = 1e-300


class Group(NamedTuple):
    """The episodes that share a kernel, with their mean objective."""

    mdp: MDP
    objective: Objective
    episodes: int


def descend(groups: Sequence[Group], start: Floats) -> Floats:
    """A policy whose total loss is no higher than that of `start`.

    Each group proposes a mirror step. In each state the proposals are averaged in log space,
    weighted by the groups' mass there, which for a small rate is a direction of descent.
    """
    model = groups[0].mdp
    policy = model.policy_of((start + _FLOOR) * model.allowed)
    loss = _total(groups, policy)
    spread = max(np.ptp(g.objective.gradient(g.mdp.occupancy(policy))) for g in groups)
    rate = 1 / (spread or 1.0)
    for _ in range(_ITERATIONS):
        trial = _step(groups, policy, rate)
        trial_loss = _total(groups, trial)
        if trial_loss < loss:
            policy, loss, rate = trial, trial_loss, rate * 1.5
        else:
            rate /= 3
            if rate * spread < 1e-6:
                break
    return policy if loss < _total(groups, start) else start


def _total(groups: Sequence[Group], policy: Floats) -> float:
    return sum(g.episodes * g.objective.value(g.mdp.occupancy(policy)) for g in groups)


def _step(groups: Sequence[Group], policy: Floats, rate: float) -> Floats:
    logits, total = np.zeros(policy.shape), np.zeros((*policy.shape[:2], 1))
    for mdp, objective, episodes in groups:
        occupancy = mdp.occupancy(policy)
        proposal = mdp.mirror_step(policy, rate * objective.gradient(occupancy))
        mass = episodes * occupancy.sum(axis=2, keepdims=True) + 1e-30
        logits += mass * np.log(np.maximum(proposal, _TINY))
        total += mass
    return mdp.policy_of(np.exp(logits / total) * mdp.allowed)
