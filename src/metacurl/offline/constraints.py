"""Linear limits on the occupancy."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from metacurl.errors import InputError
from metacurl.model import validation as check
from metacurl.model.layout import Flow, Layer, compact
from metacurl.model.validation import Floats, Ints, Shape
from metacurl.objectives.builtin import as_features, per_step
from metacurl.objectives.terms import Features, Reading


class Limit:
    """<features[k], mu[n]> <= at_most[n, k] at every step, such as a cap on power.

    `features` is [X, A], [K, X, A] or [N, K, X, A], and `at_most` a number, [N] or [N, K];
    infinity lifts the limit at a step. For a lower limit, negate both. Its prices are [N] for
    features [X, A], and otherwise [N, K].

    >>> import metacurl as mc
    >>> coin = mc.MDP.from_kernel([[[1], [1]]], horizon=1, initial=0)
    >>> best = mc.solve(coin, mc.objectives.Linear([2, 0]), constraints=[Limit([[0, 1]], 0.25)])
    >>> best.policy.round(2).tolist(), best.prices[0].round(2).tolist()
    ([[[0.75, 0.25]]], [2.0])
    """

    def __init__(self, features: ArrayLike, at_most: ArrayLike, name: str | None = None) -> None:
        self.features, self.name = as_features(features), name
        self.at_most = check.as_numbers(at_most, "at_most").astype(np.float64)
        check.as_finite(np.where(self.at_most == np.inf, 0, self.at_most), "at_most")
        self.price_shape = (-1,) if np.ndim(features) == 2 else (-1, self.features.shape[1])

    def bind(self, shape: Shape) -> tuple[Reading, Floats, Floats]:
        """The reading, its bound, and the most that it can vary."""
        reading = Features(shape, self.features)
        return reading, per_step(self.at_most, reading.shape, "at_most"), reading.spread


class Budget:
    """<cost, mu> <= at_most over the whole episode, such as a risk budget.

    `cost` broadcasts to [N, X, A]. Its price is one number.

    >>> import metacurl as mc
    >>> coin = mc.MDP.from_kernel([[[1], [1]]], horizon=4, initial=0)
    >>> best = mc.solve(coin, mc.objectives.Linear([2, 0]), constraints=[Budget([0, 1], 3)])
    >>> round(best.value, 2)
    2.0
    """

    price_shape = ()

    def __init__(self, cost: ArrayLike, at_most: float, name: str | None = None) -> None:
        self.cost, self.name = check.as_finite(cost, "cost").copy(), name
        self.at_most = check.as_finite(at_most, "at_most").copy()
        if self.at_most.ndim:
            raise InputError("a Budget's at_most is one number; use Limit for one at each step")

    def bind(self, shape: Shape) -> tuple[Reading, Floats, Floats]:
        """The reading, its bound, and the most that it can vary."""
        check.require_broadcast(self.cost.shape, shape, "cost")
        each_step = Features(shape, compact(self.cost)[:, None])
        return _Total(each_step), self.at_most.reshape(1), each_step.spread.sum(axis=0)


Constraint: TypeAlias = Limit | Budget


class _Total:
    """One feature, summed over the steps."""

    shape: tuple[int, ...] = (1,)

    def __init__(self, each_step: Features) -> None:
        self.each_step, self.by_state = each_step, each_step.by_state

    def read(self, flow: Flow) -> Floats:
        return self.each_step.read(flow).sum(axis=0)

    def layer(self, slope: Floats) -> Layer:
        return self.each_step.layer(slope[None])

    def variance(self, reading: Floats) -> Floats:
        return self.each_step.variance(reading).sum(axis=0)

    def within(self, states: Ints) -> "_Total":
        return _Total(self.each_step.within(states))
