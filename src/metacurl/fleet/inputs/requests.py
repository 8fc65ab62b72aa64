"""Counts of requests to a group of servers."""

import numpy as np
import pandas as pd

from metacurl.errors import InputError
from metacurl.fleet.inputs.clock import describe
from metacurl.fleet.inputs.intervals import Intervals, read_intervals, to_steps
from metacurl.fleet.inputs.log import InputLog
from metacurl.fleet.inputs.numbers import read_numbers
from metacurl.fleet.inputs.sources import RequestSource
from metacurl.fleet.inputs.table import Table
from metacurl.fleet.inputs.time_shapes import HOUR


def read_requests(
    source: RequestSource, *, timezone: str, step: pd.Timedelta, log: InputLog
) -> pd.Series:
    """The number of requests in each step, indexed by the steps' starts in UTC.

    A row's count is spread evenly over its interval. A gap gets the rate of the hour before it.
    """
    table = Table(source, ["time", "requests"])
    counts = read_numbers(table, "requests", counts=True)
    counts[counts < 0] = np.nan
    intervals = _fill_gaps(table, read_intervals(table, source, "requests", counts, timezone))
    series = to_steps(table, intervals, amounts=True, timezone=timezone, step=step)
    table.hand_over(log)
    return series.rename("requests")


def _fill_gaps(table: Table, intervals: Intervals) -> Intervals:
    known = ~np.isnan(intervals.values)
    rows, counts = intervals.rows[known], intervals.values[known]
    starts, ends = intervals.starts[known], intervals.ends[known]
    gaps = np.flatnonzero(ends[:-1] < starts[1:])  # the row before each gap
    missing = starts[gaps + 1] - ends[gaps]
    if missing.sum() > (ends - starts).sum():
        longest = gaps[missing.argmax()]
        raise InputError(
            f"{table.place(rows[longest])}: most of the time that the file spans has no count. The "
            f"longest gap follows this row and lasts until {describe(starts[longest + 1])}. "
            "Add the missing rows, with 0 where there were no requests, or remove stray ones."
        )
    repair = "filled at the rate of the hour before"
    table.note(intervals.rows[~known], f"no count of 0 or more: {repair}")
    after_gap = intervals.rows[1:][intervals.ends[:-1] < intervals.starts[1:]]
    table.note(after_gap, f"rows are missing before this one: {repair}")
    since = np.minimum(np.searchsorted(starts, ends[gaps] - HOUR), gaps)
    requests, time = (np.append(0, np.cumsum(part)) for part in (counts, ends - starts))
    rates = (requests[gaps + 1] - requests[since]) / (time[gaps + 1] - time[since])
    return Intervals(
        rows=np.insert(rows, gaps + 1, rows[gaps]),
        starts=np.insert(starts, gaps + 1, ends[gaps]),
        ends=np.insert(ends, gaps + 1, starts[gaps + 1]),
        values=np.insert(counts, gaps + 1, rates * missing),
    )
