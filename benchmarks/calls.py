"""Each public call on a small and a large simulated grid, and each command."""

import os
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import measure
import numpy as np
import problems

import metacurl as mc
from metacurl.objectives import Custom, Linear, NegativeEntropy, Tracking


def calls(model: problems.Model, file: Path) -> dict[str, Callable[[], object]]:
    dynamics, kernel = mc.Dynamics(model.successors, model.horizon, model.initial), model.kernel()
    mdp, policy = dynamics.with_noise(model.law), np.ascontiguousarray(dynamics.uniform_policy())
    occupancy, cost = mdp.occupancy(policy), np.random.default_rng(0).random(mdp.shape)
    tracking = Tracking(model.effort, problems.profile(model)) + 0.1 * Linear(model.cost)
    sample = partial(mc.sample_episodes, dynamics, model.law, policy, agents=100, seed=0)
    counts, transitions = sample().counts, sample().transitions
    learners = {
        "MetaCURL": mc.MetaCURL(dynamics),
        "GreedyMDCURL": mc.GreedyMDCURL(dynamics, learning_rate=0.1),
    }

    def episode(learner: mc.MetaCURL) -> Callable[[], object]:
        return lambda: (learner.plan(), learner.observe(tracking, counts))

    def published() -> None:
        step = episode(mc.MetaCURL.published(dynamics, episodes=4))
        for _ in range(4):
            step()

    custom, start = Custom(tracking.value, tracking.gradient), (model.horizon, model.initial)
    return {
        "`Dynamics`": partial(mc.Dynamics, model.successors, *start),
        "`with_noise`": partial(dynamics.with_noise, model.law),
        "`MDP.from_kernel`, sparse": partial(mc.MDP.from_kernel, kernel, *start),
        "`occupancy`": partial(mdp.occupancy, policy),
        "`policy_of`": partial(mdp.policy_of, occupancy),
        "`best_response`, cost [N, X, A]": partial(mdp.best_response, cost),
        "`mirror_step`": partial(mdp.mirror_step, policy, cost),
        "`value`": partial(tracking.value, occupancy),
        "`gradient`": partial(tracking.gradient, occupancy),
        "`gap`": partial(mc.gap, mdp, NegativeEntropy(), policy),
        "`solve`, linear": partial(mc.solve, mdp, Linear(model.cost)),
        "`solve`, tracking": partial(mc.solve, mdp, tracking),
        "`solve`, the same as `Custom`": partial(mc.solve, mdp, custom),
        "`check_objective`": partial(mc.objectives.check_objective, tracking, mdp),
        "`sample_episodes`, 100 agents": sample,
        "`counts_from_transitions`": partial(mc.counts_from_transitions, dynamics, transitions),
        **{f"`{name}`, `plan` and `observe`": episode(each) for name, each in learners.items()},
        "`MetaCURL.published`, 4 episodes": published,
        "`save`": partial(learners["MetaCURL"].save, file),
        "`load`": partial(mc.load, file),
    }


def commands(folder: Path) -> Iterator[tuple[str, float]]:
    def timed(*arguments: object) -> float:
        cache = str(folder / "cache")
        return measure.process("-m", "metacurl", *arguments, NUMBA_CACHE_DIR=cache)[0]

    fleet, out = folder / "fleet.toml", ("--out", folder / "out")
    for code in "import metacurl", "from metacurl import MetaCURL, solve":
        yield f"`{code}`", measure.process("-c", code)[0]
    yield "`--help`", timed("--help")
    yield "`demo`, nothing compiled", timed("demo", "--out", folder)
    yield "`demo`", timed("demo", "--out", folder)
    yield "`init`", timed("init", "ev", folder / "new")
    yield "`check`, 80 cars", timed("check", fleet, *out)
    yield "`observe`, 80 cars", timed("observe", fleet, "--day", "2025-03-03")
    yield "`plan`, 80 cars", timed("plan", fleet, "--day", "2025-03-04", *out)
    study = "study", "four-rooms", "--episodes", 100, "--seeds", 2
    yield "`study four-rooms`, 100 episodes, 2 seeds", timed(*study, *out)
    if "METACURL_DATA" in os.environ:
        norway = Path(os.environ["METACURL_DATA"]) / "norway.toml"
        yield "`check`, the real year", timed("check", norway, *out)
        yield "`backtest`, the real year, six controllers", timed("backtest", norway, *out)


def run() -> str:
    with tempfile.TemporaryDirectory() as name:
        small, large = (
            calls(problems.grid(side, 40), Path(name) / f"{side}") for side in (10, 100)
        )
        rows = [
            [call, *(measure.shown(measure.seconds(each[call], 0.2)) for each in (small, large))]
            for call in small
        ]
        python = measure.table(["Call, 40 steps, 5 actions", "100 states", "10,000 states"], rows)
        rows = [[command, measure.shown(time)] for command, time in commands(Path(name))]
    return python + "\n\n" + measure.table(["Command", "Time"], rows)
