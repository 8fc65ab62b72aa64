"""Deciding whether 01/02/2024 is in January or in February."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from metacurl.fleet.inputs.table import Table
from metacurl.fleet.inputs.time_shapes import DAY, NAT, Readings

_ORDERS = ("day-first", "month-first", "year-first")
# Swapping day and month puts neighbouring days at least 28 days apart.
_LONGEST_PAUSE_DAYS = 7


@dataclass(frozen=True)
class OpenDates:
    """Cells of one shape whose date starts with two short numbers."""

    key: str
    rows: np.ndarray
    readings: Readings

    def times(self, order: str) -> np.ndarray:
        return self.readings.by_order.get(order, np.full(len(self.rows), NAT))


def choose_order(table: Table, dates: Sequence[OpenDates]) -> str:
    """The one order in which all these dates are read."""
    misfits = {order: _first_misfit(dates, order) for order in _ORDERS}
    if chosen := table.source.date_order:
        if misfit := misfits[chosen]:
            cause = f'does not fit date_order = "{chosen}". Correct the cell or that key.'
            raise table.error(*misfit, cause)
        return chosen
    orders = [order for order in _ORDERS if not misfits[order]]
    if (one := misfits["day-first"]) and (other := misfits["month-first"]) and not orders:
        raise table.error(
            *one,
            f"has the month first, but {table.written(*other)} ({table.place(other[1])}) has the "
            "day first. Write all dates in one order, best as 2024-01-31.",
        )
    if len(orders) > 1:
        unbroken = [order for order in orders if _is_unbroken(dates, order)]
        orders = unbroken or [order for order in orders if order != "year-first"]
    # Dates with points have the day first wherever they are usual.
    if len(orders) > 1 and not (dates[0].readings.mark == "." and "day-first" in orders):
        for part in dates:
            one_way, other_way = part.times(orders[0]), part.times(orders[1])
            if (differ := one_way != other_way).any():
                days = np.array([one_way[differ][0], other_way[differ][0]], "M8[ns]")
                raise table.error(
                    part.key,
                    part.rows[differ][0],
                    f"could be {' or '.join(np.datetime_as_string(days, 'D'))}, and no other row "
                    f'shows which. Set date_order = "{orders[0]}" or date_order = "{orders[1]}".',
                )
    return orders[0]


def _first_misfit(dates: Sequence[OpenDates], order: str) -> tuple[str, int] | None:
    """A cell that is a date, but not in this order."""
    for part in dates:
        is_date = (part.times("day-first") != NAT) | (part.times("month-first") != NAT)
        if (misfits := is_date & (part.times(order) == NAT)).any():
            return part.key, part.rows[misfits.argmax()]
    return None


def _is_unbroken(dates: Sequence[OpenDates], order: str) -> bool:
    """Whether this order gives several rows a day, on days that follow one another."""
    times = np.concatenate([part.times(order) for part in dates])
    times = times[times != NAT]
    days = np.unique(times // DAY)
    return len(times) > len(days) and np.diff(days).max(initial=0) <= _LONGEST_PAUSE_DAYS
