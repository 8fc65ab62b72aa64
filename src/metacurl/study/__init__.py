"""Scenarios, baselines, the runner, regret, and many runs at once."""

from metacurl.study.baselines import Replanner, WindowedMDCURL
from metacurl.study.batch import fingerprint, map_resumable
from metacurl.study.comparators import Comparator
from metacurl.study.grid import Grid
from metacurl.study.learners import LEARNERS
from metacurl.study.oracle import restart_oracle, restart_times
from metacurl.study.problem import Episode, Scenario
from metacurl.study.results import Study
from metacurl.study.runner import Learner, Run, run
from metacurl.study.scenarios import SCENARIOS, SUITE, scenario
from metacurl.study.scenarios.drones import drone_scenario
from metacurl.study.studies import compare
from metacurl.study.tuning import BASELINES, Tuning, tune
from metacurl.study.variation import NonStationarity, kernel_changes, non_stationarity

__all__ = [
    "BASELINES",
    "LEARNERS",
    "SCENARIOS",
    "SUITE",
    "Comparator",
    "Episode",
    "Grid",
    "Learner",
    "NonStationarity",
    "Replanner",
    "Run",
    "Scenario",
    "Study",
    "Tuning",
    "WindowedMDCURL",
    "compare",
    "drone_scenario",
    "fingerprint",
    "kernel_changes",
    "map_resumable",
    "non_stationarity",
    "restart_oracle",
    "restart_times",
    "run",
    "scenario",
    "tune",
]
