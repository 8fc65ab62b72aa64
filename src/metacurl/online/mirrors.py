"""The default learner's defence against objectives that no history predicts."""

import numpy as np

from metacurl.model import MDP, Dynamics, sweeps
from metacurl.model.layout import inner, outer
from metacurl.model.validation import Floats
from metacurl.offline import gap
from metacurl.online.loss import Loss
from metacurl.online.state import ArrayState

RATES = (1 / 16, 1 / 2)
_MIXING = 1e-3
_SCALE_MEMORY = 0.95


class Mirrors(ArrayState):
    """One mirror step an episode for each rate, in units of the uniform policy's gap per step."""

    state = ("policies", "scale")

    def __init__(self, dynamics: Dynamics) -> None:
        self.policies = np.array([inner(dynamics.uniform_policy())] * len(RATES))
        self.scale = np.zeros(2)  # fading sums of gaps and of steps

    def proposals(self) -> dict[str, Floats]:
        return {f"mirror {rate:g}": outer(p) for rate, p in zip(RATES, self.policies, strict=True)}

    def learn(self, estimate: MDP, objective: Loss) -> None:
        reach = gap(estimate, objective, estimate.uniform_policy())
        gaps, steps = self.scale = _SCALE_MEMORY * self.scale + (reach, estimate.horizon)
        if reach == 0:
            return
        self.policies = (1 - _MIXING) * self.policies + _MIXING * estimate.uniform
        for rate, policy in zip(RATES, self.policies, strict=True):
            cost = objective.cost(sweeps.forward(estimate, policy), rate * steps / gaps)
            sweeps.mirror(estimate, [sweeps.prior_layer(policy), *cost], policy)
