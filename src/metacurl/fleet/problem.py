"""One day's look-ahead as a problem for the learner: a start, an objective and a limit."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from metacurl.fleet.calendar import Day
from metacurl.fleet.costs import Tariff
from metacurl.fleet.devices import Present
from metacurl.fleet.fleet import Fleet
from metacurl.model import MDP, sweeps
from metacurl.model.arithmetic import dot
from metacurl.model.layout import inner, outer
from metacurl.model.validation import Floats
from metacurl.objectives import Linear, Objective, Tracking
from metacurl.offline import Limit

_TRACE = 1e-7  # of a device in every state, so that the plan has an answer for each


class Problem:
    """The groups' states lie end to end. The last step only values what is then still owed."""

    def __init__(
        self,
        fleet: Fleet,
        day: Day,
        presents: Sequence[Present],
        laws: Sequence[Floats],
        estimate: MDP,
    ) -> None:
        calendar, (steps, states, actions) = fleet.calendar, fleet.dynamics.shape
        ends = np.cumsum([0, *(group.grid.size for group in fleet.groups)]).tolist()
        self.parts = [slice(*span) for span in pairwise(ends)]
        counts = np.empty(states)
        power, squared, cost = (outer(np.zeros((steps, actions, states))) for _ in range(3))
        for group, part, present, law in zip(fleet.groups, self.parts, presents, laws, strict=True):
            counts[part] = group.population(day, present, law[0]) + _TRACE
            effects, pairs = (
                group.effects(law[: steps - 1]),
                np.s_[:-1, part, : group.commands.shape[1]],
            )
            # M devices that act alone add about (1 - 1/M) of their squared powers to load ** 2.
            squared[pairs] = effects.power_squared * max(1 - 1 / counts[part].sum(), 0)
            power[pairs], cost[pairs] = effects.power, effects.service_cost
        size = counts.sum()
        self.initial = counts / size
        self._mdp, self._power = estimate.starting_from(self.initial), size * power

        usual = sweeps.forward(self._mdp, self._mdp.uniform).pairs
        self.typical_load = float(self._load(usual)[-1 - calendar.slots_a_day : -1].mean())
        drawn = dot(usual, inner(power)) + 1e-300
        self.typical_power = dot(usual, inner(squared)) / drawn

        def signal(name: str) -> Floats:
            return fleet.market.forecast(name, day.first, steps)

        self.base_load = signal("base_load")
        self.tariff = Tariff.of(
            fleet.settings.objective, signal, fleet.devices(day), calendar.hours
        )
        curvature, slope = self.tariff.polynomial()
        cost += slope[:, None, None] * power + curvature[:, None, None] * squared
        # Later energy costs about what one more kWh does on an ordinary day.
        marginal = (slope + 2 * curvature * self.typical_load)[-calendar.slots_a_day :]
        for group, part in zip(fleet.groups, self.parts, strict=True):
            owed = marginal.mean() * group.owed_kwh + curvature[-1] * group.owed_squares
            cost[-1, part] = owed[:, None] / calendar.hours
        self.objective: Objective = Linear(size * cost)
        if curvature.any():
            self.objective += Tracking(self._power[:, None], 0.0, weights=curvature)

    def _load(self, pairs: Floats) -> Floats:
        return np.einsum("nax,nax->n", pairs, inner(self._power))

    def expected_load(self, policy: Floats) -> Floats:
        """The kW at each step."""
        return self._load(sweeps.forward(self._mdp, inner(policy)).pairs)

    def limit(self, load: Floats) -> Limit:
        """At most this many kW, on average, at each step."""
        return Limit(self._power[:, None], np.append(load[:-1], np.inf), name="capacity_kw")
