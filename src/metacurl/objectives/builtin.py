"""The built-in objectives. Each copies its arrays, so later changes to them have no effect."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from metacurl.errors import InputError
from metacurl.model import validation as check
from metacurl.model.arithmetic import dot, exp_of, log_of
from metacurl.model.layout import compact, inner, outer
from metacurl.model.validation import Floats, Shape
from metacurl.objectives.base import Objective, Structured, as_objective
from metacurl.objectives.terms import Features, Form, Marginal, Reading, Term

SMALLEST_MASS = 1e-30  # logarithms stop here, so that gradients are finite where no mass goes


def _over(over: str) -> str:
    if over not in ("states", "pairs"):
        raise InputError(f"over must be 'states' or 'pairs', not {over!r}")
    return over


class Linear(Structured):
    """<cost, mu>: ordinary reinforcement learning. `cost` broadcasts to [N, X, A].

    >>> Linear([0.0, 4.0]).value([[[0.75, 0.25]]])
    1.0
    """

    linear = True

    def __init__(self, cost: ArrayLike) -> None:
        given = check.as_finite(cost, "cost")
        self._shape = given.shape
        self._table = outer(np.array(outer(compact(given)), order="C"))

    def build(self, shape: Shape) -> Form:
        check.require_broadcast(self._shape, shape, "cost")

        def total(costs: Floats, slope: Floats) -> float:
            slope.fill(1.0)
            return costs.sum()

        return Form([Term(Features(shape, self._table[:, None]), total, linear=True)])


class Tracking(Structured):
    """The sum over n and k of (<features[k], mu[n]> - target[n, k]) ** 2: mean-field control.

    `features` is [X, A], [K, X, A] or [N, K, X, A], and `target` a number, [N] or [N, K].
    `weights`, shaped like a target, scales each square.

    >>> Tracking([[0.0, 4.0]], target=3.0).value([[[0.75, 0.25]]])
    4.0
    """

    def __init__(self, features: ArrayLike, target: ArrayLike, weights: ArrayLike = 1.0) -> None:
        self.features = as_features(features)
        self.target = check.as_finite(target, "target").copy()
        self.weights = check.as_nonnegative(weights, "weights").copy()

    def build(self, shape: Shape) -> Form:
        reading = Features(shape, self.features)
        target = per_step(self.target, reading.shape, "target")
        return _squares(reading, target, 2 * per_step(self.weights, reading.shape, "weights"))


def _squares(reading: Reading, centre: Floats, curvature: Floats) -> Form:
    """The sum of curvature * (reading - centre) ** 2 / 2."""
    with np.errstate(divide="ignore"):
        bends = 1 / curvature
    at_zero = not centre.any()
    data = centre, curvature, bends, np.where(curvature > 0, bends, 0.0)

    def function(readings: Floats, slope: Floats, *data: Floats) -> float:
        centre, curvature, _, _ = data
        errors = readings if at_zero else readings - centre
        return 0.5 * dot(errors, np.multiply(errors, curvature, out=slope))

    def conjugate(slope: Floats, readings: Floats, bend: Floats, *data: Floats) -> float:
        centre, _, bend[...], inverse = data
        np.add(inverse * slope, centre, out=readings)
        return 0.5 * dot(slope, readings + centre)

    return Form([Term(reading, function, conjugate, data, entrywise=at_zero)])


def as_features(features: ArrayLike) -> Floats:
    """[X, A], [K, X, A] or [N, K, X, A] as a new array [N or 1, K, X, A]."""
    given = check.as_finite(features, "features")
    if given.ndim not in (2, 3, 4) or not given.size:
        raise InputError(
            f"features has shape {given.shape}, but must be [X, A], [K, X, A] or [N, K, X, A]"
        )
    return given.reshape((1,) * (4 - given.ndim) + given.shape).copy(order="K")


def per_step(values: Floats, shape: tuple[int, ...], name: str) -> Floats:
    """A number, [N] or [N, K], spread out to [N, K]."""
    if values.ndim and values.shape not in ((shape[0], 1), (1, shape[1])):
        check.require_shape(values, name, N=shape[:1], NK=shape)
    return np.broadcast_to(values[:, None] if values.ndim == 1 else values, shape).copy()


def _entropy(mass: Floats, slope: Floats) -> float:
    value = dot(mass, log_of(mass, SMALLEST_MASS, out=slope))
    slope += 1.0
    return value


def _entropy_conjugate(slope: Floats, mass: Floats, bend: Floats) -> float:
    exp_of(slope - 1, 50.0, out=mass)  # the cap only keeps a wild trial step finite
    np.add(mass, SMALLEST_MASS, out=bend)
    return mass.sum()


class NegativeEntropy(Structured):
    """The sum of p log p over steps and "states" or "pairs": exploration.

    >>> round(NegativeEntropy("pairs").value([[[0.5, 0.5]]]), 4)  # -log 2
    -0.6931
    """

    def __init__(self, over: Literal["states", "pairs"] = "states") -> None:
        self.over = _over(over)

    def build(self, shape: Shape) -> Form:
        term = Term(Marginal(shape, self.over), _entropy, entrywise=True)
        if self.over == "states":
            return Form([replace(term, conjugate=_entropy_conjugate)])
        # Over pairs it is so like the mirror step's own divergence that gradient steps do best.
        return Form([replace(term, strongly_convex=True)])

    def __repr__(self) -> str:
        return f"NegativeEntropy(over={self.over!r})"


class KL(Structured):
    """The sum of mu log(mu / target) over pairs: imitation. `target` broadcasts to [N, X, A].

    It is infinite if mass falls where the target is 0; `solve` keeps clear of such pairs.

    >>> round(KL([0.5, 0.5]).value([[[1.0, 0.0]]]), 4)  # log 2
    0.6931
    """

    def __init__(self, target: ArrayLike) -> None:
        self.target = check.as_nonnegative(target, "target").copy()

    def build(self, shape: Shape) -> Form:
        check.require_broadcast(self.target.shape, shape, "target")
        target = compact(self.target)
        log_target = inner(np.log(np.where(target > 0, target, SMALLEST_MASS)))
        zeros = None if target.all() else np.broadcast_to(target == 0, shape)
        data = (log_target,) if zeros is None else (log_target, inner(target == 0))
        term = Term(Marginal(shape, "pairs"), _divergence, None, data, entrywise=True)
        return Form([replace(term, strongly_convex=True, infinite=zeros)])


def _divergence(mass: Floats, slope: Floats, log_target: Floats, *zeros: Floats) -> float:
    log_of(mass, SMALLEST_MASS, out=slope)
    slope -= log_target
    value = dot(mass, slope)
    slope += 1.0
    return np.inf if zeros and (mass * zeros[0]).max() > SMALLEST_MASS else value


def Bregman(objective: Objective, target: ArrayLike) -> Objective:
    """F(mu) - F(target) - <grad F(target), mu - target>, for an occupancy `target` [N, X, A].

    >>> distance = Bregman(Congestion(2.0), [[[0.5], [0.5]]])  # the squared Euclidean one
    >>> distance.value([[[1.0], [0.0]]])
    0.5
    """
    generator, point = as_objective(objective), check.as_nonnegative(target, "target")
    slope = np.broadcast_to(generator.gradient(point), point.shape)
    return generator - Linear(slope) + (float(np.vdot(slope, point)) - generator.value(point))


class PotentialGame(Structured):
    """The potential of a mean-field game in which a crowd makes a state, or a pair, costly.

    Each agent pays `crowd_cost(mass)`, which must rise with the mass, and `potential` is its
    antiderivative. Both act on each entry of [N, X], or of [N, X, A] over "pairs". Add `Linear`
    for costs that do not depend on the crowd. The minimiser is the Nash equilibrium, and `gap`
    is a policy's exploitability.

    >>> game = PotentialGame(lambda mass: mass**3 / 3, crowd_cost=lambda mass: mass**2)
    >>> game.gradient([[[0.5], [0.5]]]).tolist()
    [[[0.25], [0.25]]]
    """

    def __init__(
        self,
        potential: Callable[[Floats], ArrayLike],
        crowd_cost: Callable[[Floats], ArrayLike],
        over: Literal["states", "pairs"] = "states",
    ) -> None:
        self.potential, self.crowd_cost, self.over = potential, crowd_cost, _over(over)

    def build(self, shape: Shape) -> Form:
        def indexed(array: Floats) -> Floats:
            return array[:, 0] if self.over == "states" else outer(array)

        def function(mass: Floats, slope: Floats) -> float:
            crowd = check.frozen(indexed(mass))
            costs = check.as_finite(self.crowd_cost(crowd), "crowd_cost")
            check.require_shape(costs, "crowd_cost", **{"NXA"[: crowd.ndim]: crowd.shape})
            indexed(slope)[...] = costs
            return check.as_finite(self.potential(crowd), "potential").sum()

        return Form([Term(Marginal(shape, self.over), function)])


class Congestion(Structured):
    """The potential game in which each agent pays `strength` times the mass in its state.

    The potential is the sum of strength * rho ** 2 / 2, and `strength` broadcasts to [N, X].

    >>> Congestion(2.0).gradient([[[0.75], [0.25]]]).tolist()  # what an agent pays in each state
    [[[1.5], [0.5]]]
    """

    def __init__(self, strength: ArrayLike = 1.0) -> None:
        self.strength = check.as_nonnegative(strength, "strength").copy()

    def build(self, shape: Shape) -> Form:
        check.require_broadcast((*self.strength.shape, 1), shape, "strength[..., None]")
        strength = inner(compact(self.strength[..., None]))
        return _squares(Marginal(shape, "states"), np.zeros(1), strength)
