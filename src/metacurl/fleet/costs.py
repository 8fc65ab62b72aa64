"""What a load costs. The planner, the hindsight optimum and the accounts all read it here."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from metacurl.fleet.settings import ObjectiveSettings
from metacurl.model.validation import Floats


@dataclass(frozen=True)
class Tariff:
    """Each step's cost, as a sum of named parts: slope * load, or weight * (load - centre) ** 2."""

    slopes: dict[str, Floats]
    squares: dict[str, tuple[Floats, Floats]]  # weight, centre
    room: Floats | None  # the capacity less the base load, in kW

    @classmethod
    def of(
        cls, objective: ObjectiveSettings, signal: Callable[[str], Floats], devices: ArrayLike,
        hours: float,
    ) -> "Tariff":  # fmt: skip
        price, base_load = signal("price"), signal("base_load")
        scale = hours / np.broadcast_to(devices, price.shape)
        slopes = {"energy_cost": hours * price}
        squares = {"congestion_cost": (objective.congestion * scale, np.zeros(len(price)))}
        if objective.carbon_price:
            slopes["carbon_cost"] = hours * objective.carbon_price * signal("carbon")
        if objective.flatten:
            squares["flatten_cost"] = objective.flatten * scale, -base_load
        if objective.follow:
            squares["follow_cost"] = objective.follow * scale, signal("target")
        room = None if objective.capacity_kw is None else objective.capacity_kw - base_load
        return cls(slopes, squares, room)

    def parts(self, load: Floats) -> dict[str, Floats]:
        linear = {name: slope * load for name, slope in self.slopes.items()}
        return linear | {name: w * (load - c) ** 2 for name, (w, c) in self.squares.items()}

    def polynomial(self) -> tuple[Floats, Floats]:
        """(a, b) such that a step costs a * load ** 2 + b * load, plus a constant."""
        weights, centres = np.array(list(self.squares.values())).swapaxes(0, 1)
        linear = np.sum(list(self.slopes.values()), axis=0)
        return weights.sum(axis=0), linear - 2 * (weights * centres).sum(axis=0)
