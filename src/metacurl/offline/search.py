"""One run of the solver: which terms are taken exactly, the lower bounds, and when to stop."""

import math
from collections.abc import Sequence

import numpy as np

from metacurl.model import MDP, sweeps
from metacurl.model.arithmetic import dot
from metacurl.model.layout import Layer, outer
from metacurl.model.validation import Floats
from metacurl.objectives.terms import Form
from metacurl.offline.descent import Descent
from metacurl.offline.limits import Limits
from metacurl.offline.proximal import Proximal
from metacurl.offline.reachable import Reachable
from metacurl.offline.response import ROUNDING, Responder
from metacurl.offline.solution import Solution

_GRADIENT_STEPS = 40


class Search:
    """Drives a `Descent` until its answer is certified.

    Gradient steps are cheap and settle easy problems. Exact steps converge faster in the end, so
    terms that have a conjugate are handed over to them after a while, or at once with limits.
    """

    def __init__(self, mdp: MDP, objective: Form, limits: Limits, prior: Sequence[Layer]) -> None:
        self.mdp, self.limits, self._constant = mdp, limits, objective.constant
        self._part = part = Reachable(mdp)
        mdp, terms, self._limited = part.mdp, part.form(objective).terms, part.form(limits.form)
        self._smooth = Form([term for term in terms if not term.conjugate])
        self._exact = Form([*(term for term in terms if term.conjugate), *self._limited.terms])
        self.form = Form([*self._smooth.terms, *self._exact.terms])
        self._respond = Responder(mdp, self.form, part.cost(prior))
        self.descent = Descent(self._respond)
        self._uniform = self.descent.point
        if prior:
            self._uniform = self.form.read(sweeps.forward(mdp, mdp.uniform))
        self._uniform_value = self.form.value(self._uniform)
        self.lower, self.wanted = -np.inf, 0.0  # the best bound, and the gap at which to stop
        self.within_limits = self.infeasible = False
        self.history: list[tuple[int, float, float]] = []
        self._bound(self._uniform, None)
        self._reach = self._uniform_value - self.lower
        if self._reach <= self._rounding:  # a constant, whose own value may be mere rounding
            self._reach = self._rounding / ROUNDING or 1.0
        self.descent.rate = 3 * mdp.horizon / self._reach
        if limits.constraints:
            limits.choose_units(self._uniform)
            self._hand_over()

    @property
    def iterations(self) -> int:
        return self._respond.count

    def _hand_over(self) -> None:
        slope = self._exact.evaluate(self.descent.recent_point[self._smooth.size :])[1]
        fines = 0.1 * self._reach / self.limits.units / max(len(self.limits.units), 1) ** 0.5
        exact = Proximal(self._respond, self._exact, self.limits, slope, fines)
        self.descent.hand_over(self._smooth, exact)

    def _bound(self, point: Floats, exact_slope: Floats | None) -> None:
        """Raise the lower bound with a plane that lies below the objective within the limits."""
        offset, slope = self.descent.smooth.evaluate(point)
        offset -= dot(slope, point[: len(slope)])
        if exact_slope is not None:
            offset -= self._exact.conjugate(exact_slope)[0]
            slope = np.concatenate((slope, exact_slope))
        least = sweeps.least_cost(self._part.mdp, self.form.cost(slope))
        if offset + least > self.lower:
            self.lower, self.prices = offset + least, self.limits.part(slope)
            self._rounding = ROUNDING * self.mdp.horizon**0.5 * (abs(offset) + abs(least))

    def run(self, tolerance: float, iterations: int) -> bool:
        """Go on to about this many iterations in all; True if the tolerance is met."""
        while not self._certify(tolerance):
            if self.iterations >= iterations or self.infeasible:
                return False
            if self.iterations >= _GRADIENT_STEPS and self._exact.size and not self.descent.exact:
                self._hand_over()
            ends = iterations, _GRADIENT_STEPS, self.iterations + self._stride()
            until = min(end for end in ends if end > self.iterations)
            while self.iterations < until:
                self.descent.step(until)
        return True

    def _stride(self) -> int:
        """The steps until the next certificate, which itself costs a step or two."""
        decades = math.log10(max(self.history[-1][2] / (self.wanted or math.inf), 1.0))
        surely_needed = int(min(3 * decades, 4 + self.iterations))  # a decade takes three or more
        return 4 + min(max(surely_needed, self.iterations // 16), 12)

    def _certify(self, tolerance: float) -> bool:
        descent, limits, exact = self.descent, self.limits, self.descent.exact
        if descent.point is not self._uniform or self.iterations:
            self._bound(descent.point, exact.slope if exact else None)
        if self.iterations and not descent.smooth.linear:
            self._bound(descent.recent_point, descent.recent_slope)
        gap = max(descent.value - self.lower, 0.0)
        self.history.append((self.iterations, descent.value + self._constant, gap))
        # The uniform policy may break the limits, and is then charged their prices.
        reach = self._uniform_value + float(self.prices @ limits.excess(self._uniform)) - self.lower
        self.wanted = max(tolerance * reach, self._rounding)
        # Longer steps than this gain nothing that is wanted, and only make the dual harder.
        descent.longest = 10 * self.mdp.horizon / max(self.wanted, 1e-12 * self._reach)
        excess = limits.excess(descent.point)
        self.within_limits = limits.tolerate(excess, tolerance)
        if exact and not self.within_limits:
            self.infeasible = self._proves_infeasible(limits.part(exact.slope))
        return self.within_limits and max(gap, float(self.prices @ excess)) <= self.wanted

    def _proves_infeasible(self, weights: Floats) -> bool:
        """Whether every policy breaks this weighted sum of the limits."""
        limits = self.limits
        allowed = limits.form.conjugate(weights)[0] + 1e-9 * float(weights @ limits.units)
        if float(weights @ limits.part(self.descent.point)) <= allowed:
            return False
        return sweeps.least_cost(self._part.mdp, self._limited.cost(weights)) > allowed

    def solution(self) -> Solution:
        _, value, gap = self.history[-1]
        pairs = self._part.spread(self.descent.pairs)
        return Solution(
            policy=outer(self.mdp.conditional(pairs)),
            occupancy=outer(pairs),
            value=value,
            gap=gap,
            iterations=self.iterations,
            history=np.array(self.history),
            prices=self.limits.split(self.prices),
            violation=float(self.limits.excess(self.descent.point).max(initial=0.0)),
        )
