"""Moving policies within limits."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from metacurl.model import MDP, sweeps
from metacurl.model.layout import outer
from metacurl.model.validation import Floats
from metacurl.objectives import KL
from metacurl.offline.constraints import Constraint
from metacurl.offline.limits import Limits
from metacurl.offline.solver import TOLERANCE, improve


class Projection:
    """Onto the policies that meet these constraints in one model."""

    def __init__(self, mdp: MDP, constraints: Sequence[Constraint]) -> None:
        self._mdp, self._limits = mdp, Limits(constraints, mdp.shape)
        self._uniform = sweeps.forward(mdp, mdp.uniform)
        self._limits.choose_units(self._limits.form.read(self._uniform))

    def __call__(self, policy: ArrayLike) -> Floats:
        """The policy itself if it meets them, or else one with a nearby occupancy that does."""
        mdp, limits, chances = self._mdp, self._limits, self._mdp.checked_policy(policy)
        flow = sweeps.forward(mdp, chances)
        if limits.tolerate(limits.excess(limits.form.read(flow)), TOLERANCE):
            return outer(np.broadcast_to(chances, flow.pairs.shape).copy())
        nearness = KL(outer(flow.pairs + 1e-3 * self._uniform.pairs) + 1e-20)
        return improve(mdp, nearness, warm_start=policy, constraints=limits.constraints).policy
