"""A list of constraints as one vector of limits, with a unit and a price for each."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from metacurl.errors import InputError
from metacurl.model.validation import Floats, Shape
from metacurl.objectives.terms import Form, Reading, Term
from metacurl.offline.constraints import Budget, Constraint, Limit


class Limits:
    """Their terms come last in a problem's form, so their readings end its vector of readings."""

    def __init__(self, constraints: Sequence[Constraint], shape: Shape) -> None:
        single = isinstance(constraints, Limit | Budget)
        if single or not all(isinstance(each, Limit | Budget) for each in constraints):
            raise InputError("constraints must be a list of Limit and Budget objects")
        self.constraints = tuple(constraints)
        bound = [constraint.bind(shape) for constraint in constraints]
        self.form = Form([_term(reading, at_most) for reading, at_most, _ in bound])
        self.at_most = np.concatenate([[], *(at_most.ravel() for _, at_most, _ in bound)])
        self.units = np.concatenate([[], *(spread.ravel() for *_, spread in bound)])
        self._ends = np.cumsum([0, *(at_most.size for _, at_most, _ in bound)])

    def part(self, vector: Floats) -> Floats:
        """The limits' entries of a problem's readings or slopes."""
        return vector[len(vector) - len(self.at_most) :]

    def excess(self, readings: Floats) -> Floats:
        return np.maximum(self.part(readings) - self.at_most, 0.0)

    def tolerate(self, excess: Floats, tolerance: float) -> bool:
        return bool((excess <= max(tolerance, 1e-12) * self.units).all())

    def choose_units(self, uniform: Floats) -> None:
        """Measure each excess against its bound, or against the uniform policy's excess."""
        largest = [np.full(part.size, part.max()) for part in self.split(self.excess(uniform))]
        bounds = abs(np.nan_to_num(self.at_most, posinf=0))
        typical = np.maximum(bounds, np.concatenate([[], *largest]))
        units = np.clip(typical, 1e-3 * self.units, self.units)
        self.units = np.where(units > 0, units, np.maximum(typical, 1.0))

    def split(self, values: Floats) -> tuple[Floats, ...]:
        """One array for each constraint, from a value for each limit."""
        spans = zip(self.constraints, pairwise(self._ends), strict=True)
        return tuple(values[low:high].reshape(each.price_shape) for each, (low, high) in spans)


def _term(reading: Reading, at_most: Floats) -> Term:
    """A limit costs nothing where it holds. Its slope is its price, which is never negative."""
    lifted = at_most == np.inf
    bound, bends = np.where(lifted, 0.0, at_most), np.where(lifted, np.inf, 0.0)

    def nothing(readings: Floats, slope: Floats) -> float:
        slope.fill(0.0)
        return 0.0

    def conjugate(prices: Floats, readings: Floats, bend: Floats) -> float:
        readings[...], bend[...] = bound, bends
        return float(np.vdot(prices, bound))

    return Term(reading, nothing, conjugate)
