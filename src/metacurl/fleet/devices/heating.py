"""Water heaters: each real home, with its metered draws."""

import numpy as np
import pandas as pd

from metacurl.fleet.calendar import Calendar, Day
from metacurl.fleet.devices import chance
from metacurl.fleet.devices.base import Present, Replay, Setting, recent
from metacurl.fleet.devices.grid import Grid
from metacurl.fleet.devices.settings import HeaterSettings
from metacurl.fleet.devices.tank import TICK_HOURS, Tank
from metacurl.model.validation import Bools, Floats, Ints
from metacurl.online.state import Arrays


class Draws:
    """The rows of a history in order of time, which is in fractional steps."""

    def __init__(self, history: pd.DataFrame, calendar: Calendar) -> None:
        time, ids = calendar.position(history["time"]), history["device"].cat
        order, codes = np.argsort(time, kind="stable"), ids.codes.to_numpy(np.int32)
        self.time, self.home, self.ids = time[order], codes[order], ids.categories
        self.first_step = np.floor(pd.Series(time).groupby(codes).min().to_numpy())
        self._litres, self._calendar = history["litres"].to_numpy()[order], calendar
        self._homes: dict[tuple[Day, int], Ints] = {}

    def homes(self, day: Day, until: int) -> Ints:
        """Those with a row in the weeks before the day, or up to the step `until`."""
        if (day, until) not in self._homes:
            rows = recent(self.time, day, self._calendar, until)
            self._homes[day, until] = np.flatnonzero(np.bincount(self.home[rows]))
        return self._homes[day, until]

    def _rows(self, day: Day) -> slice:
        return slice(*np.searchsorted(self.time, (day.first, day.end)).tolist())

    def joining(self, day: Day, homes: Ints) -> Ints:
        """The first step of the day at which each home is known to exist."""
        joins, rows = np.full(len(self.ids), day.end), self._rows(day)
        joins[self.homes(day, day.first)] = day.first
        np.minimum.at(joins, self.home[rows], self.time[rows].astype(np.int64))
        return joins[homes]

    def litres(self, day: Day, homes: Ints) -> Floats:
        """[step, home, tick]"""
        ticks = round(self._calendar.hours / TICK_HOURS)
        rows = self._rows(day)
        moment = ((self.time[rows] - day.first) * ticks + 1e-6).astype(np.int64)
        step, tick = np.divmod(moment.clip(max=len(day.steps) * ticks - 1), ticks)
        litres = np.zeros((len(day.steps), len(homes), ticks))
        np.add.at(litres, (step, np.searchsorted(homes, self.home[rows]), tick), self._litres[rows])
        return litres


class Homes(Replay):
    """Steps the tanks, each from its home's first row. A tank below its band always heats."""

    def __init__(self, draws: Draws, grid: Grid, options: HeaterSettings, setting: Setting) -> None:
        self._draws, self._grid, self._options, self._setting = draws, grid, options, setting
        self._tank = Tank(options, options.volume_l * (1 + options.volume_error))
        self._keys = chance.device_keys(draws.ids, setting.seed)
        self._ignoring = chance.uniform(self._keys, chance.ONCE) < options.ignoring
        # Unless told otherwise the tanks start all over the band, as under their thermostats.
        bottom, top = options.band_c
        self._initial = bottom + (top - bottom) * chance.uniform(self._keys, chance.ONCE - 1)
        if options.initial_c is not None:
            self._initial[:] = options.initial_c
        self._temperature, self._running = self._initial.copy(), np.zeros(len(self._keys))
        totals = np.zeros((5, len(self._keys)))
        self._heat, self._unmet, self._switches, self._wanted, self._days = totals

    def present(self, day: Day) -> Present:
        return (self._temperature[self._draws.homes(day, day.first)],)

    def run(self, day: Day, control: str | Floats) -> Floats:
        calendar, homes = self._setting.calendar, self._draws.homes(day, day.end)
        litres, load = self._draws.litres(day, homes), np.zeros(len(day.steps))
        joins = self._draws.joining(day, homes)
        timer = self._timer(day, control) if isinstance(control, str) else None
        for index, step in enumerate(day.steps):
            metered = joins <= step
            rows, (bottom, top) = homes[metered], self._options.band_c
            temperature = self._temperature[rows]
            if timer is None:
                draws = chance.uniform(self._keys[rows], calendar.seconds(step))
                heat = draws < self._grid.look_up(np.asarray(control[index]), temperature)
                alone = self._ignoring[rows]
            else:
                heat, alone = timer[index], np.full(len(rows), control == "thermostat")
            low, high = self._tank.thresholds(heat)
            low, high = np.where(alone, bottom, low), np.where(alone, top, high)
            result = self._tank.step(
                temperature, self._running[rows], litres[index, metered], low, high
            )
            self._temperature[rows], self._running[rows] = result.temperature, result.running
            self._heat[rows] += result.heat
            self._unmet[rows] += result.unmet
            self._switches[rows] += result.switches
            load[index] = result.heat.sum() / calendar.hours
        self._wanted[homes] += self._tank.demand(litres.sum(axis=(0, 2)))
        self._days[homes] += (day.end - joins) * calendar.hours / 24
        return load

    def _timer(self, day: Day, rule: str) -> Bools:
        """The steps in which a rule tells all tanks to heat."""
        calendar = self._setting.calendar
        if rule == "night_timer":
            begin, end = self._options.night
            clock = [calendar.local(step).time() for step in day.steps]
            return np.array([((begin <= t) == (t < end)) == (begin < end) for t in clock])
        prices = self._setting.market.forecast("price", day.first, len(day.steps))
        ranks = np.argsort(np.argsort(prices, kind="stable"))
        return ranks < self._options.cheapest_hours / calendar.hours

    def figures(self, price: float) -> dict[str, float]:
        seen = self._days > 0
        if not seen.any():
            return {"unmet_kwh": 0.0}
        daily = np.sort(self._unmet[seen] / self._days[seen])
        spent = self._tank.capacity * (self._initial - self._temperature).sum()
        return {
            "unmet_kwh": float(self._unmet.sum()),
            "discomfort_cost": float(self._options.discomfort_cost * self._unmet.sum()),
            "storage_cost": float(price * spent),
            "unmet_share": float(self._unmet.sum() / max(self._wanted.sum(), 1e-12)),
            "unmet_kwh_per_day_mean_home": float(daily.mean()),
            "unmet_kwh_per_day_worst_5_percent": float(daily[int(0.95 * len(daily)) :].mean()),
            "switches_per_day": float(self._switches.sum() / self._days.sum()),
        }

    def details(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"kwh": self._heat, "unmet_kwh": self._unmet, "switches": self._switches}
        )

    def export(self) -> Arrays:
        return {"key": self._keys, "temperature": self._temperature, "running": self._running}

    def restore(self, arrays: Arrays) -> None:
        places = pd.Index(arrays["key"]).get_indexer(self._keys)
        self._temperature[places >= 0] = arrays["temperature"][places[places >= 0]]
        self._running[places >= 0] = arrays["running"][places[places >= 0]]
