"""Prices, carbon intensities and power profiles."""

import numpy as np
import pandas as pd

from metacurl.errors import InputError
from metacurl.fleet.inputs import units
from metacurl.fleet.inputs.clock import describe
from metacurl.fleet.inputs.intervals import Intervals, read_intervals, to_steps
from metacurl.fleet.inputs.log import InputLog
from metacurl.fleet.inputs.numbers import read_numbers
from metacurl.fleet.inputs.sources import SeriesSource
from metacurl.fleet.inputs.table import Table
from metacurl.model.validation import first_true


def read_series(
    source: SeriesSource, *, timezone: str, step: pd.Timedelta, log: InputLog
) -> pd.Series:
    """The mean value in each step: money per kWh, kg per kWh, or kW.

    The index is the steps' starts in UTC, aligned to the clock of `timezone`, with none missing.
    A gap or two values for one time is refused.
    """
    table = Table(source, ["time", "value"])
    values = read_numbers(table, "value", source.unit)
    intervals = read_intervals(table, source, "value", values, timezone)
    _refuse_gaps(table, intervals, (source.timezone or timezone, timezone))
    is_energy = source.unit in units.ENERGY
    series = to_steps(table, intervals, amounts=is_energy, timezone=timezone, step=step)
    if is_energy:
        series *= pd.Timedelta(hours=1) / step
    table.hand_over(log)
    return pd.Series(units.convert(series.to_numpy(), source.unit_size), series.index, name="value")


def _refuse_gaps(table: Table, intervals: Intervals, zones: tuple[str, str]) -> None:
    rows, starts, ends = intervals.rows, intervals.starts, intervals.ends
    if (index := first_true(np.isnan(intervals.values))) is not None:
        raise table.error(
            "value",
            rows[index],
            f"is not a number, so there is no value for {table.written('time', rows[index])}, "
            f"which is {describe(starts[index], *zones)}. Fill it in.",
        )
    gaps = np.flatnonzero(ends[:-1] < starts[1:])
    if len(gaps):
        index = gaps[0]
        before, after = rows[index : index + 2]
        others = f" The file has {len(gaps):,} gaps in all." if len(gaps) > 1 else ""
        raise InputError(
            f"{table.place(before)}: there is no row for {describe(ends[index], *zones)}, between "
            f"{table.written('time', before)} here and {table.written('time', after)}.{others} "
            "Add the missing rows or, if the gap is at a clock change, check timezone."
        )
