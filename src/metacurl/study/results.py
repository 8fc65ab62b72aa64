"""What a study found."""

from dataclasses import asdict, dataclass

import pandas as pd

from metacurl.model.validation import Floats
from metacurl.study.grid import Grid
from metacurl.study.runner import regret_table
from metacurl.study.variation import NonStationarity


@dataclass(frozen=True, repr=False, eq=False)
class Outcome:
    """One learner on one variant."""

    losses: Floats
    setting: str  # the one chosen in hindsight, if the learner is tuned
    weights: pd.DataFrame  # episodes by its heaviest experts; only for seed 0
    visits: Floats | None  # on a map, the share of the last episode spent in each cell

    def __repr__(self) -> str:
        return f"Outcome(loss={self.losses.sum():.6g})"


@dataclass(frozen=True, repr=False, eq=False)
class Trial:
    """Every learner on one scenario and seed."""

    scenario: str
    seed: int
    samples: float  # noise samples a step, on average
    grid: Grid | None
    measures: NonStationarity
    optimum: Outcome
    gap: float  # regret against the exact optima is higher by at most this
    outcomes: dict[str, Outcome]

    def regret(self, learner: str) -> Floats:
        return self.outcomes[learner].losses - self.optimum.losses

    def __repr__(self) -> str:
        return f"Trial({self.scenario!r}, seed={self.seed})"


@dataclass(frozen=True, repr=False, eq=False)
class Study:
    """Scenarios x learners x seeds. Regret is against each episode's optimum."""

    scenarios: tuple[str, ...]
    learners: tuple[str, ...]
    episodes: int
    seeds: int
    warm_up: int
    trials: tuple[Trial, ...]

    def to_frame(self) -> pd.DataFrame:
        """What `regret.csv` holds: a row for each scenario, seed, learner and episode."""
        tables = [
            regret_table(own.losses, t.optimum.losses, scenario=t.scenario, seed=t.seed, learner=n)
            for t in self.trials
            for n, own in t.outcomes.items()
        ]
        return pd.concat(tables, ignore_index=True)

    def totals(self) -> pd.DataFrame:
        """What `totals.csv` holds: a row for each run, with its regret after the warm-up."""
        return pd.DataFrame(
            {
                "scenario": trial.scenario,
                "seed": trial.seed,
                "learner": name,
                "regret": trial.regret(name)[self.warm_up :].sum(),
                "setting": own.setting,
                "samples": trial.samples,
                **asdict(trial.measures),
                "optimum_gap": trial.gap,
            }
            for trial in self.trials
            for name, own in trial.outcomes.items()
        )

    def summary(self) -> pd.DataFrame:
        """Scenarios by learners: regret after the warm-up, averaged over the seeds."""
        return self.totals().pivot_table("regret", "scenario", "learner", sort=False)

    def __repr__(self) -> str:
        return (
            f"Study({', '.join(self.scenarios)}; {', '.join(self.learners)}; "
            f"episodes={self.episodes}, seeds={self.seeds})"
        )
