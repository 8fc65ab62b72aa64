"""A day's plan, and the files that carry it to the devices."""

import os
from dataclasses import dataclass

import numpy as np
import pandas as pd

from metacurl.fleet.calendar import Day
from metacurl.fleet.fleet import Fleet, write_tables
from metacurl.fleet.spread import Band
from metacurl.model.validation import Floats


@dataclass(frozen=True, repr=False, eq=False)
class DayPlan:
    """One table for each group, and the load that they are expected to give."""

    fleet: Fleet
    day: Day
    tables: list[Floats]  # for each group, [step, state]
    expected: Floats  # kW
    band: Band
    base_load: Floats  # as forecast
    safe_load: Floats | None  # the most that can be expected and still keep within the capacity
    beliefs: list[Floats]  # for each group, the expected habit at each step
    notes: tuple[str, ...] = ()

    @property
    def energy_kwh(self) -> float:
        return float(self.expected.sum() * self.fleet.calendar.hours)

    @property
    def excess(self) -> Floats:
        """The kW by which each step passes the capacity, less its margin; 0 within the limit."""
        if self.safe_load is None:
            return np.zeros(len(self.expected))
        over = self.expected - self.safe_load
        return np.where(over > 1e-3 * (self.fleet.settings.objective.capacity_kw or 0), over, 0.0)

    def policies(self) -> dict[str, pd.DataFrame]:
        """Each group's table: a row for each step and point of its grid, with the command."""
        times, frames = self.fleet.calendar.times(self.day.steps), {}
        for group, table in zip(self.fleet.groups, self.tables, strict=True):
            points = (np.tile(axis.round(9), len(times)) for axis in group.grid.points)
            columns = {
                "time": times.repeat(group.grid.size),
                **dict(zip(group.grid.axes, points, strict=True)),
            }
            frames[group.name] = pd.DataFrame(columns | {group.command: table.ravel()})
        return frames

    def to_frame(self) -> pd.DataFrame:
        """The expected load in kW, with its 90% band."""
        columns = {"expected_kw": self.expected, "low_kw": self.band.low, "high_kw": self.band.high}
        if self.safe_load is not None:
            columns |= {"safe_kw": self.safe_load, "excess_kw": self.excess}
        return pd.DataFrame({"time": self.fleet.calendar.times(self.day.steps)} | columns)

    def write(self, folder: str | os.PathLike[str]) -> list[str]:
        """Write `expected.csv`, and `policy.csv` or, for several groups, `policy-NAME.csv`."""
        tables = {f"policy-{name}": frame for name, frame in self.policies().items()}
        if len(tables) == 1:
            tables = {"policy": tables.popitem()[1]}
        tables["expected"] = self.to_frame()
        write_tables(tables, folder, self.fleet)
        return [f"{name}.csv" for name in tables]

    def __repr__(self) -> str:
        peak = self.expected.max()
        return f"DayPlan({self.day.date}, {self.energy_kwh:,.0f} kWh, peak {peak:,.1f} kW)"
