"""The learner's estimator for a fleet: habits by time of day and kind of day."""

import datetime as dt
from collections import deque
from collections.abc import Callable
from typing import Protocol

import numpy as np

from metacurl.fleet.calendar import Day
from metacurl.fleet.fleet import Fleet
from metacurl.model import MDP
from metacurl.model.validation import Floats
from metacurl.online.state import Arrays, Part, enumerated, listed

_TRACE = 1e-7  # of every outcome, so that the plan has an answer for states never yet seen


class Tracker(Part, Protocol):
    def law(self, context: str | None = None) -> Floats: ...

    def update(self, counts: Floats, context: str | None = None) -> None: ...


class Window:
    """The pooled counts of the last 28 days, whatever their kind."""

    def __init__(self, steps: int, outcomes: int) -> None:
        self._days = deque([np.zeros((steps, outcomes))], maxlen=28)

    def law(self, context: str | None = None) -> Floats:
        counts = np.sum(self._days, axis=0)
        counts = counts + 1e-9 * counts.sum(axis=0) + 1e-300
        return counts / counts.sum(axis=1, keepdims=True)

    def update(self, counts: Floats, context: str | None = None) -> None:
        self._days.append(counts)

    def export(self) -> Arrays:
        return {str(index): counts for index, counts in enumerate(self._days)}

    def restore(self, arrays: Arrays) -> None:
        self._days.clear()
        self._days.extend(arrays[str(index)] for index in range(len(arrays)))


class Habits:
    """One tracker for each group, over the slots of the local clock. A context is a day's date.

    Look-aheads overlap, so the trackers learn each step once, from the day that it belongs to,
    and a look-ahead's law is put together from the days that it spans.
    """

    def __init__(self, fleet: Fleet, tracker: Callable[[int, int], Tracker] | None) -> None:
        """`tracker` replaces each group's own."""
        self._fleet, slots = fleet, fleet.calendar.slots_a_day
        self._trackers = [(tracker or g.tracker)(slots, len(g.usual_noise)) for g in fleet.groups]
        self._informed = np.zeros(len(fleet.groups), bool)
        self._laws: dict[Day, list[Floats]] = {}

    def _day(self, context: str | None) -> Day:
        return self._fleet.calendar.day(dt.date.fromisoformat(str(context)))

    def laws(self, day: Day) -> list[Floats]:
        """For each group, the law of what is tallied at each step from the day's first on."""
        if day not in self._laws:
            calendar, steps = self._fleet.calendar, self._fleet.dynamics.horizon + 1
            days, laws = (day, calendar.after(day)), []
            for group, tracker, informed in zip(
                self._fleet.groups, self._trackers, self._informed, strict=True
            ):
                law = np.tile(group.usual_noise, (steps, 1))
                if informed:
                    by_kind = {kind: tracker.law(kind) for kind in {each.kind for each in days}}
                    law = np.vstack([by_kind[each.kind][calendar.slots(each)] for each in days])
                laws.append((1 - _TRACE) * law[:steps] + _TRACE / law.shape[1])
            self._laws = {day: laws}
        return self._laws[day]

    def estimate(self, context: str | None) -> MDP:
        dynamics = self._fleet.dynamics
        laws = zip(self._fleet.groups, self.laws(self._day(context)), strict=True)
        rows = [law[group.lead :][: dynamics.horizon] for group, law in laws]
        return MDP(dynamics, dynamics.links, dynamics.link_weights(np.hstack(rows)))

    def update(self, counts: Floats, context: str | None) -> None:
        day, calendar = self._day(context), self._fleet.calendar
        by_slot = np.zeros((calendar.slots_a_day, counts.shape[1]))
        np.add.at(by_slot, calendar.slots(day), counts[: len(day.steps)])
        for index, source in enumerate(self._fleet.dynamics.sources):
            if by_slot[:, source].any():
                self._trackers[index].update(by_slot[:, source], day.kind)
                self._informed[index] = True
        self._laws = {}

    def export(self) -> Arrays:
        return enumerated(each.export() for each in self._trackers) | {"informed": self._informed}

    def restore(self, arrays: Arrays) -> None:
        for tracker, own in zip(self._trackers, listed(arrays, len(self._trackers)), strict=True):
            tracker.restore(own)
        self._informed, self._laws = arrays["informed"].copy(), {}
