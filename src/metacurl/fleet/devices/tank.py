"""The physics of a fully mixed hot-water tank, for the planner's model and the replay alike."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from metacurl.fleet.devices.settings import HeaterSettings
from metacurl.model.machine import compiled
from metacurl.model.validation import Floats

KWH_PER_LITRE_KELVIN = 4.186 / 3600
TICK_HOURS = 5 / 60
_DEADBAND = 0.2  # of the band; it keeps the element from chattering at either end


class Heating(NamedTuple):
    """One step of each tank. Energies are in kWh."""

    temperature: Floats
    running: Floats  # 1 where the element is on at the end
    heat: Floats
    unmet: Floats
    switches: Floats


@compiled
def _advance(
    state: Any, demand: Any, low: Any, high: Any, capacity: float, power: float, loss: float,
    room: float, usable: float,
) -> None:  # fmt: skip
    for tank in range(len(demand)):
        temperature, running = state[0, tank], state[1, tank]
        for wanted in demand[tank]:
            stored = capacity * (temperature - usable)
            served = min(wanted, max(stored, 0.0))
            temperature -= (served + loss * (temperature - room)) / capacity
            on = temperature < (high[tank] if running else low[tank])
            heat = min(power, capacity * (high[tank] - temperature)) if on else 0.0
            temperature += heat / capacity
            state[2, tank] += heat
            state[3, tank] += wanted - served
            state[4, tank] += on and not running
            running = 1.0 if heat == power else 0.0
        state[0, tank], state[1, tank] = temperature, running


@dataclass(frozen=True)
class Tank:
    """A thermostat starts the element below a low temperature, and stops it at a high one."""

    options: HeaterSettings
    litres: float

    @property
    def capacity(self) -> float:
        """kWh per kelvin."""
        return self.litres * KWH_PER_LITRE_KELVIN

    def demand(self, litres: Floats) -> Floats:
        """The kWh in metered water, taken to be drawn at the bottom of the band."""
        return litres * KWH_PER_LITRE_KELVIN * (self.options.band_c[0] - self.options.inlet_c)

    def thresholds(self, heat: ArrayLike) -> tuple[Floats, Floats]:
        """Told to heat, a tank is kept at the top of its band, and otherwise at the bottom."""
        bottom, top = self.options.band_c
        margin = _DEADBAND * (top - bottom)
        return np.where(heat, top - margin, bottom), np.where(heat, top, bottom + margin)

    def step(
        self, temperature: ArrayLike, running: ArrayLike, litres: Floats, low: ArrayLike,
        high: ArrayLike,
    ) -> Heating:  # fmt: skip
        """Advance through the ticks of `litres`, [tank, tick]."""
        options, state = self.options, np.zeros((len(Heating._fields), len(litres)))
        state[0], state[1] = temperature, running
        _advance(
            state, self.demand(litres), np.full(len(litres), low), np.full(len(litres), high),
            self.capacity, options.power_kw * TICK_HOURS, options.loss_w_per_k * TICK_HOURS / 1000,
            options.room_c, options.usable_c,
        )  # fmt: skip
        return Heating(*state)
