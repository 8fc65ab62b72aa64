"""Giving each baseline its best setting for one scenario, in hindsight."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pandas as pd

from metacurl.errors import InputError
from metacurl.model import validation as check
from metacurl.study.baselines import Replanner, WindowedMDCURL
from metacurl.study.problem import Scenario
from metacurl.study.runner import Learner, Run, run
from metacurl.words import advice

WINDOWS = (2, 8, 32, None)
RATES = tuple(2.0**power for power in range(-6, 7))
BASELINES = ("greedy", "replan", "replan+forecast")


@dataclass(frozen=True, repr=False, eq=False)
class Tuning:
    """The runs of every setting of each baseline, judged after `warm_up` episodes."""

    runs: dict[str, tuple[Run, ...]]
    warm_up: int

    def best(self, *baselines: str) -> Run:
        """The run of least loss among these baselines, or among all that were tuned."""
        for name in baselines:
            if name not in self.runs:
                raise InputError(f"{name!r} was not tuned{advice(name, self.runs)}")
        runs = (each for name in baselines or self.runs for each in self.runs[name])
        return least_loss(runs, self.warm_up)

    def to_frame(self) -> pd.DataFrame:
        """A row for each setting, with its total regret after the warm-up."""
        rows = [
            (name, each.name, each.total_regret(warm_up=self.warm_up))
            for name, runs in self.runs.items()
            for each in runs
        ]
        return pd.DataFrame(rows, columns=["baseline", "setting", "regret"])

    def __repr__(self) -> str:
        return f"Tuning({', '.join(f'{name}: {self.best(name).name}' for name in self.runs)})"


def least_loss(runs: Iterable[Run], warm_up: int) -> Run:
    return min(runs, key=lambda each: each.losses[warm_up:].sum())


def tune(scenario: Scenario, *baselines: str, warm_up: int = 16) -> Tuning:
    """Run every setting of these `BASELINES`, or of all that the scenario allows.

    A scenario no longer than `warm_up` is judged on all its episodes.
    """
    names = baselines or (BASELINES if scenario.has_forecasts else ("greedy", "replan"))
    for name in names:
        if name not in BASELINES:
            raise InputError(f"there is no baseline {name!r}{advice(name, BASELINES)}")
    skipped = int(check.as_indices(warm_up, "warm_up", 2**62))
    runs = {name: tuple(_runs(name, scenario)) for name in names}
    return Tuning(runs, skipped if len(scenario) > skipped else 0)


def _runs(baseline: str, scenario: Scenario) -> Iterator[Run]:
    dynamics, forecasts = scenario.dynamics, baseline == "replan+forecast"
    learners: list[Learner] = (
        [WindowedMDCURL(dynamics, rate, window) for window in WINDOWS for rate in RATES]
        if baseline == "greedy"
        else [Replanner(dynamics, window) for window in WINDOWS]
    )
    for learner in learners:
        yield run(learner, scenario, forecasts=forecasts, record=False, name=repr(learner))
