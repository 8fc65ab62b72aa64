"""Accelerated mirror descent on the readings of an objective (Tseng's scheme).

Mirror steps on one model compose, so the latest one is a single soft sweep on the weighted sum
of all gradients. No policy is kept between steps, and none can get stuck at an underflow.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.linalg.blas import daxpy

from metacurl.model import MDP, sweeps
from metacurl.model.layout import Flow, Layer
from metacurl.model.validation import Floats
from metacurl.offline.lagrangian import Lagrangian

ROUNDING = 16 * np.finfo(np.float64).eps


class Descent:
    """The state of the method. `pairs` is the occupancy so far, and `point` its readings."""

    def __init__(self, mdp: MDP, function: Lagrangian, prior: Sequence[Layer]) -> None:
        self.mdp, self.function = mdp, function
        self._prior = list(prior) or sweeps.uniform_prior(mdp)
        self._flow = Flow.empty(mdp.shape)
        self._policy = np.empty_like(self._flow.pairs)
        self._total = np.zeros(function.form.size)
        self._leader, self._soft_value = self._soft_response(self._total)
        self.point, self.pairs = self._leader, self._flow.pairs.copy()
        self.rate, self._weight, self._steps = 1.0, 0.0, 0
        self.refresh()
        self.recent_point, self._recent_weight = self.point, 0.0
        self.recent_prices = self.slope[function.limits]

    def refresh(self) -> None:
        """Call after the function has changed."""
        self.value, self.slope = self.function.evaluate(self.point)
        self._weight *= 0.25

    def _soft_response(self, slope: Floats) -> tuple[Floats, float]:
        form = self.function.form
        values = sweeps.mirror(self.mdp, self._prior + form.cost(slope), self._policy)
        return form.read(sweeps.forward(self.mdp, self._policy, self._flow)), values[
            0
        ] @ self.mdp.initial

    def step(self) -> None:
        """Try one step, and adapt the rate to the curvature that it meets."""
        gain = (self.rate + math.sqrt(self.rate) * math.sqrt(self.rate + 4 * self._weight)) / 2
        weight = self._weight + gain
        share = gain / weight
        probe = self.point + share * (self._leader - self.point)
        probe_value, slope = self.function.evaluate(probe)
        total = self._total + gain * slope
        leader, soft_value = self._soft_response(total)
        point = self.point + share * (leader - self.point)
        value, new_slope = self.function.evaluate(point)

        # The theory holds while the function bends less than the policies diverge.
        moved = soft_value - self._soft_value - gain * (slope @ leader)
        moved += ROUNDING * (abs(soft_value) + weight * abs(value))
        bent = weight * (value - probe_value - slope @ (point - probe))
        if not bent <= 2 * moved:
            self.rate *= 0.5
            return
        self.rate *= 1.1 if bent < moved else 0.8
        self._weight = weight if value <= self.value else self._weight / 2  # a partial restart
        self._total, self._leader, self._soft_value = total, leader, soft_value
        self._remember(probe, slope, gain)

        if share < 1:
            leader_value, leader_slope = self.function.evaluate(leader)
            if leader_value < value:
                share, point, value, new_slope = 1.0, leader, leader_value, leader_slope
        self.point, self.value, self.slope = point, value, new_slope
        self.pairs *= 1 - share
        daxpy(self._flow.pairs.reshape(-1), self.pairs.reshape(-1), a=share)

    def _remember(self, probe: Floats, slope: Floats, gain: float) -> None:
        """Average the recent probes: their tangent gives a second, often better, lower bound."""
        self._steps += 1
        self._recent_weight = gain + self._recent_weight * (1 - 6 / (self._steps + 5))
        share = gain / self._recent_weight
        self.recent_point = self.recent_point + share * (probe - self.recent_point)
        if self.function.constraints:
            prices = slope[self.function.limits]
            self.recent_prices = self.recent_prices + share * (prices - self.recent_prices)
