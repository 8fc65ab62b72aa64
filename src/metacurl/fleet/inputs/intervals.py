"""Rows as intervals of time: their order, their length, and their share of each step."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from metacurl.errors import InputError
from metacurl.fleet.inputs import cells
from metacurl.fleet.inputs.clock import Times, as_index, describe, in_file_order, on_clock
from metacurl.fleet.inputs.sources import IntervalSource
from metacurl.fleet.inputs.table import Table
from metacurl.fleet.inputs.time_shapes import HOUR, MINUTE
from metacurl.fleet.inputs.times import read_times
from metacurl.model.validation import first_true


@dataclass(frozen=True)
class Intervals:
    """Rows of a table in order of time. There is a gap where one ends before the next starts."""

    rows: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    values: np.ndarray  # NaN where a row has none, which is never the first or the last


def read_intervals(
    table: Table, source: IntervalSource, key: str, values: np.ndarray, timezone: str
) -> Intervals:
    """Put the rows in order, drop repeats and empty ends, and refuse conflicts."""
    (times,) = read_times(table, ["time"], timezone)
    _drop_untimed(table, key, times, values)
    utc = resolve_repeated_hour(table, times, values)
    rows = _distinct_rows(table, key, utc, values, (times.zone, timezone))
    if len(rows) < 2:
        raise InputError(f"{table.name}: one row does not show how long it lasts. Add more rows.")
    marks = utc[rows]
    if _marks_ends(table, source, rows):
        starts, ends = marks - _lengths(-marks[::-1], None)[::-1], marks
    else:
        starts, ends = marks, marks + _lengths(marks, times.zone)
    known = np.flatnonzero(~np.isnan(values[rows]))
    first, last = (known[0], known[-1] + 1) if len(known) else (0, 0)
    outer = np.append(rows[:first], rows[last:])
    table.drop(table.holds(key, outer, _has_digit), "the value is not a usable number", key)
    table.drop(rows[:first], "no value, before the first row that has one")
    table.drop(rows[last:], "no value yet, after the last row that has one")
    table.check_usable(key)
    inner = slice(first, last)
    return Intervals(rows[inner], starts[inner], ends[inner], values[rows[inner]])


def resolve_repeated_hour(
    table: Table, times: Times, values: np.ndarray, meters: np.ndarray | None = None
) -> np.ndarray:
    utc, guessed = in_file_order(times, values, table.kept, meters)
    table.note(guessed, "a repeated clock time among unsorted rows: taken in the file's order")
    return utc


def _has_digit(text: str) -> bool:
    return not cells.is_missing(text) and any(map(str.isdigit, text))


def _drop_untimed(table: Table, key: str, times: Times, values: np.ndarray) -> None:
    valued = ~np.isnan(values)
    table.refuse(
        "time",
        table.holds("time", times.unread & valued, lambda text: text.strip()[:1].isdigit()),
        "is not a time that can be read. Write it like 2024-01-31 13:00.",
    )
    table.drop_notes(~times.unread)
    table.drop_unread("time", times.unread, "time", "date")
    table.check_usable(key)
    table.refuse(
        "time",
        (times.shift < 0) & valued,
        f"does not exist in {times.zone}, where the clock skips that hour. If the file's "
        'times are on another clock, set timezone, as in timezone = "UTC". Or remove the row.',
    )
    table.drop(times.shift < 0, "an empty row for a time that the clock skips")


def _distinct_rows(
    table: Table, key: str, utc: np.ndarray, values: np.ndarray, zones: tuple[str, str]
) -> np.ndarray:
    rows = np.flatnonzero(table.kept)
    rows = rows[np.lexsort((np.isnan(values[rows]), utc[rows]))]
    again = np.flatnonzero(np.diff(utc[rows]) == 0)
    earlier, later = rows[again], rows[again + 1]
    empty = np.isnan(values[later])
    if (index := first_true(~empty & (values[earlier] != values[later]))) is not None:
        one, other = earlier[index], later[index]
        raise InputError(
            f"{table.place(other)}: two different values for {table.written('time', other)}, "
            f"which is {describe(utc[other], *zones)}: {table.written(key, other)} here and "
            f"{table.written(key, one)} at {table.place(one)}. Remove one. If the file holds "
            'several series, choose one, as in where = { area = "DK2" }.'
        )
    table.drop(later[empty], "no value, and another row has the same time")
    table.drop(later, "repeats the time and value of another row")
    return rows[table.kept[rows]]


def _marks_ends(table: Table, source: IntervalSource, rows: np.ndarray) -> bool:
    first, last = (re.search(r"\d[ T]24:00", table.written("time", row)) for row in rows[[0, -1]])
    if source.time_marks is None and last and not first:
        raise table.error(
            "time",
            rows[-1],
            "ends the file, as if each time were the end of its row's interval. "
            'Set time_marks = "end" if so, or time_marks = "start" if not.',
        )
    return source.time_marks == "end"


def runs(spacing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The value and the size of each run of equal neighbours."""
    firsts = np.flatnonzero(np.diff(spacing, prepend=-1))
    return spacing[firsts], np.diff(firsts, append=len(spacing))


def _lengths(starts: np.ndarray, zone: str | None) -> np.ndarray:
    """How long each row lasts: up to the next, unless rows are missing in between.

    Wider spacing than its neighbours' is a coarser resolution only if it lasts: for three rows,
    and for a day if there are finer rows on both sides.
    """
    spacing = np.diff(starts)
    usual = int(np.median(spacing))
    if zone and usual > HOUR and len(set(np.diff(on_clock(starts, zone)))) == 1:
        return np.append(spacing, usual)  # days and blocks stretch when the clock changes
    grain = MINUTE if usual >= 5 * MINUTE else max(usual // 5, 1)  # loggers' clocks jitter
    widths, sizes = runs(np.maximum((spacing + grain // 2) // grain, 1) * grain)
    before, after = np.append(widths[0], widths[:-1]), np.append(widths[1:], widths[-1])
    enclosed = (before < widths) & (after < widths)
    lasts = (sizes >= 3) & (widths <= HOUR) & (~enclosed | (widths * sizes >= 23 * HOUR))
    in_force = widths[np.maximum.accumulate(np.where(lasts, np.arange(len(lasts)), lasts.argmax()))]
    resolution = np.where(lasts, widths, np.min([widths, before, after, in_force], axis=0))
    resolution, is_gap = np.repeat(resolution, sizes), np.repeat(resolution < widths, sizes)
    return np.append(np.where(is_gap, resolution, spacing), resolution[-1])


def to_steps(
    table: Table, intervals: Intervals, *, amounts: bool, timezone: str, step: pd.Timedelta
) -> pd.Series:
    """Bring intervals with no gap to whole steps: rates are averaged, `amounts` are shared out."""
    starts, ends, size = intervals.starts, intervals.ends, step.value
    offset = int(on_clock(starts[:1], timezone)[0] - starts[0])
    first = starts[0] + -(starts[0] + offset) % size
    edges = first + size * np.arange((ends[-1] - first) // size + 1)
    if len(edges) < 2:
        raise InputError(
            f"{table.name}: the rows do not cover one whole step of {size // MINUTE} minutes. "
            "Add more rows."
        )
    outside = np.unique(intervals.rows[(starts < edges[0]) | (ends > edges[-1])])
    table.note(outside, "reaches into a first or last step that is only partly covered", "dropped")
    # Summing pieces, not differencing a running total, keeps each step independent of the others.
    cuts = np.union1d(edges, starts[(starts > edges[0]) & (starts < edges[-1])])
    source = np.searchsorted(starts, cuts[:-1], side="right") - 1
    shares = np.diff(cuts) / ((ends - starts)[source] if amounts else size)
    totals = np.bincount((cuts[:-1] - first) // size, intervals.values[source] * shares)
    return pd.Series(totals, pd.DatetimeIndex(as_index(edges[:-1]), freq=step, name="time"))
