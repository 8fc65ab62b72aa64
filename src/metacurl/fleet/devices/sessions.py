"""Electric cars: the sessions of a history, as columns."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metacurl.fleet.devices import chance
from metacurl.fleet.devices.base import Setting
from metacurl.fleet.devices.settings import ChargerSettings
from metacurl.model.validation import Floats, Ints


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

    @classmethod
    def joined(cls, parts: Sequence["Sessions"]) -> "Sessions":
        """One part after another."""
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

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
