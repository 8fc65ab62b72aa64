"""Replaying a history under each controller."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from metacurl.errors import InputError
from metacurl.fleet.accounts import Accounts, Run
from metacurl.fleet.calendar import Day
from metacurl.fleet.devices import Chargers
from metacurl.fleet.fleet import Fleet, FleetSource
from metacurl.fleet.habits import Window
from metacurl.fleet.hindsight import NotSolvedError, solve_hindsight
from metacurl.fleet.inputs.words import listing, quote, suggestion
from metacurl.fleet.loop import DailyLoop
from metacurl.fleet.plans import DayPlan
from metacurl.fleet.results import Backtest
from metacurl.online.threads import for_each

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
    period, notes = range(days[0].first, days[-1].end), list(filter(None, [fleet.settings.note]))
    cars = [group for group in fleet.groups if isinstance(group, Chargers)]
    names = [*rules, *_LEARNERS, *["hindsight"] * (len(cars) == len(fleet.groups))]
    for name in controllers or ():
        if name not in names:
            advice = suggestion(name, names) or f"; this fleet has {listing(names)}"
            raise InputError(f"there is no controller {quote(name)}{advice}")
    names = [name for name in names if not controllers or name in controllers]

    # Groups under a rule do not affect each other, so each pair of them is replayed once.
    pairs = {pair for name in names for pair in enumerate(rules.get(name, ()))}
    ruled = {pair: Run(fleet.groups[pair[0]].replay(period)) for pair in pairs}
    runs = {
        name: [ruled[pair] for pair in enumerate(rules[name])] for name in names if name in rules
    }
    loops = {name: DailyLoop(fleet, period, _LEARNERS[name]) for name in names if name in _LEARNERS}
    for name, loop in loops.items():
        runs[name] = [Run(replay) for replay in loop.replays]
        loop.warm_up(days[0])
    diary = _Diary([], [], [])

    def live_through(day: Day, name: str) -> None:
        plan = loops[name].plan(day)
        for run, load in zip(runs[name], loops[name].follow(plan), strict=True):
            run.loads.append(load)
        loops[name].learn(day)
        if name == "metacurl":
            diary.add(plan, keep_plans)

    for done, day in enumerate(days, 1):
        for (_, rule), run in ruled.items():
            run.loads.append(run.replay.run(day, rule))
        if loops:
            for_each(partial(live_through, day), loops, fleet.dynamics)
        if progress:
            progress(done, len(days))

    accounts = Accounts(fleet, days)
    for name, each in runs.items():
        accounts.add_runs(name, each)
    if "hindsight" in names:
        sessions = [group.sessions.within(period) for group in cars]
        try:
            best = solve_hindsight(sessions, period, accounts.tariff, fleet.calendar.hours)
            accounts.add("hindsight", best.load, {"unmet_kwh": best.unmet_kwh})
        except NotSolvedError as error:
            notes.append(f"hindsight is left out: {error}")
    for group in fleet.groups:
        if group.span[0] > days[0].end or group.span[1] < days[-1].first:
            ends = " to ".join(map(fleet.calendar.describe, group.span))
            notes.append(f"the history of {group.name} covers only part of the period: {ends}")
    return Backtest(
        fleet=fleet,
        controllers=accounts.figures,
        rules=tuple(name for name in names if name in rules),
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
