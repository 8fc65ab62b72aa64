"""From a local clock to UTC, across the hours that the clock skips and repeats."""

import datetime as dt
from dataclasses import dataclass
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from metacurl.fleet.inputs.cells import groups
from metacurl.fleet.inputs.time_shapes import DAY, MINUTE, NAT, SECOND

_QUARTER = 15 * MINUTE  # clocks change only on the quarter-hour
SKIPPED = "a time that the clock skips: moved forward"


@dataclass(frozen=True)
class Times:
    """A column of times, in nanoseconds since 1970."""

    utc: np.ndarray  # NAT if unread; a repeated time is the first, a skipped one moves forward
    shift: np.ndarray  # minutes to the second occurrence; negative if the clock skipped the time
    zone: str

    @property
    def unread(self) -> np.ndarray:
        return self.utc == NAT


def localise(clock: np.ndarray, is_utc: np.ndarray, zone: str) -> Times:
    """Place what the clock showed in UTC, asking the zone once for each quarter-hour."""
    local = ~is_utc & (clock != NAT)
    codes, quarters = pd.factorize(np.where(local, clock // _QUARTER, 0))
    moments = (quarters * _QUARTER).astype("M8[ns]").astype("M8[s]").tolist()
    first, second = (_offsets(moments, zone, fold) * (quarters != 0) for fold in (0, 1))
    return Times(clock - first[codes], ((first - second) // MINUTE).astype(np.int16)[codes], zone)


def _offsets(moments: list[dt.datetime], zone: str, fold: int) -> np.ndarray:
    rules = ZoneInfo(zone)
    offsets = [rules.utcoffset(moment.replace(fold=fold)) or dt.timedelta() for moment in moments]
    return np.array([offset.total_seconds() for offset in offsets], np.int64) * SECOND


def abbreviations(zone: str) -> dict[str, int]:
    """The offsets that letters after a time may name. IST and CST mean different ones by zone."""
    known = {"Z": 0, "UTC": 0, "GMT": 0, "CET": 60 * MINUTE, "CEST": 120 * MINUTE}
    for month in (1, 7):
        moment = dt.datetime(2024, month, 15)
        known[str(ZoneInfo(zone).tzname(moment))] = int(_offsets([moment], zone, 0)[0])
    return known


def as_index(utc: np.ndarray) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(utc.view("M8[ns]"), copy=False).tz_localize("UTC")


def on_clock(utc: np.ndarray, zone: str) -> np.ndarray:
    """What the zone's clock shows at these times."""
    return as_index(utc).tz_convert(zone).tz_localize(None).to_numpy().view(np.int64)


def describe(utc: int, *zones: str) -> str:
    """A time for a message, on each of these clocks and in UTC."""
    moment = pd.Timestamp(utc, tz="UTC")
    layout = "%Y-%m-%d %H:%M:%S" if moment.second else "%Y-%m-%d %H:%M"
    clocks = dict.fromkeys([*(zone for zone in zones if zone != "UTC"), "UTC"])
    first, *others = (f"{moment.tz_convert(zone):{layout}} {zone}" for zone in clocks)
    return f"{first} ({', '.join(others)})" if others else first


def in_file_order(
    times: Times, values: np.ndarray, kept: np.ndarray, meters: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """UTC times, with the two passes of a repeated hour told apart by the order of the rows.

    Also returns the rows for which that is a guess, because their day's rows are in no order.
    """
    utc, guessed = times.utc.copy(), np.zeros(len(kept), bool)
    days = np.zeros(len(kept), np.int64)
    repeated = kept & (times.shift > 0)
    for day in np.unique(utc[repeated] // DAY):
        middle = utc[repeated & (utc // DAY == day)][0]
        days[kept & (abs(utc - middle) < DAY // 2)] = day
    near = np.flatnonzero(days)
    keys = days[near] if meters is None else days[near] << 32 | meters[near]
    for group in groups(pd.factorize(keys)[0]):
        rows = near[group]
        moves = np.sign(np.diff(utc[rows]))
        rows = rows[repeated[rows]][:: -1 if moves.sum() < 0 else 1]
        if len(rows) > 1:
            guessed[rows] = abs(moves.sum()) < np.count_nonzero(moves) / 2
            later = rows[_is_second_pass(utc[rows], values[rows])]
            utc[later] += times.shift[later].astype(np.int64) * MINUTE
    return utc, guessed


def _is_second_pass(clock: np.ndarray, values: np.ndarray) -> np.ndarray:
    turns = np.flatnonzero(np.diff(clock) <= 0)
    if len(turns) == 1:
        return np.arange(len(clock)) > turns[0]
    # The rows are sorted by the clock, or some are repeated: go by each time's distinct values.
    later = np.zeros(len(clock), bool)
    for rows in groups(pd.factorize(clock)[0]):
        known = rows[~np.isnan(values[rows])]
        differs = values[known] != values[known[:1]]
        later[known] = differs if differs.any() else known != known[:1]
    return later
