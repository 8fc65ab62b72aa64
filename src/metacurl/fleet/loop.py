"""The daily loop: plan a day, let it pass, learn from it. Backtests and live runs share it."""

from collections.abc import Callable, Sequence

import numpy as np

from metacurl.fleet.calendar import Day
from metacurl.fleet.devices import Present
from metacurl.fleet.fleet import Fleet
from metacurl.fleet.habits import Habits, Tracker
from metacurl.fleet.plans import DayPlan
from metacurl.fleet.problem import Problem
from metacurl.fleet.spread import Spread
from metacurl.model.validation import Floats
from metacurl.objectives import Linear
from metacurl.offline import ConvergenceError, InfeasibleError
from metacurl.online import ForecastPlanner, MetaCURL
from metacurl.online.state import Arrays, enumerated, listed, nested, within

WARM_UP_DAYS = 182  # of earlier history, learnt from before the first plan
_ITERATIONS = 32
_SLACK = 0.01  # added to a limit that had to be raised, so that more than one plan meets it


class DailyLoop:
    """A learner, the devices that follow its plans, and the record of its errors."""

    def __init__(
        self, fleet: Fleet, period: range, tracker: Callable[[int, int], Tracker] | None = None
    ) -> None:
        self.fleet, self.habits = fleet, Habits(fleet, tracker)
        # Tomorrow's prices are known, so of the default learner's experts only this one is needed.
        planner = ForecastPlanner(_ITERATIONS)
        self.learner = MetaCURL(fleet.dynamics, estimator=self.habits, experts=planner)
        self.replays = [group.replay(period) for group in fleet.groups]
        # The load's errors give the band; with the base load's, they give the capacity's margin.
        self.spread, self.total_spread = (Spread(fleet.calendar.slots_a_day) for _ in range(2))

    def warm_up(self, first: Day) -> None:
        calendar = self.fleet.calendar
        earliest = min(group.span[0] for group in self.fleet.groups)
        for days in range(-WARM_UP_DAYS, 0):
            if (day := calendar.after(first, days)).end > earliest:
                self.learn(day)

    def plan(self, day: Day, presents: Sequence[Present] | None = None) -> DayPlan:
        """Plan from what is known when the day begins."""
        fleet, label, today = self.fleet, day.date.isoformat(), slice(len(day.steps))
        if presents is None:
            presents = [replay.present(day) for replay in self.replays]
        laws = self.habits.laws(day)
        problem = Problem(fleet, day, presents, laws, self.learner.estimate(label))
        for spread in self.spread, self.total_spread:
            spread.prepare(problem.typical_load, problem.typical_power)

        days = day, fleet.calendar.after(day)
        slots = np.concatenate([fleet.calendar.slots(each) for each in days])
        slots = slots[: fleet.dynamics.horizon]
        safe = None
        if problem.tariff.room is None:
            policy = self.learner.plan(problem.objective, problem.initial, label)
        else:
            safe = self.total_spread.safe_load(slots, problem.tariff.room)
            policy = self._plan_within(problem, label, safe)
        expected = problem.expected_load(policy)[today]
        groups = list(zip(fleet.groups, problem.parts, laws, strict=True))
        return DayPlan(
            fleet=fleet,
            day=day,
            tables=[
                g.table(policy[today, part, : g.commands.shape[1]]).round(4)
                for g, part, _ in groups
            ],
            expected=expected,
            band=self.spread.band(slots[today], expected),
            base_load=problem.base_load[today],
            safe_load=None if safe is None else safe[today],
            beliefs=[law[today] @ group.habit_size for group, _, law in groups],
        )

    def _plan_within(self, problem: Problem, label: str, load: Floats) -> Floats:
        """The cheapest plan within a load, or else among those that exceed it least."""
        try:
            return self.learner.plan(
                problem.objective, problem.initial, label, [problem.limit(load)]
            )
        except ConvergenceError as error:
            return error.solution.policy
        except InfeasibleError as error:
            excess = error.excess[0][:, 0]
            slack = _SLACK * (load + excess).max() * (excess > 0)
            return self._plan_within(problem, label, load + excess + slack)

    def follow(self, plan: DayPlan, record: bool = True) -> list[Floats]:
        """Move the devices through the day under its plan. Returns each group's load."""
        day, market = plan.day, self.fleet.market
        loads = [r.run(day, table) for r, table in zip(self.replays, plan.tables, strict=True)]
        if not record:
            return loads
        slots, error = self.fleet.calendar.slots(day), np.sum(loads, axis=0) - plan.expected
        self.spread.record(slots, plan.expected, error)
        if "base_load" in market.signals and market.signals["base_load"].covers(day.steps):
            error = error + market.actual("base_load", day.steps) - plan.base_load
        self.total_spread.record(slots, plan.expected, error)
        return loads

    def learn(self, day: Day) -> None:
        tally = self.fleet.tally(day)
        counts = np.pad(tally, ((0, self.fleet.dynamics.horizon - len(tally)), (0, 0)))
        self.learner.observe(Linear(0.0), counts, context=day.date.isoformat())

    def export(self) -> Arrays:
        arrays = nested("replays", enumerated(replay.export() for replay in self.replays))
        arrays |= {f"calibration/{i}": each for i, each in enumerate(self.fleet.calibrations)}
        for name in "learner", "spread", "total_spread":
            arrays |= nested(name, getattr(self, name).export())
        return arrays

    @classmethod
    def restored(cls, fleet: Fleet, period: range, arrays: Arrays) -> "DailyLoop":
        calibrations = [arrays[f"calibration/{index}"] for index in range(len(fleet.groups))]
        loop = cls(fleet.calibrated(calibrations), period)
        for name in "learner", "spread", "total_spread":
            getattr(loop, name).restore(within(name, arrays))
        stored = listed(within("replays", arrays), len(loop.replays))
        for replay, own in zip(loop.replays, stored, strict=True):
            replay.restore(own)
        return loop
