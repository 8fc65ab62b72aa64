"""Prices and the other series, and what was known of them at each moment."""

import datetime as dt
from dataclasses import dataclass

import numpy as np
import pandas as pd

from metacurl.errors import InputError
from metacurl.fleet.calendar import Calendar
from metacurl.fleet.inputs import SeriesSource
from metacurl.model.validation import Floats


class Signal:
    """A value for each step. Planners and rules reach it only through `forecast`."""

    def __init__(
        self, table: str, source: SeriesSource, series: pd.Series, calendar: Calendar,
        published: dt.time | None,
    ) -> None:  # fmt: skip
        """`published` is when the next calendar day's values appear; None if only the past is."""
        self.series, self._calendar, self._published = series, calendar, published
        self.appears_ahead = published is not None
        self._values = series.to_numpy()
        first = round(calendar.position(series.index[:1])[0])
        self.steps = range(first, first + len(series))
        framed = isinstance(source.file, pd.DataFrame)
        self._name = f"[{table}] " + ("DataFrame" if framed else str(source.file[0]))

    def covers(self, steps: range) -> bool:
        return self.steps.start <= steps.start and steps.stop <= self.steps.stop

    def require(self, steps: range, remedy: str) -> None:
        if not self.covers(steps):
            when = self._calendar.describe
            raise InputError(
                f"{self._name} covers {when(self.steps.start)} to {when(self.steps.stop)}, but "
                f"values are needed from {when(steps.start)} to {when(steps.stop)}. {remedy}"
            )

    def actual(self, steps: range) -> Floats:
        return self._values[steps.start - self.steps.start : steps.stop - self.steps.start]

    def known_until(self, now: int) -> int:
        """The first step whose value had not appeared when step `now` began."""
        if self._published is None:
            return now
        local = self._calendar.local(now)
        ahead = dt.timedelta(2 if local.time() >= self._published else 1)
        return round(self._calendar.at(local.date() + ahead, dt.time(0)))

    def forecast(self, now: int, count: int) -> Floats:
        """The next `count` steps as seen from `now`: the known values, and then a guess.

        The guess for a time of day is half its last known value and half its mean over the last
        known week.
        """
        day = self._calendar.slots_a_day
        known = self._values[: max(self.known_until(now) - self.steps.start, 0)]
        days = min(len(known) // day, 7)
        profile = np.full(day, known.mean() if 0 < len(known) < day else 0.0)
        if days:
            profile = (known[-day:] + known[-days * day :].reshape(days, day).mean(axis=0)) / 2
        ahead = np.arange(count) + now - self.steps.start
        values = profile[(ahead - len(known)) % day]
        seen = (ahead >= 0) & (ahead < len(known))
        values[seen] = known[ahead[seen]]
        return values


@dataclass(frozen=True)
class Market:
    """The signals that a fleet file names: price, carbon, base_load and target."""

    signals: dict[str, Signal]

    def forecast(self, name: str, now: int, count: int) -> Floats:
        signal = self.signals.get(name)
        return np.zeros(count) if signal is None else signal.forecast(now, count)

    def actual(self, name: str, steps: range) -> Floats:
        signal = self.signals.get(name)
        return np.zeros(len(steps)) if signal is None else signal.actual(steps)
