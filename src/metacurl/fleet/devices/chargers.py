"""Electric cars: the planner's model of a charger.

A car's state is the time that it has left and its even rate, the constant power that would just
fill it by then. Its action is a speed, a multiple of that rate. A car at full rate has no slack,
so every state can be served, and a stay beyond the look-ahead keeps its rate: its pro-rata share.
"""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from metacurl.fleet.calendar import Day
from metacurl.fleet.devices.arrivals import Arrivals
from metacurl.fleet.devices.base import Effects, Group, Present, Setting, recent
from metacurl.fleet.devices.charging import Charging, car_states
from metacurl.fleet.devices.grid import Grid
from metacurl.fleet.devices.present import numbers, state_table
from metacurl.fleet.devices.sessions import Sessions
from metacurl.fleet.devices.settings import ChargerSettings
from metacurl.fleet.inputs import read_sessions
from metacurl.fleet.inputs.clock import as_index
from metacurl.fleet.inputs.table import NoRowsError
from metacurl.fleet.inputs.times import read_times
from metacurl.model import Dynamics, Moves
from metacurl.model.validation import Floats

_RATES = np.array([0, 0.03, 0.06, 0.1, 0.15, 0.21, 0.28, 0.37, 0.48, 0.62, 0.8, 1])  # of full power
_SPEEDS = np.array([0, 0.5, 1, 1.6, 2.6, 4.5, 1e3])
_IDLE = 0


class Chargers(Group):
    """Only the idle state feels the noise, whose outcome is the state in which a car arrives."""

    kind = "ev"
    rules = ("on_arrival", "even_spread", "cheapest_hours")
    command = "speed"
    habit = "kWh asked for, per unplugged car and day"
    subject = "session"
    lead = 1
    tracker = Arrivals

    def __init__(self, name: str, setting: Setting, options: ChargerSettings) -> None:
        super().__init__(name, setting)
        self.options = options
        self.history = self.read(read_sessions, options.history)
        self.sessions = Sessions.of(self.history, options, setting)
        self.span = float(self.sessions.start[0]), float(self.sessions.end.max())
        self.identity = {"power_kw": options.power_kw}

        hours = self.calendar.hours
        left = hours * np.arange(self.calendar.look_ahead + 1)
        self.grid = Grid(hours_left=left, even_kw=options.power_kw * _RATES)
        left, rate = (axis[:, None] for axis in self.grid.points)
        need = left * rate
        least = (need - options.power_kw * (left - hours).clip(0)).clip(0) / hours
        self._power = np.clip(rate * _SPEEDS, least, np.minimum(options.power_kw, need / hours))
        self.commands = self._power / np.where(rate > 0, rate, 1)
        self.owed_kwh = self.habit_size = need[:, 0]
        self.owed_squares = (need * rate)[:, 0]
        self.usual_noise = np.eye(1, self.grid.size, _IDLE)[0]

    @cached_property
    def dynamics(self) -> Dynamics:
        states, actions = np.arange(self.grid.size), np.arange(len(_SPEEDS))
        left, rate = (axis[:, None] for axis in self.grid.points)
        later = (left - self.calendar.hours).clip(0)
        need = left * rate - self._power * self.calendar.hours
        successors, shares = self.grid.corners(later, need / np.where(later > 0, later, np.inf))
        shares[shares < 1e-12] = 0  # rounding must not add links
        # A car that leaves frees its charger in time for the next arrival.
        free = later[:, 0] == 0
        idle = Moves(states[free, None, None], actions[:, None], states, outcome=states)
        busy = Moves(states[~free, None], actions, successors[:, ~free], share=shares[:, ~free])
        return Dynamics.from_moves(
            [idle, busy], states=len(states), actions=len(actions), outcomes=len(states),
            horizon=self.calendar.look_ahead + 1,
        )  # fmt: skip

    def devices(self, day: Day) -> int:
        return self._known(day, day.first)

    def _known(self, day: Day, until: int) -> int:
        rows = recent(self.sessions.start, day, self.calendar, until)
        return int(np.count_nonzero(np.bincount(self.sessions.device[rows])))

    def tally(self, day: Day) -> Floats:
        """A car that plugs in during a step is shared between that step's start and its end."""
        cars = self.sessions.overlapping(day.first - 1, day.end)
        first, stay = np.floor(cars.start), cars.deadline - cars.start
        rate = np.minimum(cars.need / (stay * self.calendar.hours), cars.power)
        late = np.where(cars.deadline >= first + 1, cars.start - first, 0.0)
        left = np.where(late > 0, cars.deadline - first, stay)
        row = np.concatenate((first, first + 1)).astype(int) - day.first
        left, weight = np.concatenate((left, left - 1)), np.concatenate((1 - late, late))
        steps, today = len(day.steps), (row >= 0) & (row < len(day.steps))
        counts = self.grid.count(
            steps, row[today], left[today] * self.calendar.hours, np.tile(rate, 2)[today],
            weight=weight[today],
        )  # fmt: skip
        counts[:, : len(_RATES)] = 0

        # Arrivals are counted among unplugged cars only.
        stays = row + 1, row + np.maximum(np.rint(left), 1).astype(int)
        begun, ended = (np.bincount(rows.clip(0, steps), weight, steps + 1) for rows in stays)
        plugged = np.cumsum(begun - ended)[:steps]
        counts[:, _IDLE] = (self._known(day, day.end) - plugged - counts.sum(axis=1)).clip(0)
        return counts

    def effects(self, law: Floats) -> Effects:
        power = self._power[None]
        return Effects(power, power * np.maximum(power, self.options.min_power_kw), 0 * power)

    def population(self, day: Day, present: Present, law: Floats) -> Floats:
        cars = super().population(day, present, law)
        cars[: len(_RATES)] = 0
        idle = max(self.devices(day) - cars.sum(), 0)
        # Half of the first step's arrivals are still to come.
        return cars + idle * (law + self.usual_noise) / 2

    def table(self, policy: Floats) -> Floats:
        """The edges, where the speed has no meaning, repeat their neighbours for interpolation."""
        speeds = super().table(policy).reshape(len(policy), -1, len(_RATES))
        speeds[:, 0], speeds[:, :, 0] = speeds[:, 1], speeds[:, :, 1]
        speeds[:, 0, 0] = speeds[:, 1, 1]
        return speeds.reshape(len(policy), -1)

    def replay(self, period: range) -> Charging:
        return Charging(self.sessions, period, self.grid, self.options, self.setting)

    def subjects(self, period: range) -> pd.DataFrame:
        cars = self.sessions.within(period)
        rows = self.history.iloc[cars.row][["device", "plug_in", "plug_out"]]
        return rows.reset_index(drop=True).assign(need_kwh=cars.need)

    def read_present(self, file: Any, day: Day) -> Present:
        try:
            table = state_table(file, "departure", "energy")
        except NoRowsError:  # no car is plugged in
            return np.empty(0), np.empty(0)
        (departure,) = read_times(table, ["departure"], self.calendar.zone.key)
        table.refuse("departure", departure.unread, "is not a date and time. Correct it.")
        need, power = numbers(table, "energy", "kWh"), self.options.power_kw
        stay = (self.calendar.position(as_index(departure.utc)) - day.first) * self.calendar.hours
        return car_states(stay - self.options.reserve_hours, need, power)
