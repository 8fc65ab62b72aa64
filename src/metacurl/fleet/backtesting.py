"""Replaying a history under each controller."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from metacurl.errors import InputError
from metacurl.fleet.accounts import Accounts, Run
from metacurl.fleet.calendar import Day, steps_of
from metacurl.fleet.devices import Chargers
from metacurl.fleet.fleet import Fleet, FleetSource
from metacurl.fleet.habits import Window
from metacurl.fleet.hindsight import NotSolvedError, solve_hindsight
from metacurl.fleet.loop import DailyLoop
from metacurl.fleet.plans import DayPlan
from metacurl.fleet.results import Backtest
from metacurl.online.threads import for_each
from metacurl.words import advice, quote

_LEARNERS: dict[str, Any] = {"replan_28d": Window, "metacurl": None}  # None: the default trackers


def backtest(
    fleet: FleetSource,
    *,
    controllers: Collection[str] | None = None,
    keep_plans: bool = False,
    progress: Callable[[int, int], object] | None = None,
) -> Backtest:
    """Replay the period under all the controllers, or under those named.

    `progress(days done, days in all)` is called after each day.
    """
    fleet = Fleet.of(fleet)
    days, rules = fleet.period(), _rules(fleet)
    fleet = fleet.starting_on(days[0])
    names = _chosen(fleet, rules, controllers)
    ruled = {name: rules[name] for name in names if name in rules}
    race = _Race(fleet, days, ruled, [name for name in names if name in _LEARNERS])
    diary = _Diary([], [], [])
    for done, day in enumerate(days, 1):
        if plan := race.live_through(day).get("metacurl"):
            diary.add(plan, keep_plans)
        if progress:
            progress(done, len(days))

    accounts, notes = Accounts(fleet, days), [fleet.settings.note] if fleet.settings.note else []
    for name, runs in race.runs.items():
        accounts.add_runs(name, runs)
    if "hindsight" in names:
        try:
            _add_hindsight(accounts, fleet, steps_of(days))
        except NotSolvedError as error:
            notes.append(f"hindsight is left out: {error}")
    for group in fleet.groups:
        if group.span[0] > days[0].end or group.span[1] < days[-1].first:
            ends = " to ".join(map(fleet.calendar.describe, group.span))
            notes.append(f"the history of {group.name} covers only part of the period: {ends}")
    return Backtest(
        fleet=fleet,
        controllers=accounts.figures,
        rules=tuple(ruled),
        load=accounts.load(),
        step_costs=accounts.step_costs(),
        expected=pd.concat(diary.expected, ignore_index=True) if diary.expected else None,
        beliefs=pd.concat(diary.beliefs, ignore_index=True) if diary.beliefs else None,
        details=accounts.details(),
        plans=diary.plans,
        notes=tuple(notes),
    )


def _rules(fleet: Fleet) -> dict[str, list[str]]:
    """Every choice of one rule for each kind of device, by name, as a rule for each group."""
    kinds = {group.kind: group.rules for group in fleet.groups}
    choices = (dict(zip(kinds, choice, strict=True)) for choice in product(*kinds.values()))
    return {"+".join(c.values()): [c[group.kind] for group in fleet.groups] for c in choices}


def _chosen(fleet: Fleet, rules: Collection[str], asked: Collection[str] | None) -> list[str]:
    names = [*rules, *_LEARNERS]
    if all(isinstance(group, Chargers) for group in fleet.groups):
        names.append("hindsight")
    for name in asked or ():
        if name not in names:
            raise InputError(f"there is no controller {quote(name)}{advice(name, names)}")
    return [name for name in names if not asked or name in asked]


def _add_hindsight(accounts: Accounts, fleet: Fleet, period: range) -> None:
    sessions = [g.sessions.within(period) for g in fleet.groups if isinstance(g, Chargers)]
    best = solve_hindsight(sessions, period, accounts.tariff, fleet.calendar.hours)
    accounts.add("hindsight", best.load, {"unmet_kwh": best.unmet_kwh})


class _Race:
    """A copy of the devices for each controller. All go through the same days, side by side."""

    def __init__(
        self,
        fleet: Fleet,
        days: Sequence[Day],
        rules: Mapping[str, Sequence[str]],
        learners: Sequence[str],
    ) -> None:
        self._fleet, period = fleet, steps_of(days)
        # Groups under a rule do not affect each other, so each (group, rule) is replayed once.
        pairs = {pair for each in rules.values() for pair in enumerate(each)}
        self._ruled = {pair: Run(fleet.groups[pair[0]].replay(period)) for pair in pairs}
        self.runs = {
            name: [self._ruled[p] for p in enumerate(each)] for name, each in rules.items()
        }
        self._loops = {name: DailyLoop(fleet, period, _LEARNERS[name]) for name in learners}
        for name, loop in self._loops.items():
            self.runs[name] = [Run(replay) for replay in loop.replays]
            loop.warm_up(days[0])

    def live_through(self, day: Day) -> dict[str, DayPlan]:
        """Returns the plan that each learner followed."""
        for (_, rule), run in self._ruled.items():
            run.loads.append(run.replay.run(day, rule))
        if not self._loops:  # rules alone need no model
            return {}
        plans = for_each(partial(self._follow, day), self._loops, self._fleet.dynamics)
        return dict(zip(self._loops, plans, strict=True))

    def _follow(self, day: Day, name: str) -> DayPlan:
        loop = self._loops[name]
        plan = loop.plan(day)
        for run, load in zip(self.runs[name], loop.follow(plan), strict=True):
            run.loads.append(load)
        loop.learn(day)
        return plan


@dataclass(frozen=True)
class _Diary:
    """What `metacurl` expected of each day."""

    expected: list[pd.DataFrame]
    beliefs: list[pd.DataFrame]
    plans: list[DayPlan]

    def add(self, plan: DayPlan, keep: bool) -> None:
        fleet, frame = plan.fleet, plan.to_frame()
        self.expected.append(frame)
        self.plans.extend([plan] * keep)
        for group, source, believed in zip(
            fleet.groups, fleet.dynamics.sources, plan.beliefs, strict=True
        ):
            counts = fleet.tally(plan.day)[:, source]
            seen = counts @ group.habit_size / np.maximum(counts.sum(axis=1), 1e-12)
            columns = {
                "time": frame["time"],
                "group": group.name,
                "believed": believed,
                "seen": seen,
            }
            self.beliefs.append(pd.DataFrame(columns))
