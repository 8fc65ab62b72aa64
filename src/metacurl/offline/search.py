"""One run of the solver: descent, lower bounds, prices of limits, and when to stop."""

from collections.abc import Sequence

import numpy as np

from metacurl.model import MDP, sweeps
from metacurl.model.layout import Layer, outer
from metacurl.model.validation import Floats
from metacurl.offline.descent import ROUNDING, Descent
from metacurl.offline.lagrangian import Lagrangian
from metacurl.offline.solution import Solution


def least_cost(mdp: MDP, cost: Sequence[Layer]) -> float:
    return float(sweeps.best_response(mdp, cost)[1][0] @ mdp.initial)


class Search:
    """Drives a `Descent` until its answer is certified."""

    def __init__(self, mdp: MDP, function: Lagrangian, prior: Sequence[Layer]) -> None:
        self.mdp, self.function = mdp, function
        self.descent = descent = Descent(mdp, function, prior)
        self.uniform = descent.point
        if prior:
            self.uniform = function.form.read(sweeps.forward(mdp, mdp.uniform))
        self.lower, self.prices, self.iterations = -np.inf, function.prices, 0
        self.history: list[tuple[int, float, float]] = []
        self.infeasible = False
        self.uniform_value = function.objective.evaluate(self.uniform)[0]
        self._bound(self.uniform, function.prices)
        reach = self.uniform_value - self.lower
        if reach <= self._rounding:
            reach = abs(self.uniform_value) or 1.0
        descent.rate = 3 * mdp.horizon / reach
        if function.constraints:
            function.choose_units(self.uniform)
            sizes = [np.full(part.size, part.size) for part in function.split(function.units)]
            function.stiffness = 3 * reach / np.concatenate(sizes) / function.units**2
            descent.refresh()
        self._last_excess = np.inf

    def _bound(self, point: Floats, prices: Floats) -> float:
        slope, offset = self.function.tangent(point, prices)
        least = least_cost(self.mdp, self.function.form.cost(slope))
        if offset + least > self.lower:
            self.lower, self.prices = offset + least, prices
            self._rounding = ROUNDING * np.sqrt(self.mdp.horizon) * (abs(offset) + abs(least))
        return offset + least

    def run(self, tolerance: float, iterations: int) -> bool:
        """Go on to this many iterations in all; True if the tolerance is met."""
        descent, function = self.descent, self.function
        while True:
            if self._certify(tolerance):
                return True
            if self.iterations >= iterations or self.infeasible:
                return False
            if function.constraints:
                self._reprice()
            for _ in range(min(iterations - self.iterations, 4 + min(self.iterations // 16, 12))):
                descent.step()
                self.iterations += 1

    def _certify(self, tolerance: float) -> bool:
        descent, function = self.descent, self.function
        self.value = descent.value
        if function.constraints:
            self.value = function.objective.evaluate(descent.point)[0]
        self._latest = -np.inf
        if descent.point is not self.uniform:
            self._latest = max(
                self._bound(descent.point, descent.slope[function.limits]),
                self._bound(descent.recent_point, descent.recent_prices),
            )
        self.history.append((self.iterations, self.value, max(self.value - self.lower, 0.0)))
        # The uniform policy may break the limits, and is then charged their prices.
        reach = self.uniform_value + float(self.prices @ function.excess(self.uniform)) - self.lower
        self.wanted = max(tolerance * reach, self._rounding)
        excess = function.excess(descent.point)
        self.within_limits = bool((excess <= max(tolerance, 1e-12) * function.units).all())
        return (
            self.within_limits
            and max(self.value - self.lower, float(self.prices @ excess)) <= self.wanted
        )

    def _reprice(self) -> None:
        """Move the prices, and stiffen the penalty if it is what holds the descent back."""
        descent, function = self.descent, self.function
        pushed = descent.slope[function.limits]
        pull = 0.5 * ((pushed - function.prices) ** 2 / function.stiffness).sum()
        inner_gap = descent.value - self._latest + pull
        excess = function.excess(descent.point) / function.units
        if inner_gap <= 2 * pull and excess.max() > 0.5 * self._last_excess:
            function.stiffness = function.stiffness * 2
        if excess.max() > 0.9 * self._last_excess:
            self.infeasible = self._proves_infeasible(excess / function.units)
        function.prices = pushed
        self._last_excess = excess.max()
        descent.refresh()

    def _proves_infeasible(self, weights: Floats) -> bool:
        """Whether every policy breaks this weighted sum of the limits."""
        function = self.function
        slope = np.concatenate((np.zeros(function.objective.size), weights))
        allowed = weights[weights > 0] @ (function.at_most + 1e-9 * function.units)[weights > 0]
        return least_cost(self.mdp, function.form.cost(slope)) > allowed

    def solution(self) -> Solution:
        function, pairs = self.function, self.descent.pairs
        constant = function.objective.constant
        return Solution(
            policy=outer(self.mdp.conditional(pairs)),
            occupancy=outer(pairs),
            value=float(self.value + constant),
            gap=float(self.history[-1][2]),
            iterations=self.iterations,
            history=np.array(self.history) + np.array([0, constant, 0]),
            prices=function.split(self.prices),
            violation=float(function.excess(self.descent.point).max(initial=0.0)),
        )
