"""The solver's one costly operation: a mirror sweep, and the flow of its policy."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from metacurl.model import MDP, sweeps
from metacurl.model.arithmetic import dot_of_change
from metacurl.model.layout import Flow, Layer
from metacurl.model.validation import Floats
from metacurl.objectives.terms import Form

ROUNDING = 16 * float(np.finfo(np.float64).eps)


class Response(NamedTuple):
    """The occupancy that minimises <total, readings> plus its divergence from the prior."""

    total: Floats
    readings: Floats
    value: float  # that minimum

    def divergence(self, earlier: "Response") -> float:
        """Of this policy from an earlier one, rounded up."""
        paid = dot_of_change(self.readings, self.total, earlier.total)
        change = self.value - earlier.value - paid
        return change + ROUNDING * abs(self.value)


class Responder:
    """Mirror steps on one model compose, so any number of them is one sweep on a total slope.

    No policy is kept between steps, and none can get stuck at an underflow.
    """

    def __init__(self, mdp: MDP, form: Form, prior: Sequence[Layer]) -> None:
        self.mdp, self.form = mdp, form
        self.flow, self.count = Flow.empty(mdp.shape), -1  # the start is not an iteration
        self._prior = list(prior) or sweeps.uniform_prior(mdp)
        self._policy = np.empty_like(self.flow.pairs)

    def __call__(self, total: Floats) -> Response:
        """Also leaves the whole occupancy in `flow`."""
        self.count += 1
        value = sweeps.mirror(self.mdp, self._prior + self.form.cost(total), self._policy)
        readings = self.form.read(sweeps.forward(self.mdp, self._policy, self.flow))
        return Response(total, readings, value)
