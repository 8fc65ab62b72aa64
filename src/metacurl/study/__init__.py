"""Scenarios, baselines, the runner, regret, and many runs at once."""

from metacurl.study.baselines import Replanner, WindowedMDCURL
from metacurl.study.comparators import Comparator
from metacurl.study.grid import Grid
from metacurl.study.problem import Episode, Scenario
from metacurl.study.runner import Learner, Run, run
from metacurl.study.scenarios import SCENARIOS, SUITE, scenario
from metacurl.study.tuning import BASELINES, Tuning, tune

__all__ = [
    "BASELINES",
    "SCENARIOS",
    "SUITE",
    "Comparator",
    "Episode",
    "Grid",
    "Learner",
    "Replanner",
    "Run",
    "Scenario",
    "Tuning",
    "WindowedMDCURL",
    "run",
    "scenario",
    "tune",
]
