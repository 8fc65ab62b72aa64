"""Charging sessions."""

import numpy as np
import pandas as pd

from metacurl.fleet.inputs import units
from metacurl.fleet.inputs.clock import SKIPPED, Times, as_index
from metacurl.fleet.inputs.log import InputLog
from metacurl.fleet.inputs.numbers import check_default_unit, read_numbers
from metacurl.fleet.inputs.ordering import sort_without_repeats
from metacurl.fleet.inputs.sources import SessionSource
from metacurl.fleet.inputs.table import Table
from metacurl.fleet.inputs.times import read_times

_MOST_KW = 1000  # above this, the column is in watts


def read_sessions(source: SessionSource, *, timezone: str, log: InputLog) -> pd.DataFrame:
    """The usable sessions, in order of plug-in and then of device.

    The columns are `device`, `plug_in`, `plug_out`, `departure` (the stated one, or the
    plug-out), `energy_kwh`, `power_kw` (NaN if not given) and `line`. Times are in UTC.
    """
    table = Table(source, ["plug_in", "plug_out", "device", "energy"], ["power", "departure"])
    check_default_unit(table, "energy", units.ENERGY)
    devices = table.ids("device")
    energy = read_numbers(table, "energy", source.unit)
    keys = [key for key in ("plug_in", "plug_out", "departure") if table.has(key)]
    plug_in, plug_out, *stated = read_times(table, keys, timezone)

    table.drop_notes(~plug_in.unread | ~plug_out.unread)
    table.drop_unread("plug_in", plug_in.unread, "plug-in", "date")
    table.drop_unread("plug_out", plug_out.unread, "plug-out", "date")
    table.drop(plug_out.utc <= plug_in.utc, "the plug-out is not after the plug-in", "plug_out")
    table.drop(devices.isna(), "no device id", "device")
    table.drop_unread("energy", np.isnan(energy), "energy", "number")
    table.drop(energy < 0, "the energy is negative", "energy")
    table.check_usable("energy")

    for times in (plug_in, plug_out, *stated):
        table.note(times.shift > 0, "a time that the clock repeats: taken as the first")
        table.note(times.shift < 0, SKIPPED)
    departure = _departures(table, stated[0], plug_in, plug_out) if stated else plug_out.utc
    power = _powers(table)
    table.columns.clear()  # the text is the larger half of the memory, and is no longer needed
    rows = sort_without_repeats(
        table, plug_in.utc, devices.codes, [plug_out.utc, energy, departure, power]
    )
    table.hand_over(log)
    columns = {
        "device": devices.take(rows).remove_unused_categories(),
        "plug_in": as_index(plug_in.utc[rows]),
        "plug_out": as_index(plug_out.utc[rows]),
        "departure": as_index(departure[rows]),
        "energy_kwh": units.convert(energy[rows], units.ENERGY[source.unit]),
        "power_kw": power[rows],
        "line": table.lines[rows].astype(np.int64),
    }
    return pd.DataFrame(columns, copy=False)


def _departures(table: Table, stated: Times, plug_in: Times, plug_out: Times) -> np.ndarray:
    usable = stated.utc > plug_in.utc
    faulty = ~usable & ~table.holds_nothing("departure", stated.unread)
    table.note(faulty, "the departure is not a time after the plug-in: the plug-out is used")
    return np.where(usable, stated.utc, plug_out.utc)


def _powers(table: Table) -> np.ndarray:
    if not table.has("power"):
        return np.full(len(table), np.nan)
    power = read_numbers(table, "power", "kW")
    if np.count_nonzero(power > _MOST_KW) > np.count_nonzero(power > 0) / 2:
        cause = 'is too much for a car in kW. Give kW, or set power = "" to ignore the column.'
        table.refuse("power", power > _MOST_KW, cause)
    faulty = ~(power > 0) & ~table.holds_nothing("power", np.isnan(power))
    table.note(faulty, "the power is not a positive number: the group's is used")
    return np.where(faulty, np.nan, power)
