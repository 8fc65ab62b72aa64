"""Accelerated mirror descent (Tseng's scheme) on the readings of an objective."""

import math

import numpy as np

from metacurl.model.arithmetic import blend, dot_of_change, plus
from metacurl.model.validation import Floats
from metacurl.objectives.terms import Form
from metacurl.offline.proximal import Proximal
from metacurl.offline.response import ROUNDING, Responder


class Descent:
    """`pairs` is the occupancy so far, and `point` its readings.

    The leading terms, `smooth`, are taken by their gradient, and the rest by `exact`. If only
    linear ones lead, there is nothing to accelerate, and each step is twice as long as the last.
    """

    def __init__(self, respond: Responder) -> None:
        self._respond, self.smooth = respond, respond.form
        self.exact: Proximal | None = None
        self._leader = respond(np.zeros(respond.form.size))
        self.point, self.pairs = self._leader.readings, respond.flow.pairs.copy()
        self.value = respond.form.value(self.point)
        self.rate, self._weight, self.longest = 1.0, 0.0, np.inf
        self.recent_point, self._recent_weight, self._steps = self.point, 0.0, 0
        self.recent_slope: Floats | None = None

    def hand_over(self, smooth: Form, exact: Proximal) -> None:
        self.smooth, self.exact = smooth, exact
        self.rate = max(self.rate, 0.1 * self._weight) if smooth.linear else self.rate
        self.recent_slope, self._recent_weight = exact.slope, 0.0

    def step(self, until: int) -> None:
        """Try one step, within the count `until`, and adapt the rate to the curvature it meets."""
        if self.exact and self.smooth.linear:
            self._exact_step(self.exact, until)
            return
        gain = (self.rate + math.sqrt(self.rate) * math.sqrt(self.rate + 4 * self._weight)) / 2
        weight, start = self._weight + gain, self._leader
        share = gain / weight
        probe = blend(self.point, start.readings, share)
        probe_value, slope = self.smooth.evaluate(probe)
        if self.exact:
            leader, finished = self.exact.solve(start, slope, gain, until)
            if not finished:
                return
        else:
            leader = self._respond(plus(start.total, gain, slope))
        point = blend(self.point, leader.readings, share)
        value = self.smooth.value(point)

        # The theory holds while the function bends less than the policies diverge.
        moved = leader.divergence(start) + ROUNDING * weight * abs(value)
        bent = weight * (value - probe_value - dot_of_change(slope, point, probe))
        if not bent <= 2 * moved:
            self.rate *= 0.5
            return
        self.rate *= 2 if bent < 0.1 * moved else 1.1 if bent < moved else 0.8
        value = self._respond.form.value(point) if self.exact else value
        improved = value + self._fine(point) <= self.value + self._fine(self.point)
        self._weight, self._leader = weight, leader
        if not improved and self._may_restart():
            self._weight /= 2
        self._remember(probe, gain)
        self.point, self.value = point, value
        if not self._prefer(leader.readings):
            blend(self.pairs, self._respond.flow.pairs, share, out=self.pairs)

    def _may_restart(self) -> bool:
        """Restarts calm a strongly convex problem and stall a flat one. If unsure, alternate."""
        known = any(term.strongly_convex for term in self.smooth.terms)
        return known or self._steps < 512 or self._steps.bit_length() % 2 == 1

    def _exact_step(self, exact: Proximal, until: int) -> None:
        slope = self.smooth.evaluate(self.point)[1]
        leader, finished = exact.solve(self._leader, slope, self.rate, until)
        self._prefer(leader.readings)
        if finished:
            self._leader, self.rate = leader, min(2 * self.rate, self.longest)

    def _fine(self, readings: Floats) -> float:
        return self.exact.merit(readings) if self.exact else 0.0

    def _prefer(self, latest: Floats) -> bool:
        """Move to the latest response if it is better than the average."""
        value = self._respond.form.value(latest)
        better = value + self._fine(latest) <= self.value + self._fine(self.point)
        if better:
            self.point, self.value = latest, value
            np.copyto(self.pairs, self._respond.flow.pairs)
        return better

    def _remember(self, probe: Floats, gain: float) -> None:
        """Average the recent probes: their tangent gives a second, often better, lower bound."""
        self._steps += 1
        self._recent_weight = gain + self._recent_weight * (1 - 6 / (self._steps + 5))
        share = gain / self._recent_weight
        self.recent_point = blend(self.recent_point, probe, share)
        if self.exact and self.recent_slope is not None:
            self.recent_slope = blend(self.recent_slope, self.exact.slope, share)
