"""Water heaters: the planner's model of a tank.

The state is the temperature, the action is whether to heat, and the noise is the step's draw.
"""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from metacurl.errors import InputError
from metacurl.fleet.calendar import Day
from metacurl.fleet.devices.base import Effects, Group, Present, Setting, mean_over_noise
from metacurl.fleet.devices.grid import Grid
from metacurl.fleet.devices.heating import Draws, Homes
from metacurl.fleet.devices.present import numbers, state_table
from metacurl.fleet.devices.settings import HeaterSettings
from metacurl.fleet.devices.tank import TICK_HOURS, Heating, Tank
from metacurl.fleet.inputs import read_draws
from metacurl.model import Dynamics
from metacurl.model.validation import Floats

_MOST_HOMES = 500_000
_CELLS = 51
_DRAWS = np.array([0, 0.01, 0.03, 0.07, 0.13, 0.2, 0.3, 0.42, 0.56, 0.75, 1, 1.5])  # of the tank


class Heaters(Group):
    kind = "water-heater"
    rules = ("thermostat", "night_timer", "cheapest_hours")
    command = "chance"
    subject = "home"
    habit = "litres drawn, per home and day"

    def __init__(self, name: str, setting: Setting, options: HeaterSettings) -> None:
        super().__init__(name, setting)
        self.options, self._tank = options, Tank(options, options.volume_l)
        self.history = self.read(read_draws, options.history)
        if (homes := len(self.history["device"].cat.categories)) > _MOST_HOMES:
            raise InputError(
                f"[[devices]] {name}: the history has {homes:,} homes, and the limit is "
                f"{_MOST_HOMES:,}. Check the device column, or split them into groups."
            )
        self.draws = Draws(self.history, self.calendar)
        self.span = float(self.draws.time[0]), float(self.draws.time[-1])
        self.identity = {"volume_l": options.volume_l}

        top = options.band_c[1]
        cells = np.linspace(options.usable_c, top, _CELLS)
        cold = np.linspace(options.inlet_c, options.usable_c, 8, endpoint=False)
        self.grid = Grid(temperature_c=np.append(cold, cells))
        self._noise = Grid(litres=options.volume_l * _DRAWS)
        self.commands = np.tile([0.0, 1.0], (self.grid.size, 1))
        self.owed_kwh = self._tank.capacity * (top - self.grid.points[0])
        self.habit_size = self._noise.points[0]
        self.usual_noise = self._noise.count(
            1, 0, 0.6 * options.volume_l / self.calendar.slots_a_day
        )[0]

    @cached_property
    def _outcomes(self) -> Heating:
        """Each as [X, A, E], with the draw spread over the first quarter of an hour."""
        temperature, heat, litres = np.meshgrid(
            self.grid.points[0], [False, True], self._noise.points[0], indexing="ij"
        )
        ticks = np.arange(round(self.calendar.hours / TICK_HOURS)) < 3
        draws, thresholds = litres.reshape(-1, 1) * ticks / 3, self._tank.thresholds(heat.ravel())
        result = self._tank.step(temperature.ravel(), 0, draws, *thresholds)
        return Heating(*(column.reshape(heat.shape) for column in result))

    @cached_property
    def dynamics(self) -> Dynamics:
        return self.dynamics_from(self._outcomes.temperature)

    def devices(self, day: Day) -> int:
        return len(self.draws.homes(day, day.first))

    def tally(self, day: Day) -> Floats:
        homes = self.draws.homes(day, day.end)
        litres = self.draws.litres(day, homes).sum(axis=2)
        steps = np.arange(len(day.steps))[:, None]
        metered = self.draws.first_step[homes] <= day.first + steps
        return self._noise.count(len(steps), steps, litres, weight=metered)

    def effects(self, law: Floats) -> Effects:
        power = self._outcomes.heat / self.calendar.hours
        return mean_over_noise(law, power, self.options.discomfort_cost * self._outcomes.unmet)

    def replay(self, period: range) -> Homes:
        return Homes(self.draws, self.grid, self.options, self.setting)

    def subjects(self, period: range) -> pd.DataFrame:
        return pd.DataFrame({"device": self.draws.ids})

    def read_present(self, file: Any, day: Day) -> Present:
        return (numbers(state_table(file, "temperature"), "temperature", "°C", most=100),)
