"""The value-and-gradient protocol, and sums and multiples of objectives."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from metacurl.errors import InputError
from metacurl.model import validation as check
from metacurl.model.layout import Flow, fill, outer
from metacurl.model.validation import Floats, Shape
from metacurl.objectives.terms import Form, Marginal, Term


class Objective(ABC):
    """A convex function of an occupancy [N, X, A], to be minimised.

    Subclass it with `value` and `gradient`, or use `Custom`. Objectives add to each other and
    to numbers, and scale by numbers.
    """

    __array_ufunc__ = None  # so that a NumPy number times an objective is an objective
    linear = False

    @abstractmethod
    def value(self, occupancy: ArrayLike) -> float: ...

    @abstractmethod
    def gradient(self, occupancy: ArrayLike) -> Floats: ...

    def form(self, shape: Shape) -> Form:
        """This objective's structure on models of one shape."""

        def value(pairs: Floats) -> float:
            given = check.as_finite(self.value(check.frozen(outer(pairs))), "the objective's value")
            if given.size != 1:
                raise InputError(f"the objective's value has shape {given.shape}, not one number")
            return given.item()

        def function(pairs: Floats, slope: Floats) -> float:
            result, occupancy = value(pairs), check.frozen(outer(pairs))
            gradient = check.as_finite(self.gradient(occupancy), "the objective's gradient")
            check.require_broadcast(gradient.shape, shape, "the objective's gradient")
            outer(slope)[...] = gradient
            return result

        return Form([Term(Marginal(shape, "pairs"), function, value=value)])

    def __add__(self, other: "Objective | float") -> "Objective":
        if isinstance(other, Objective):
            return Sum([(1.0, self), (1.0, other)])
        if isinstance(other, Real):
            return Sum([(1.0, self)], float(check.as_finite(other, "an objective's constant")))
        return NotImplemented

    def __mul__(self, factor: float) -> "Objective":
        if not isinstance(factor, Real):
            return NotImplemented
        weight = float(check.as_finite(factor, "an objective's factor"))
        if weight < 0 and not self.linear:
            raise InputError(f"{weight:g} times {self!r} is not convex; objectives are minimised")
        return Sum([(weight, self)])

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> "Objective":
        return self * -1.0

    def __sub__(self, other: "Objective | float") -> "Objective":
        return self + -other

    def __rsub__(self, other: float) -> "Objective":
        return -self + other

    def __truediv__(self, divisor: float) -> "Objective":
        return self * (1 / divisor)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(...)"


class Structured(Objective):
    """An objective that is defined by its `Form`, from which value and gradient follow."""

    _last: tuple[Shape, Form] | None = None

    @abstractmethod
    def build(self, shape: Shape) -> Form: ...

    def form(self, shape: Shape) -> Form:
        last = self._last
        if last is None or last[0] != shape:
            last = self._last = shape, self.build(shape)
        return last[1]

    def _evaluate(self, occupancy: ArrayLike) -> tuple[Shape, Form, float, Floats]:
        pairs = check.as_finite(occupancy, "occupancy")
        if pairs.ndim != 3:
            raise InputError(f"occupancy has shape {pairs.shape}, but must be [N, X, A]")
        steps, states, actions = pairs.shape
        form = self.form((steps, states, actions))
        return (steps, states, actions), form, *form.evaluate(form.read(Flow.of(pairs)))

    def value(self, occupancy: ArrayLike) -> float:
        _, form, value, _ = self._evaluate(occupancy)
        return value + form.constant

    def gradient(self, occupancy: ArrayLike) -> Floats:
        shape, form, _, slope = self._evaluate(occupancy)
        return outer(fill(form.cost(slope), shape))

    def __getstate__(self) -> dict[str, Any]:
        # A form holds closures, which cannot be sent to workers.
        return vars(self) | {"_last": None}


class Sum(Structured):
    """A weighted sum of objectives, plus a constant."""

    def __init__(self, parts: list[tuple[float, Objective]], constant: float = 0.0) -> None:
        self.parts: list[tuple[float, Objective]] = []
        self.constant = constant
        for weight, part in parts:
            if isinstance(part, Sum):
                self.parts += [(weight * w, p) for w, p in part.parts if weight]
                self.constant += weight * part.constant
            elif weight:
                self.parts.append((weight, part))
        self.linear = all(part.linear for _, part in self.parts)

    def build(self, shape: Shape) -> Form:
        forms = [(weight, part.form(shape)) for weight, part in self.parts]
        terms = [replace(t, weight=w * t.weight) for w, form in forms for t in form.terms]
        return Form(terms, self.constant + sum(w * form.constant for w, form in forms))

    def __repr__(self) -> str:
        shown = [repr(part) if w == 1 else f"{w:g} * {part!r}" for w, part in self.parts]
        if self.constant or not shown:
            shown.append(f"{self.constant:g}")
        return " + ".join(shown)


class Custom(Objective):
    """Your own convex objective, from two functions of a read-only occupancy [N, X, A].

    Test it with `check_objective`.

    >>> squares = Custom(lambda mu: float((mu**2).sum()), gradient=lambda mu: 2 * mu)
    >>> (3 * squares + 1).value([[[0.5, 0.5]]])
    2.5
    """

    def __init__(
        self, value: Callable[[Floats], float], gradient: Callable[[Floats], ArrayLike]
    ) -> None:
        if not (callable(value) and callable(gradient)):
            raise InputError("Custom takes two functions of an occupancy: value and gradient")
        self._value, self._gradient = value, gradient

    def value(self, occupancy: ArrayLike) -> float:
        return self._value(np.asarray(occupancy))

    def gradient(self, occupancy: ArrayLike) -> Floats:
        return np.asarray(self._gradient(np.asarray(occupancy)))


def as_objective(objective: Any, name: str = "objective") -> Objective:
    """Accept anything that has `value` and `gradient`."""
    if isinstance(objective, Objective):
        return objective
    if not (hasattr(objective, "value") and hasattr(objective, "gradient")):
        raise InputError(
            f"{name} must have .value and .gradient, which {type(objective).__name__} lacks; "
            "for an array of costs, use objectives.Linear(cost)"
        )
    return Custom(objective.value, objective.gradient)
