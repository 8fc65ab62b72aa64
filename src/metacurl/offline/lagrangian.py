"""An objective and its limits as one smooth function: the augmented Lagrangian."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from metacurl.errors import InputError
from metacurl.model.validation import Floats, Shape
from metacurl.objectives.terms import Form, Term
from metacurl.offline.constraints import Budget, Constraint, Limit


class Lagrangian:
    """F(s) + the sum of (max(0, price + stiffness * excess)^2 - price^2) / (2 * stiffness).

    Readings are the objective's, followed by the limits'. With no limits it is F itself.
    """

    def __init__(self, objective: Form, constraints: Sequence[Constraint], shape: Shape) -> None:
        single = isinstance(constraints, Limit | Budget)
        if single or not all(isinstance(each, Limit | Budget) for each in constraints):
            raise InputError("constraints must be a list of Limit and Budget objects")
        self.objective, self.constraints = objective, tuple(constraints)
        bound = [constraint.bind(shape) for constraint in constraints]
        self.form = objective
        if bound:
            self.form = Form([*objective.terms, *(Term(each[0], _zero) for each in bound)])
        self.limits = slice(objective.size, None)
        self.at_most = np.concatenate([[], *(each[1].ravel() for each in bound)])
        self.spread = np.concatenate([[], *(each[2].ravel() for each in bound)])
        self._ends = np.cumsum([0, *(each[1].size for each in bound)])
        self.prices = np.zeros(len(self.at_most))
        self.units = self.stiffness = np.ones(len(self.at_most))
        self._finite = np.where(np.isfinite(self.at_most), self.at_most, 0.0)

    def choose_units(self, uniform: Floats) -> None:
        """Measure each excess against its bound, or against the uniform policy's excess."""
        excess = self.excess(uniform)
        largest = [np.full(part.size, part.max()) for part in self.split(excess)]
        typical = np.maximum(abs(self._finite), np.concatenate([[], *largest]))
        units = np.clip(typical, 1e-3 * self.spread, self.spread)
        self.units = np.where(units > 0, units, np.maximum(typical, 1.0))

    def excess(self, readings: Floats) -> Floats:
        return np.maximum(readings[self.limits] - self.at_most, 0.0)

    def split(self, values: Floats) -> tuple[Floats, ...]:
        """One array for each constraint, from a value for each limit."""
        spans = zip(self.constraints, pairwise(self._ends), strict=True)
        return tuple(values[low:high].reshape(each.price_shape) for each, (low, high) in spans)

    def evaluate(self, readings: Floats) -> tuple[float, Floats]:
        value, slope = (
            self.form.evaluate(readings) if not self.constraints else self._penalised(readings)
        )
        return value, slope

    def _penalised(self, readings: Floats) -> tuple[float, Floats]:
        value, slope = self.objective.evaluate(readings)
        pushed = self.prices + self.stiffness * (readings[self.limits] - self.at_most)
        np.maximum(pushed, 0.0, out=pushed)
        value += 0.5 * ((pushed - self.prices) / self.stiffness) @ (pushed + self.prices)
        return value, np.concatenate((slope, pushed))

    def tangent(self, readings: Floats, prices: Floats) -> tuple[Floats, float]:
        """(slope, offset) of a plane that lies below the objective wherever the limits hold."""
        value, slope = self.objective.evaluate(readings)
        offset = value - float(slope @ readings[: len(slope)])
        if not self.constraints:
            return slope, offset
        return np.concatenate((slope, prices)), offset - float(prices @ self._finite)


def _zero(readings: Floats, slope: Floats) -> float:
    slope.fill(0.0)
    return 0.0
