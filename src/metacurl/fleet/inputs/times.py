"""Reading columns of times, however they are spelt."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from metacurl.fleet.inputs import cells
from metacurl.fleet.inputs.clock import Times, abbreviations, localise, on_clock
from metacurl.fleet.inputs.date_order import OpenDates, choose_order
from metacurl.fleet.inputs.table import Table
from metacurl.fleet.inputs.time_shapes import DAY, EARLIEST, HOUR, LATEST, NAT, SECOND, read_shape

_ANY_DATE = "2000-01-01"


def read_times(table: Table, keys: Sequence[str], timezone: str) -> list[Times]:
    """The times under each key. They are read together, as they share one order of date."""
    zone = table.source.timezone or timezone
    zones = abbreviations(zone)
    open_dates: dict[bool, list[OpenDates]] = defaultdict(list)
    columns = {key: _read_column(table.cells(key)[0], key, zones, open_dates) for key in keys}
    for dates in open_dates.values():
        order = choose_order(table, dates)
        for part in dates:
            columns[part.key][0][part.rows] = part.times(order)
    times = []
    for key in keys:
        clock, is_utc = columns.pop(key)
        if len(table.cells(key)) == 2:
            clock[is_utc] = on_clock(clock[is_utc], zone)
            clock, is_utc = _add_hours(clock, cells.as_text(table.cells(key)[1]), zone)
        _check_zone(table, key, ~is_utc & (clock != NAT), zone)
        times.append(localise(clock, is_utc, zone))
    return times


def _read_column(
    column: cells.Cells, key: str, zones: Mapping[str, int], open_dates: dict[bool, list[OpenDates]]
) -> tuple[np.ndarray, np.ndarray]:
    """The clock's reading, and whether that is UTC. Dates in an open order are left for later."""
    if column.dtype.kind == "M":
        index = pd.DatetimeIndex(column)
        naive = index if index.tz is None else index.tz_convert(None)
        plausible = (naive >= pd.Timestamp(EARLIEST)) & (naive < pd.Timestamp(LATEST))
        clock = naive.where(plausible).to_numpy("M8[ns]", copy=True).view(np.int64)
        return clock, np.full(len(clock), index.tz is not None)
    clock, is_utc = np.full(len(column), NAT), np.zeros(len(column), bool)
    for shape, rows, letters in cells.by_shape(cells.as_text(column)):
        if readings := read_shape(shape, letters, zones):
            is_utc[rows] = readings.is_utc
            if readings.mark:
                open_dates[readings.mark == "."].append(OpenDates(key, rows, readings))
            else:
                clock[rows] = readings.by_order[""]
    return clock, is_utc


def _add_hours(dates: np.ndarray, hours: np.ndarray, zone: str) -> tuple[np.ndarray, np.ndarray]:
    """Join dates with a column of clock times, numbered hours or fractions of a day."""
    codes, spellings = cells.distinct(hours)
    texts = [text.strip() for text in spellings]
    # Spreadsheets and databases put a date of their own before a bare time.
    texts = [re.sub(r"^\d{4}-\d\d-\d\d[ T]|^0 days ", "", text) for text in texts]
    texts = [re.sub(r"^(\d\d?) ?- ?\d\d?$", r"\1:00", text) for text in texts]
    dated = cells.to_text(f"{_ANY_DATE}T{text}" for text in texts)
    clock, is_utc = _read_column(dated, "", abbreviations(zone), defaultdict(list))
    known = clock != NAT
    since_midnight = np.where(known, clock - pd.Timestamp(_ANY_DATE).value, 0)
    numbers = pd.to_numeric(pd.Series(texts).str.replace(",", "."), errors="coerce").to_numpy(float)
    given = numbers[~np.isnan(numbers)]
    if ((given >= 0) & (given <= 1)).all() and (given % 1).any():
        known = ~np.isnan(numbers)
        since_midnight = np.round(np.nan_to_num(numbers) * 86400).astype(np.int64) * SECOND
    dated_rows = dates != NAT
    midnight = np.where(dated_rows, dates, 0) // DAY * DAY
    last_hour = 23 if len(np.unique(midnight[dated_rows])) == 1 else 24  # a lone day may be short
    if {1, last_hour} <= set(given) <= set(range(1, 26)):
        return _add_numbered_hours(midnight, np.where(dated_rows, numbers[codes], np.nan), zone)
    clock = np.where(dated_rows & known[codes], midnight + since_midnight[codes], NAT)
    return clock, is_utc[codes]


def _add_numbered_hours(
    midnight: np.ndarray, numbers: np.ndarray, zone: str
) -> tuple[np.ndarray, np.ndarray]:
    """Hours numbered from 1. When the clock changes, a day may count on to 23 or to 25."""
    elapsed = np.nan_to_num(numbers - 1).astype(np.int64) * HOUR
    counts_on = pd.Series(numbers).groupby(midnight).transform("max").isin([23, 25]).to_numpy()
    start = np.where(counts_on, localise(midnight, ~counts_on, zone).utc, midnight)
    return np.where(np.isnan(numbers), NAT, start + elapsed), counts_on


def _check_zone(table: Table, key: str, local: np.ndarray, zone: str) -> None:
    """Reading a column named HourUTC on the fleet's clock would shift every row unnoticed."""
    says_utc = re.search(r"(?<![a-z])(utc|gmt)(?![a-z])|UTC|Utc", table.label(key))
    if says_utc and not table.source.timezone and zone != "UTC":
        table.refuse(
            key,
            local,
            'has no offset, and the column\'s name mentions UTC. Add timezone = "UTC" to this '
            f'table of the settings, or timezone = "{zone}" if the times are local.',
        )
