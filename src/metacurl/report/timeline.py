"""A backtest's steps, arranged by day and by the local clock."""

from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from metacurl.fleet import Backtest

_WEEK = 7
NOTABLE_SHIFT = 0.15
_MOST_SHIFTS = 3


class Timeline:
    """What the report compares, and when. The `subject` is metacurl, if it ran."""

    def __init__(self, result: Backtest) -> None:
        self.result, self.calendar = result, result.fleet.calendar
        totals = {name: figures["total"] for name, figures in result.controllers.items()}
        self.by_cost = sorted(totals, key=totals.__getitem__)
        # The hindsight optimum cannot be run in practice, so it is the subject only when alone.
        ranked = sorted(self.by_cost, key=lambda name: (name != "metacurl", name == "hindsight"))
        self.subject = ranked[0]
        others = (n for n in (*result.rules, *ranked) if n not in (self.subject, "hindsight"))
        self.reference = next(others, None)
        self.pair = [name for name in (self.reference, self.subject) if name]

        start = self.calendar.day_start
        self.first_hour = start.hour + start.minute / 60
        self.clock = result.load["time"].dt.tz_convert(self.calendar.zone).dt.tz_localize(None)
        since_start = self.clock - pd.Timedelta(hours=self.first_hour)
        self.day = since_start.dt.normalize()
        self.slot = (since_start - self.day) // self.calendar.step
        self.days = pd.DatetimeIndex(self.day.unique()).sort_values()

    def daily(self, values: ArrayLike, how: str = "sum") -> pd.Series:
        return pd.Series(np.asarray(values)).groupby(self.day.to_numpy()).agg(how)

    def by_slot(self, values: ArrayLike) -> pd.DataFrame:
        """Days by slots of the local clock. A repeated hour is averaged, and a skipped one NaN."""
        keys = [self.day.to_numpy(), self.slot.to_numpy()]
        table = pd.Series(np.asarray(values)).groupby(keys).mean().unstack()
        return table.reindex(columns=range(self.calendar.slots_a_day))

    def daily_saving(self, name: str, against: str) -> pd.Series:
        costs = self.result.step_costs
        return self.daily(costs[against] - costs[name])

    @cached_property
    def ranked_days(self) -> pd.Series:
        """From the worst day to the best: by saving, or with no reference by cost."""
        if self.reference:
            return self.daily_saving(self.subject, self.reference).sort_values(kind="stable")
        costs = self.daily(self.result.step_costs[self.subject])
        return costs.sort_values(ascending=False, kind="stable")

    def changes_of_mind(self, believed: ArrayLike) -> pd.Series:
        """The days, a fortnight apart, whose expected profile moved most from a week before.

        A shift is 0 for equal profiles, and 1 for two that do not overlap at all.
        """
        profile = self.by_slot(believed)
        before = profile.shift(_WEEK)
        shifts = (profile - before).abs().sum(axis=1) / (profile + before).sum(axis=1)
        shifts = shifts[shifts >= NOTABLE_SHIFT]
        found: dict[pd.Timestamp, float] = {}
        while len(shifts) and len(found) < _MOST_SHIFTS:
            day = shifts.idxmax()
            found[day] = shifts[day]
            shifts = shifts[abs(shifts.index - day).days >= 2 * _WEEK]
        return pd.Series(found, dtype=float).sort_index()
