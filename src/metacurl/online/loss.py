"""An objective as the learners use it."""

from dataclasses import replace
from threading import Lock

import numpy as np

from metacurl.errors import InputError
from metacurl.model.arithmetic import dot
from metacurl.model.layout import Flow, Layer
from metacurl.model.validation import Floats, Shape
from metacurl.objectives import Objective, as_objective
from metacurl.objectives.base import Structured
from metacurl.objectives.terms import Form, Term


class Loss(Structured):
    """An objective that is finite everywhere, and that threads may share.

    An estimate can send mass where the true model sends none, so a zero in the target of a KL
    is charged as a very small number would be, and not without limit.
    """

    def __init__(self, objective: Objective, shape: Shape, name: str = "objective") -> None:
        form, lock = as_objective(objective, name).form(shape), Lock()
        self.name, self.linear, self.constant = name, form.linear, form.constant
        self._form = Form([_finite(term, lock) for term in form.terms], form.constant)

    @classmethod
    def of(cls, objective: Objective, shape: Shape, name: str = "objective") -> "Loss":
        return objective if isinstance(objective, cls) else cls(objective, shape, name)

    def build(self, shape: Shape) -> Form:
        return self._form

    def at(self, flow: Flow) -> float:
        """The value less the constant, which would only blur the differences between experts."""
        return self._checked(flow)[0]

    def cost(self, flow: Flow, rate: float = 1.0) -> list[Layer]:
        """rate * the gradient, as the sweeps take it."""
        return self._form.cost(rate * self._checked(flow)[1])

    def _checked(self, flow: Flow) -> tuple[float, Floats]:
        value, slope = self._form.evaluate(self._form.read(flow))
        if not np.isfinite(value):
            raise InputError(f"the {self.name}'s value is {value}, but must be a finite number")
        return value, slope


def _finite(term: Term, lock: "Lock") -> Term:
    def function(reading: Floats, slope: Floats, *data: Floats) -> float:
        with lock:  # a user's functions need not be safe to call from two threads
            value = term.function(reading, slope, *data)
        if term.infinite is not None:  # a KL, whose slope is log(mass / target) + 1
            return dot(reading, slope) - reading.sum()
        return value

    def value(reading: Floats) -> float:
        with lock:
            return term.value(reading)  # type: ignore[misc]

    return replace(term, function=function, value=term.value and value, infinite=None)
