"""Steps and days. A step is a whole number, counted in UTC; a day follows the local clock."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from metacurl.errors import InputError
from metacurl.model.validation import Floats, Ints

LOOK_AHEAD_HOURS = 36
_KINDS = ["Monday to Thursday"] * 4 + ["Friday", "Saturday", "Sunday"]


@dataclass(frozen=True)
class Day:
    """The steps from one `day_start` to the next: 23, 24 or 25 hours of them."""

    date: dt.date
    first: int
    end: int

    @property
    def steps(self) -> range:
        return range(self.first, self.end)

    @property
    def kind(self) -> str:
        """Days of one kind are taken to have like habits."""
        return _KINDS[self.date.weekday()]


def steps_of(days: Sequence[Day]) -> range:
    return range(days[0].first, days[-1].end)


def onward_from(step: int) -> range:
    """A period with no end in sight."""
    return range(step, 2**40)


class Calendar:
    """Converts between times, steps and days."""

    def __init__(self, timezone: str, step: dt.timedelta, day_start: dt.time) -> None:
        self.zone, self.step, self.day_start = ZoneInfo(timezone), pd.Timedelta(step), day_start
        self.hours = step / dt.timedelta(hours=1)
        self.slots_a_day = round(24 / self.hours)
        self.look_ahead = round(LOOK_AHEAD_HOURS / self.hours)
        self._seconds = int(step.total_seconds())
        # Zones such as India's are half an hour off UTC, and so are their hourly steps.
        self._phase = int(dt.datetime(2020, 1, 1, tzinfo=self.zone).timestamp()) % self._seconds

    def position(self, times: pd.Series | pd.DatetimeIndex) -> Floats:
        """Times as fractional steps."""
        nanoseconds = pd.DatetimeIndex(times).as_unit("ns").asi8
        whole, rest = np.divmod(nanoseconds - self._phase * 10**9, self._seconds * 10**9)
        return whole + rest / (self._seconds * 1e9)

    def seconds(self, step: int) -> int:
        return step * self._seconds + self._phase

    def times(self, steps: range) -> pd.DatetimeIndex:
        """The steps' starts, in UTC."""
        seconds = np.arange(steps.start, steps.stop) * self._seconds + self._phase
        return pd.DatetimeIndex((seconds * 10**9).astype("M8[ns]"), tz="UTC", name="time")

    def local(self, step: float) -> dt.datetime:
        return dt.datetime.fromtimestamp(round(step * self._seconds) + self._phase, self.zone)

    def describe(self, step: float) -> str:
        return f"{self.local(step):%Y-%m-%d %H:%M} ({self.zone.key})"

    def at(self, date: dt.date, time: dt.time) -> float:
        """A local time as a fractional step. Repeated, it is the first; skipped, it moves on."""
        seconds = dt.datetime.combine(date, time, self.zone).timestamp()
        return (seconds - self._phase) / self._seconds

    def day(self, date: dt.date) -> Day:
        first, end = (self.at(date + dt.timedelta(days), self.day_start) for days in (0, 1))
        if first % 1 or end % 1:
            raise InputError(
                f"on {date}, the clock of {self.zone.key} is not on a whole step. "
                'Use a shorter step, such as step = "30min".'
            )
        return Day(date, int(first), int(end))

    def after(self, day: Day, days: int = 1) -> Day:
        return self.day(day.date + dt.timedelta(days))

    def days(self, first: dt.date, last: dt.date) -> list[Day]:
        return [self.day(first + dt.timedelta(n)) for n in range((last - first).days + 1)]

    def day_of(self, step: float) -> Day:
        day = self.day(self.local(step).date())
        return day if day.first <= step else self.after(day, -1)

    def slots(self, day: Day) -> Ints:
        """For each step of the day, its place on the local clock, from 0 at `day_start`."""
        if len(day.steps) == self.slots_a_day and self.local(day.first).time() == self.day_start:
            return np.arange(self.slots_a_day)
        start = 3600 * self.day_start.hour + 60 * self.day_start.minute
        clock = np.array([3600 * t.hour + 60 * t.minute for t in map(self.local, day.steps)])
        return (clock - start) // self._seconds % self.slots_a_day
