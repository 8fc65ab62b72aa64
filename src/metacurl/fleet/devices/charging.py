"""Electric cars: each real session, with its true energy and plug times."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metacurl.fleet.calendar import Day
from metacurl.fleet.devices import chance
from metacurl.fleet.devices.base import Present, Replay, Setting
from metacurl.fleet.devices.grid import Grid
from metacurl.fleet.devices.settings import ChargerSettings
from metacurl.model.validation import Floats, Ints
from metacurl.online.state import Arrays


@dataclass(frozen=True)
class Sessions:
    """Columns of sessions in order of plug-in. Times are fractional steps."""

    row: Ints  # in the history
    device: Ints
    key: NDArray[np.uint64]
    start: Floats
    end: Floats  # the true plug-out
    deadline: Floats  # the stated departure, less as much of the reserve as the need allows
    need: Floats  # kWh
    power: Floats  # kW

    @classmethod
    def of(cls, history: pd.DataFrame, options: ChargerSettings, setting: Setting) -> "Sessions":
        calendar, ids = setting.calendar, history["device"].cat
        start, end, stated = (
            calendar.position(history[c]) for c in ("plug_in", "plug_out", "departure")
        )
        need, power = (
            history["energy_kwh"].to_numpy(),
            history["power_kw"].fillna(options.power_kw).to_numpy(),
        )
        earliest = start + np.maximum(need / power / calendar.hours, 1e-3)
        deadline = np.minimum(
            np.maximum(stated - options.reserve_hours / calendar.hours, earliest), stated
        )
        device = ids.codes.to_numpy(np.int32)
        key = chance.device_keys(ids.categories, setting.seed)[device]
        return cls(np.arange(len(need)), device, key, start, end, deadline, need, power)

    def __getitem__(self, rows: Any) -> "Sessions":
        return Sessions(*(getattr(self, field.name)[rows] for field in fields(self)))

    def overlapping(self, first: int, end: int) -> "Sessions":
        """Those that begin before `end` and, by plug-out or by deadline, last beyond `first`."""
        stop = np.searchsorted(self.start, end)
        return self[np.flatnonzero((self.end[:stop] > first) | (self.deadline[:stop] > first))]

    def within(self, period: range) -> "Sessions":
        """Cut to a period. Each owes the share of its need that is its share of time inside."""
        cars = self[(self.start < period.stop) & (self.end > period.start)]
        start, end = cars.start.clip(period.start), cars.end.clip(max=period.stop)
        deadline = np.where(
            cars.end > period.stop, cars.deadline.clip(max=period.stop), cars.deadline
        )
        need = cars.need * ((end - start) / (cars.end - cars.start))
        return replace(cars, start=start, end=end, deadline=deadline, need=need)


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
        cut, whole = sessions.within(period), sessions.within(range(period.start, 2**40))
        crossing = sessions.end[cut.row] > period.stop
        beyond = whole[(whole.start < period.stop) & (whole.end > period.stop)]
        cars = Sessions(
            *(np.concatenate((getattr(cut, f.name), getattr(beyond, f.name))) for f in fields(cut))
        )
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
        need, power = self._need[rows], cars.power[rows]
        left = np.maximum((cars.deadline[rows] - day.first) * self._hours, need / power)
        return left[left > 0], need[left > 0] / left[left > 0]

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
