"""A mirror step that takes some terms, and all limits, exactly instead of by their gradient.

The step minimises gain * (<smooth slope, mu> + h(mu)) + the divergence from the last policy. Its
dual, h*(y) - soft value / gain, is smooth in the slope y of h, and L-BFGS minimises that.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from metacurl.model.arithmetic import dot, dot_of_change, plus
from metacurl.model.validation import Floats
from metacurl.objectives.terms import Form
from metacurl.offline.lbfgs import two_loops
from metacurl.offline.limits import Limits
from metacurl.offline.response import ROUNDING, Responder, Response

_REMEMBERED = 10_000  # numbers in each of the three arrays of L-BFGS, within 8 to 60 moves


class _Trial(NamedTuple):
    slope: Floats  # y
    response: Response
    dual: float
    gradient: Floats  # of the dual: the readings that y asks for, less those that it gets
    conjugate: float
    wanted: Floats
    bend: Floats


class Proximal:
    """Keeps the slope and what it has learnt of the dual's curvature from one step to the next."""

    def __init__(
        self, respond: Responder, form: Form, limits: Limits, slope: Floats, fines: Floats
    ) -> None:
        """`fines` say what a unit of excess over each limit is worth, apart from its price."""
        self._respond, self._form, self._limits, self._fines = respond, form, limits, fines
        self.slope, self._tail = slope, slice(respond.form.size - form.size, None)
        memory = min(max(_REMEMBERED // form.size, 8), 60)
        # Moves of y, and the changes that they made to the wanted and, per gain, the real readings.
        self._pairs, self._stored = np.zeros((3, memory, form.size)), 0
        self._scale = 1.0
        self._unfinished: tuple[Response, float, _Trial] | None = None

    def merit(self, readings: Floats) -> float:
        """What breaking the limits costs: enough that it never pays."""
        limits = self._limits
        return float((2 * limits.part(self.slope) + self._fines) @ limits.excess(readings))

    def solve(
        self, start: Response, smooth: Floats, gain: float, until: int
    ) -> tuple[Response, bool]:
        """The step from `start`, and whether it was finished within the count `until`."""

        def attempt(slope: Floats) -> _Trial:
            response = self._respond(plus(start.total, gain, np.concatenate((smooth, slope))))
            conjugate, wanted, bend = self._form.conjugate(slope)
            gradient = wanted - response.readings[self._tail]
            dual = conjugate - response.value / gain
            return _Trial(slope, response, dual, gradient, conjugate, wanted, bend)

        last = self._unfinished
        trial = last[2] if last and last[0] is start and last[1] == gain else attempt(self.slope)
        while not (finished := self._accurate(trial, start, gain)) and self._respond.count < until:
            new = self._line_search(trial, self._direction(trial, gain), attempt)
            if new is None:
                # Either the remembered curvature misleads, or only rounding is left to gain.
                finished, trial = not self._stored, attempt(trial.slope)
                self._stored, self._scale = 0, 1.0
                break
            self._remember(trial, new, gain)
            trial = new
        self.slope, self._unfinished = trial.slope, (start, gain, trial)
        return trial.response, finished

    def _line_search(
        self, trial: _Trial, direction: Floats, attempt: Callable[[Floats], _Trial]
    ) -> _Trial | None:
        # Where a limit is out of reach the dual is flat, and a Newton step on its price is wild.
        trusted = 2 * self._limits.part(trial.slope) + 10 * self._fines
        length = 1 / (-self._limits.part(direction) / trusted).max(initial=1.0)
        rounding = ROUNDING * (abs(trial.conjugate) + abs(trial.dual))
        for _ in range(12):
            slope = plus(trial.slope, -length, direction)
            np.maximum(prices := self._limits.part(slope), 0.0, out=prices)
            promised = dot_of_change(trial.gradient, trial.slope, slope)
            if not promised > 0:
                length /= 4
                continue
            new = attempt(slope)
            if new.dual - trial.dual <= rounding - 1e-4 * promised:
                return new
            length *= min(max(promised / (2 * (new.dual - trial.dual + promised)), 0.1), 0.5)
        return None

    def _accurate(self, trial: _Trial, start: Response, gain: float) -> bool:
        """Whether the step's own gap is small beside the progress that it makes."""
        readings = trial.response.readings[self._tail]
        value, paid = self._form.value(readings), dot(trial.slope, readings)
        gap = value + trial.conjugate - paid + self.merit(readings)
        return gap - ROUNDING * abs(paid) <= trial.response.divergence(start) / gain

    def _direction(self, trial: _Trial, gain: float) -> Floats:
        readings = trial.response.readings[self._tail]
        variance = self._form.variance(np.maximum(readings, trial.wanted))
        stiffness = trial.bend + 0.2 * gain * variance
        # A limit that no policy can move has no curvature of its own.
        limits = self._limits
        limits.part(stiffness)[...] += 1e-6 * gain * limits.units**2
        # Prices that a plain step would take below 0 go to 0, and stay out of the rest.
        prices = limits.part(trial.slope)
        plain_step = min(self._scale, 1.0) * limits.part(trial.gradient) / limits.part(stiffness)
        falling = prices <= plain_step
        limits.part(stiffness)[falling] = np.inf
        direction, weights = np.empty(len(stiffness)), np.empty((2, self._pairs.shape[1]))
        self._scale = two_loops(
            self._pairs,
            self._stored,
            gain,
            1 / stiffness,
            self._scale,
            trial.gradient,
            direction,
            weights,
        )
        limits.part(direction)[falling] = prices[falling]
        return direction

    def _remember(self, old: _Trial, new: _Trial, gain: float) -> None:
        move, wanted, real = self._pairs[:, self._stored % self._pairs.shape[1]]
        np.subtract(new.slope, old.slope, out=move)
        np.subtract(new.wanted, old.wanted, out=wanted)
        real[...] = (old.response.readings[self._tail] - new.response.readings[self._tail]) / gain
        self._stored += 1
