"""Electric cars: each real session, with its true energy and plug times."""

import numpy as np
import pandas as pd

from metacurl.fleet.calendar import Day, onward_from
from metacurl.fleet.devices import chance
from metacurl.fleet.devices.base import Present, Replay, Setting
from metacurl.fleet.devices.grid import Grid
from metacurl.fleet.devices.sessions import Sessions
from metacurl.fleet.devices.settings import ChargerSettings
from metacurl.model.validation import Floats, Ints
from metacurl.online.state import Arrays


def car_states(hours_left: Floats, need: Floats, power: Floats | float) -> Present:
    """Each car's time left and even rate. One that cannot be filled in time is at full rate."""
    left = np.maximum(hours_left, need / power)
    return left[left > 0], need[left > 0] / left[left > 0]


class Charging(Replay):
    """Steps the plugged-in cars. Whatever is asked of it, a car with no slack charges."""

    def __init__(
        self,
        sessions: Sessions,
        period: range,
        grid: Grid,
        options: ChargerSettings,
        setting: Setting,
    ) -> None:
        self._grid, self._options, self._setting = grid, options, setting
        self._hours = setting.calendar.hours
        # The planner must not see the end of the period, which the daily commands know nothing
        # of. So a session that crosses it runs twice: cut for the accounts, whole for the planner.
        cut, whole = sessions.within(period), sessions.within(onward_from(period.start))
        crossing = sessions.end[cut.row] > period.stop
        beyond = whole[(whole.start < period.stop) & (whole.end > period.stop)]
        cars = Sessions.joined([cut, beyond])
        order = np.argsort(cars.row, kind="stable")
        self._cars = cars[order]
        self._counted = order < len(cut.row)
        self._seen = ~np.append(crossing, np.zeros(len(beyond.row), bool))[order]
        self._ignoring = chance.uniform(self._cars.key, chance.ONCE) < options.ignoring
        self._need, self._paid = self._cars.need.copy(), np.zeros(len(order))
        self._next = int(np.count_nonzero(sessions.start[self._cars.row] < period.start))
        self._plugged = np.arange(self._next)

    def _known_cars(self) -> Ints:
        return self._plugged[self._seen[self._plugged]]

    def present(self, day: Day) -> Present:
        cars, rows = self._cars, self._known_cars()
        hours_left = (cars.deadline[rows] - day.first) * self._hours
        return car_states(hours_left, self._need[rows], cars.power[rows])

    def run(self, day: Day, control: str | Floats) -> Floats:
        cars, load = self._cars, np.zeros(len(day.steps))
        prices = self._setting.market.forecast("price", day.first, len(load))
        arrived = np.searchsorted(cars.start, np.arange(day.first, day.end) + 1).tolist()
        for index, step in enumerate(day.steps):
            rows = np.concatenate((self._plugged, np.arange(self._next, arrived[index])))
            self._next, end = arrived[index], cars.end[rows]
            energy = self._draw(rows, step, control if isinstance(control, str) else control[index])
            self._need[rows] -= energy
            self._paid[rows] += prices[index] * energy
            load[index] = energy[self._counted[rows]].sum() / self._hours
            self._plugged = rows[end > step + 1]
        return load

    def _draw(self, rows: Ints, step: int, control: str | Floats) -> Floats:
        """The kWh that each car takes in one step."""
        cars, need = self._cars, self._need[rows]
        start, deadline = np.maximum(cars.start[rows], step), cars.deadline[rows]
        full = cars.power[rows] * self._hours  # kWh in a whole step
        there = np.minimum(cars.end[rows], step + 1) - start
        even = need / np.maximum(deadline - start, 1e-9)
        if not isinstance(control, str):
            left, rate = (deadline - step) * self._hours, even / self._hours
            wanted = np.where(
                self._ignoring[rows], full, even * self._grid.look_up(control, left, rate)
            )
        elif control == "even_spread":
            wanted = even
        elif control == "cheapest_hours":
            wanted = (need - full * self._cheaper_steps(step, deadline)) / (step + 1 - start)
        else:
            wanted = full
        if self._options.min_power_kw:
            least = np.minimum(self._options.min_power_kw * self._hours, full)
            draws = chance.uniform(cars.key[rows], self._setting.calendar.seconds(step))
            wanted = np.where(wanted < least, least * (draws * least < wanted), wanted)
        # A car that leaves sooner than it said keeps its pace, as it does not know.
        planned = np.maximum(np.minimum(deadline, step + 1) - start, 1e-9)
        forced = (need - full * np.maximum(deadline - step - 1, 0)) / planned
        pace = np.minimum(np.maximum(wanted, np.maximum(forced, 0)), full)
        if self._options.min_power_kw:
            pace = np.where(pace > 1e-9, np.maximum(pace, least), 0)
        return np.minimum(pace * there, need)

    def _cheaper_steps(self, step: int, deadline: Floats) -> Floats:
        """How many of the steps between this one and each deadline are expected to be cheaper."""
        week = 7 * self._setting.calendar.slots_a_day
        prices = self._setting.market.forecast("price", step, week)
        cheaper = np.concatenate(([0], np.cumsum(prices < prices[0])))
        return np.interp(deadline - step, np.arange(week + 1), cheaper)

    def figures(self, price: float) -> dict[str, float]:
        cars, unmet = self._cars[self._counted], self._need[self._counted]
        unavoidable = cars.need - cars.power * self._hours * (cars.end - cars.start)
        shortfall = unmet - unavoidable.clip(0)
        figures = {"unmet_kwh": float(unmet.sum())}
        if (cars.deadline > cars.end).any():
            lost = shortfall[shortfall > 1e-6].sum()
            figures["shortfall_cost"] = float(self._options.shortfall_cost * lost)
        return figures

    def details(self) -> pd.DataFrame:
        results = {
            "kwh": self._cars.need - self._need,
            "unmet_kwh": self._need,
            "energy_cost": self._paid,
        }
        return pd.DataFrame({name: v[self._counted].round(9) for name, v in results.items()})

    def _identities(self, rows: Ints) -> pd.MultiIndex:
        """Names for sessions that outlast a new export of the history."""
        cars = self._cars[rows]
        frame = pd.DataFrame({"key": cars.key, "deadline": cars.deadline})
        return pd.MultiIndex.from_frame(frame.assign(copy=frame.groupby(list(frame)).cumcount()))

    def export(self) -> Arrays:
        rows = self._known_cars()
        names = self._identities(rows).to_frame(index=False)
        return {name: names[name].to_numpy() for name in names} | {"need": self._need[rows]}

    def restore(self, arrays: Arrays) -> None:
        """A car that was not stored keeps the pro-rata need with which it began this replay."""
        rows = self._known_cars()
        stored = pd.MultiIndex.from_arrays([arrays[name] for name in ("key", "deadline", "copy")])
        places = stored.get_indexer(self._identities(rows))
        self._need[rows[places >= 0]] = arrays["need"][places[places >= 0]]
