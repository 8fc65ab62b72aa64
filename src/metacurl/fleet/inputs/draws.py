"""Hot water drawn, from events, interval rows, flows or meter counters."""

from pathlib import Path

import numpy as np
import pandas as pd

from metacurl.errors import InputError
from metacurl.fleet.inputs import units
from metacurl.fleet.inputs.clock import SKIPPED, as_index
from metacurl.fleet.inputs.intervals import resolve_repeated_hour, runs
from metacurl.fleet.inputs.log import InputLog
from metacurl.fleet.inputs.numbers import check_default_unit, read_numbers
from metacurl.fleet.inputs.ordering import sort_without_repeats
from metacurl.fleet.inputs.sources import DrawSource
from metacurl.fleet.inputs.table import Table
from metacurl.fleet.inputs.time_shapes import HOUR, MINUTE
from metacurl.fleet.inputs.times import read_times

_MOST_LITRES_A_MINUTE = 200  # several times what a home's pipe carries
_STEADY_ROWS = 12


def read_draws(source: DrawSource, *, timezone: str, log: InputLog) -> pd.DataFrame:
    """The draws, with columns `device`, `time` (UTC) and `litres`, in order of device and time.

    Rows of 0 litres are kept, because they show for how long a home was metered.
    """
    table = Table(source, ["time", "volume"], ["device"])
    check_default_unit(table, "volume", units.VOLUME | units.FLOW)
    devices = table.ids("device") if table.has("device") else _homes_of_files(table)
    volumes = read_numbers(table, "volume", source.unit)
    (times,) = read_times(table, ["time"], timezone)

    table.drop_notes(~times.unread)
    table.drop_unread("time", times.unread, "time", "date")
    table.drop(devices.isna(), "no device id", "device")
    if not source.cumulative:
        table.drop(table.holds_nothing("volume", np.isnan(volumes)), "no volume")
    table.drop_unread("volume", np.isnan(volumes), "volume", "number")
    table.drop(volumes < 0, "the volume is negative", "volume")
    table.check_usable("volume")

    table.note(times.shift < 0, SKIPPED)
    utc = resolve_repeated_hour(table, times, volumes, devices.codes)
    table.columns.clear()
    rows = sort_without_repeats(table, devices.codes, utc, [volumes])
    devices, utc = devices.take(rows).remove_unused_categories(), utc[rows]
    litres = units.convert(volumes[rows], (units.VOLUME | units.FLOW)[source.unit])
    # The time to the same home's next row, and 0 for its last.
    spacing = np.append(np.diff(utc) * (np.diff(devices.codes) == 0), 0)
    if source.cumulative:
        litres = _counter_increases(table, rows, litres, devices.codes, spacing)
    elif source.unit in units.FLOW:
        litres *= _flow_lengths(table, devices.codes, spacing) / MINUTE
    table.hand_over(log)
    return pd.DataFrame({"device": devices, "time": as_index(utc), "litres": litres}, copy=False)


def _homes_of_files(table: Table) -> pd.Categorical:
    """Name each home after its file, with as much of the path as keeps the names distinct."""
    paths = [Path(file) for file in table.files]
    names = [Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem for path in paths]
    if len(set(names)) < len(names):
        names = [f"{path.parent.name}/{path.name}" for path in paths]
    if len(set(names)) < len(names):
        names = table.files
    return pd.Categorical(names).take(table.file_codes)


def _counter_increases(
    table: Table, rows: np.ndarray, readings: np.ndarray, homes: np.ndarray, spacing: np.ndarray
) -> np.ndarray:
    """The litres from each reading to the next."""
    readings = _without_dips(table, rows, readings, homes)
    # Rounded, because the difference of two large readings has noise in its last digits.
    litres = np.append(np.diff(readings) * (np.diff(homes) == 0), 0).round(6) + 0.0
    fell = litres < 0
    leapt = litres > _MOST_LITRES_A_MINUTE * np.maximum(spacing / MINUTE, 1)
    if np.count_nonzero(fell | leapt) > max(np.count_nonzero(litres) / 3, 2):
        raise InputError(
            f"{table.place(rows[(fell | leapt).argmax() + 1])}: the counter falls or leaps here "
            "and in many other rows. Check unit and device, or remove cumulative = true if the "
            "column is not a counter."
        )
    repair = "as at a reset or a new meter: no draw is counted"
    table.note(rows[1:][fell[:-1]], f"the counter fell, {repair}")
    table.note(rows[1:][leapt[:-1]], f"the counter leapt, {repair}")
    return np.where(fell | leapt, 0.0, litres)


def _without_dips(
    table: Table, rows: np.ndarray, readings: np.ndarray, homes: np.ndarray
) -> np.ndarray:
    """A logger that misses the meter writes 0, and then goes on from where it was."""
    changes = (np.diff(readings) != 0) | (np.diff(homes) != 0)
    firsts = np.flatnonzero(np.append(True, changes))
    levels, sizes = readings[firsts], np.diff(firsts, append=len(readings))
    fall, net_rise = levels[:-2] - levels[1:-1], levels[2:] - levels[:-2]
    one_home = homes[firsts[:-2]] == homes[firsts[2:]]
    dips = np.zeros(len(levels), bool)
    dips[1:-1] = one_home & (fall > 0) & (net_rise >= 0) & (net_rise <= fall / 2)
    table.note(rows[np.repeat(dips, sizes)], "the counter dipped and came back: the dip is ignored")
    return np.repeat(np.where(dips, np.roll(levels, 1), levels), sizes)


def _flow_lengths(table: Table, homes: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """How long each flow lasts. Rows may be absent, so it is not always until the next one."""
    widths, sizes = runs(spacing)
    counts = pd.DataFrame({"home": homes, "spacing": spacing})[(spacing > 0) & (spacing <= HOUR)]
    if counts.empty:
        raise InputError(
            f"{table.name}: no two rows of a home are within an hour, so the length of a flow is "
            'not known. Give volumes instead, with unit = "L".'
        )
    commonest = counts.value_counts().sort_index().groupby("home").idxmax().str[1]
    usual = commonest.reindex(range(homes.max() + 1), fill_value=commonest.min()).to_numpy()[homes]
    steady = np.repeat((sizes >= _STEADY_ROWS) & (widths > 0) & (widths <= HOUR), sizes)
    # The last row of a steady run lasts as long as the others.
    follows_run = np.append(False, steady[:-1])
    length = np.where(steady, spacing, np.where(follows_run, np.roll(spacing, 1), usual))
    return np.where(spacing > 0, np.minimum(length, spacing), length)
