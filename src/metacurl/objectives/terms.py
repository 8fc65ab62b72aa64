"""The structure of an objective: convex functions of linear readings of the occupancy.

The solver works on the readings, which are far smaller than [N, X, A] for most objectives.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from math import prod
from typing import Protocol

import numpy as np
from scipy import sparse

from metacurl.model.arithmetic import dot_by_step
from metacurl.model.layout import Flow, Layer, inner, outer
from metacurl.model.validation import Bools, Floats, Ints, Shape, require_broadcast

_ONE = np.ones((1, 1))
_MANY_FEATURES = 8  # beyond it, one matrix product beats adding features inside the sweep


class Reading(Protocol):
    """A linear map from occupancies, and its transpose."""

    shape: tuple[int, ...]
    by_state: bool  # whether it needs only the state marginal

    def read(self, flow: Flow) -> Floats: ...

    def layer(self, slope: Floats) -> Layer: ...

    def variance(self, reading: Floats) -> Floats:
        """Roughly how much each entry differs between agents. Only the solver's speed needs it."""

    def within(self, states: Ints) -> "Reading":
        """The same map, for a model that has only these states."""


class Marginal:
    """The mass on each state, [N, 1, X], or on each pair, [N, A, X]."""

    def __init__(self, shape: Shape, over: str) -> None:
        self.by_state = over == "states"
        self.shape: tuple[int, ...] = shape[0], 1 if self.by_state else shape[2], shape[1]

    def read(self, flow: Flow) -> Floats:
        return flow.states[:, None] if self.by_state else flow.pairs

    def layer(self, slope: Floats) -> Layer:
        return Layer(slope[:, None], _ONE)

    def variance(self, reading: Floats) -> Floats:
        return reading

    def within(self, states: Ints) -> "Marginal":
        shape = self.shape[0], len(states), self.shape[1]
        return Marginal(shape, "states" if self.by_state else "pairs")


class Features:
    """<features[n, k], mu[n]> as [N, K], for features [N or 1, K, X or 1, A or 1]."""

    def __init__(self, shape: Shape, features: Floats) -> None:
        require_broadcast(features[:, 0].shape, shape, "each feature")
        if (features == features[..., :1]).all():
            features = features[..., :1]
        spread = (*features.shape[:2], shape[1], features.shape[3])
        self.tables = inner(
            np.broadcast_to(features, spread) if spread != features.shape else features
        )
        self.shape: tuple[int, ...] = shape[0], features.shape[1]
        self.by_state = self.tables.shape[2] == 1
        self._matrices = self.tables.reshape(*features.shape[:2], -1)
        self._many = len(features) == 1 and self.shape[1] > _MANY_FEATURES
        self._matrix = self._matrices[0]
        if self._many and np.count_nonzero(features) < features.size / 8:
            self._matrix = sparse.csr_array(self._matrix)

    def read(self, flow: Flow) -> Floats:
        mass = flow.states if self.by_state else flow.pairs.reshape(self.shape[0], -1)
        if self._many:
            return (self._matrix @ mass.T).T
        dot_by_step(self._matrices, mass, readings := np.empty(self.shape))
        return readings

    def layer(self, slope: Floats) -> Layer:
        if not self._many:
            return Layer(self.tables, slope)
        cost = np.ascontiguousarray(slope @ self._matrix)
        return Layer(cost.reshape(len(slope), 1, *self.tables.shape[2:]), _ONE)

    @cached_property
    def spread(self) -> Floats:
        """The most that each entry can vary."""
        return np.broadcast_to(np.ptp(self._matrices, axis=2), self.shape)

    def variance(self, reading: Floats) -> Floats:
        return 0.1 * self.spread**2

    def within(self, states: Ints) -> "Features":
        tables = outer(self.tables.take(states, -1))
        return Features((self.shape[0], len(states), tables.shape[-1]), tables)


@dataclass(frozen=True)
class Term:
    """weight * function(reading), where `function(reading, slope)` also fills in its gradient.

    `conjugate(slope, reading, bend)`, where known, is the function's convex conjugate. It fills in
    its gradient and its second derivative, which is infinite where the slope can only be 0.
    Both functions take the `data` as further arguments.
    """

    reading: Reading
    function: Callable[..., float]
    conjugate: Callable[..., float] | None = None
    data: tuple[Floats, ...] = ()
    entrywise: bool = False  # a sum over masses, 0 for none; its data have the states last
    weight: float = 1.0
    linear: bool = False
    value: Callable[[Floats], float] | None = None  # where that alone is much quicker
    strongly_convex: bool = False  # over pairs
    infinite: Bools | None = None  # pairs, [N, X, A], on which any mass costs without limit

    def within(self, states: Ints) -> "Term":
        """The same term, for occupancies that have mass in these states only."""
        term = replace(self, reading=self.reading.within(states))
        if not isinstance(self.reading, Marginal):
            return term
        if self.entrywise:
            data = (each.take(states, -1) if each.shape[-1] > 1 else each for each in self.data)
            return replace(term, data=tuple(data))

        def spread(mass: Floats) -> Floats:
            all_mass = np.zeros(self.reading.shape)
            all_mass[..., states] = mass
            return all_mass

        def function(mass: Floats, slope: Floats) -> float:
            value = self.function(spread(mass), all_slopes := np.empty(self.reading.shape))
            all_slopes.take(states, -1, out=slope)
            return value

        quick = self.value
        return replace(term, function=function, value=quick and (lambda mass: quick(spread(mass))))


class Form:
    """An objective, less its constant, as a function of one flat vector of readings."""

    def __init__(self, terms: Sequence[Term], constant: float = 0.0) -> None:
        self.terms, self.constant = tuple(terms), constant
        ends = [0, *accumulate(prod(term.reading.shape) for term in terms)]
        self.size = ends[-1]
        self._parts = [(t, slice(*span)) for t, span in zip(terms, pairwise(ends), strict=True)]
        self.linear = all(term.linear for term in terms)

    def read(self, flow: Flow) -> Floats:
        readings = np.empty(self.size)
        for term, span in self._parts:
            readings[span].reshape(term.reading.shape)[...] = term.reading.read(flow)
        return readings

    def evaluate(self, readings: Floats) -> tuple[float, Floats]:
        """The value, and its gradient with respect to the readings."""
        value, slope = 0.0, np.empty(self.size)
        for term, span in self._parts:
            shape = term.reading.shape
            value += term.weight * term.function(
                readings[span].reshape(shape), slope[span].reshape(shape), *term.data
            )
            if term.weight != 1.0:
                slope[span] *= term.weight
        return float(value), slope

    def fixed_slope(self) -> Floats:
        """The gradient of a linear form, which is the same everywhere."""
        return self.evaluate(np.zeros(self.size))[1]

    def value(self, readings: Floats) -> float:
        value = 0.0
        for term, span in self._parts:
            own = readings[span].reshape(term.reading.shape)
            if term.value:
                value += term.weight * term.value(own)
            else:
                value += term.weight * term.function(own, np.empty(own.shape), *term.data)
        return float(value)

    def conjugate(self, slope: Floats) -> tuple[float, Floats, Floats]:
        """The conjugate, its gradient, and its second derivative. Every term must have one."""
        value, (readings, bend) = 0.0, np.empty((2, self.size))
        for term, span in self._parts:
            parts = (
                a.reshape(term.reading.shape)
                for a in (slope[span] / term.weight, readings[span], bend[span])
            )
            value += term.weight * term.conjugate(*parts, *term.data)  # type: ignore[misc]
            bend[span] /= term.weight
        return float(value), readings, bend

    def variance(self, readings: Floats) -> Floats:
        parts = (
            t.reading.variance(readings[span].reshape(t.reading.shape)) for t, span in self._parts
        )
        return np.concatenate([part.ravel() for part in parts])

    def cost(self, slope: Floats) -> list[Layer]:
        """The cost c with <c, mu> = <slope, read(mu)>. It may share memory with `slope`."""
        return [t.reading.layer(slope[span].reshape(t.reading.shape)) for t, span in self._parts]
