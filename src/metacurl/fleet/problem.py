"""One day's look-ahead as a problem for the learner: a start, an objective and a limit."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from metacurl.fleet.calendar import Day
from metacurl.fleet.costs import Tariff
from metacurl.fleet.devices import Present
from metacurl.fleet.fleet import Fleet
from metacurl.model import MDP, sweeps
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
        effects = [g.effects(law[: steps - 1]) for g, law in zip(fleet.groups, laws, strict=True)]
        # Powers that do not depend on the step are kept once, which halves the solver's reading.
        rows = steps if any(len(each.power) > 1 for each in effects) else 1
        power, squared, cost = (outer(np.zeros((n, actions, states))) for n in (rows, rows, steps))
        groups = zip(fleet.groups, self.parts, presents, laws, effects, strict=True)
        for group, part, present, law, own in groups:
            counts[part] = group.population(day, present, law[0]) + _TRACE
            pairs = np.s_[: steps - 1, part, : group.commands.shape[1]]
            # M devices that act alone add about (1 - 1/M) of their squared powers to load ** 2.
            squared[pairs] = own.power_squared * max(1 - 1 / counts[part].sum(), 0)
            power[pairs], cost[pairs] = own.power, own.service_cost
        size = counts.sum()
        self.initial = counts / size
        self._mdp, self._power = estimate.starting_from(self.initial), size * power

        usual = sweeps.forward(self._mdp, self._mdp.uniform).pairs
        self.typical_load = float(_mean(self._power, usual)[-calendar.slots_a_day :].mean())
        drawn = _mean(power, usual).sum() + 1e-300
        self.typical_power = float(_mean(squared, usual).sum() / drawn)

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
            weights = np.append(curvature[:-1], 0.0)
            self.objective += Tracking(self._power[:, None], 0.0, weights=weights)

    def expected_load(self, policy: Floats) -> Floats:
        """The kW at each step but the last."""
        return _mean(self._power, sweeps.forward(self._mdp, inner(policy)).pairs)

    def limit(self, load: Floats) -> Limit:
        """At most this many kW, on average, at each step."""
        return Limit(self._power[:, None], np.append(load[:-1], np.inf), name="capacity_kw")


def _mean(values: Floats, pairs: Floats) -> Floats:
    return np.einsum("...ax,...ax->...", pairs, inner(values))[:-1]
