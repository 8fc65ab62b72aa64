"""The default learner's regret, against baselines that were tuned in hindsight.

The learner was developed on seeds from 100 up. These seeds are for the report.
"""

import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from unittest.mock import patch

import measure
import numpy as np

import metacurl as mc
from metacurl import online, study
from metacurl.online import filters, hypotheses, outlook, revision

SEEDS, FEW_SEEDS = range(10), range(2)
WARM_UP, FLOOR = 16, 0.1
Make = Callable[[mc.Dynamics], mc.MetaCURL]


@cache
def world(family: str, seed: int) -> study.Scenario:
    scenario = study.scenario(family, seed=seed)
    _ = scenario.optimum  # so that copies with other forecasts or labels share it
    return scenario


@cache
def baselines(family: str, seed: int) -> tuple[float, float]:
    """The least regret of any setting of any baseline, without and with the forecast."""
    tuning = study.tune(world(family, seed), warm_up=WARM_UP)
    best = tuning.best("greedy", "replan"), tuning.best()
    return tuple(each.total_regret(warm_up=WARM_UP) for each in best)


def regret(make: Make, scenario: study.Scenario, **hints: bool) -> float:
    result = study.run(make(scenario.dynamics), scenario, record=False, **hints)
    return result.total_regret(warm_up=WARM_UP)


@cache
def default_regret(family: str, seed: int, forecasts: bool) -> float:
    return regret(mc.MetaCURL, world(family, seed), forecasts=forecasts)


def over_suite(score: Callable[[str, int], float], seeds: Sequence[int] = FEW_SEEDS) -> np.ndarray:
    return np.array([[score(family, seed) for seed in seeds] for family in study.SUITE])


def ratios(make: Make | None, forecasts: bool, seeds: Sequence[int] = SEEDS) -> np.ndarray:
    """[family, seed]: regret over the best baseline's, floored. None is the default learner."""

    def ratio(family: str, seed: int) -> float:
        if make is None:
            own = default_regret(family, seed, forecasts)
        else:
            own = regret(make, world(family, seed), forecasts=forecasts)
        return max(own / baselines(family, seed)[forecasts], FLOOR)

    return over_suite(ratio, seeds)


def mean(values: np.ndarray, axis: int | None = None) -> np.ndarray:
    return np.exp(np.log(values).mean(axis))


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def cell(value: object) -> str:
        if isinstance(value, str):
            return value
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.2f}"

    return measure.table(head, (list(map(cell, row)) for row in rows))


def by_family(columns: dict[str, np.ndarray]) -> str:
    means = np.array([mean(column, axis=1) for column in columns.values()]).T
    rows = [(f"`{family}`", *row) for family, row in zip(study.SUITE, means, strict=True)]
    rows.append(("**Geometric mean**", *(f"**{mean(c):.3f}**" for c in columns.values())))
    rows.append(("Worst single variant", *(column.max() for column in columns.values())))
    return table(["Family", *columns], rows)


def suite() -> str:
    def published(dynamics: mc.Dynamics) -> mc.MetaCURL:
        return mc.MetaCURL.published(dynamics, episodes=300, intervals="geometric")

    return by_family(
        {
            "Default": ratios(None, False),
            "Default, with a forecast": ratios(None, True),
            "Published": ratios(published, False, FEW_SEEDS),
        }
    )


def misleading_hints() -> str:
    """Regret with a hint that means nothing, over regret with no hint."""

    def random_label(family: str, seed: int) -> float:
        scenario = world(family, seed)
        labels = np.random.default_rng(seed).integers(7, size=len(scenario))
        return regret(mc.MetaCURL, scenario.with_contexts(labels), contexts=True)

    def another_day(family: str, seed: int) -> float:
        scenario = world(family, seed)
        order = np.random.default_rng(seed).permutation(len(scenario))
        shuffled = scenario.with_forecasts([scenario.episodes[day].forecast for day in order])
        return regret(mc.MetaCURL, shuffled, forecasts=True)

    plain = over_suite(lambda family, seed: default_regret(family, seed, False))
    return by_family(
        {
            "One of 7 labels, at random": over_suite(random_label) / plain,
            "The forecast of a random day": over_suite(another_day) / plain,
        }
    )


def no_revision() -> AbstractContextManager:
    return patch.object(revision.Revision, "change", lambda *_: 0.0)


def true_label() -> str:
    rows = []
    for name, forecasts in (("no forecast", False), ("with a forecast", True)):
        without, with_label = (
            mean([regret(mc.MetaCURL, world("tanks-weekly", seed), forecasts=forecasts,
                         contexts=contexts) for seed in FEW_SEEDS])
            for contexts in (False, True)
        )  # fmt: skip
        rows.append((f"`tanks-weekly`, {name}", without, with_label, with_label / without))
    return table(["Regret", "No label", "True label", "Ratio"], rows)


def unlabelled_cycle() -> str:
    def weekly() -> float:
        return mean([regret(mc.MetaCURL, world("tanks-weekly", seed)) for seed in FEW_SEEDS])

    with no_revision():
        unrevised = weekly()
    return table(["`tanks-weekly`, no label", "Ratio"], [("No revision", unrevised / weekly())])


def invariance() -> str:
    """The largest relative change of the total loss, over the families."""
    changes = {"× 2^20": (2.0**20, 0), "× 2^−20": (2.0**-20, 0), "+ 10^6": (1, 1e6)}

    def total(scenario: study.Scenario, factor: float, constant: float) -> float:
        learner, loss = mc.MetaCURL(scenario.dynamics), 0.0
        for index, episode in enumerate(scenario.episodes):
            forecast = factor * episode.forecast + constant if index >= 150 else None
            loss += episode.loss(learner.plan(forecast))
            learner.observe(factor * episode.objective + constant, episode.counts)
        return loss

    totals = np.array(
        [
            [total(world(f, 0), *change) for f in study.SUITE]
            for change in [(1, 0), *changes.values()]
        ]
    )
    worst = abs(totals[1:] / totals[0] - 1).max(axis=1)
    rows = [(name, f"{change:.1e}") for name, change in zip(changes, worst, strict=True)]
    return table(["Objective", "Largest relative change of the total loss"], rows)


def without(*silenced: str) -> Make:
    """The default learner, with the experts whose names start in these ways kept asleep."""

    class Fewer(online.Planners):
        def propose(self, request: online.Request) -> dict[str, np.ndarray]:
            return {k: v for k, v in super().propose(request).items() if not k.startswith(silenced)}

    return lambda dynamics: mc.MetaCURL(dynamics, experts=Fewer(dynamics))


def variants() -> list[tuple[str, bool, Make, AbstractContextManager]]:
    """What is taken away, whether there is a forecast, the learner, and a change to its code."""

    def no_change(self: outlook.Outlook, *_: object) -> np.ndarray:
        return np.zeros(self.history.shape[1])

    def algorithm_3(dynamics: mc.Dynamics) -> mc.MetaCURL:
        return mc.MetaCURL(dynamics, estimator=online.KernelEstimator(dynamics, "geometric"))

    def no_prior(dynamics: mc.Dynamics) -> mc.MetaCURL:
        return mc.MetaCURL(dynamics, weighting=online.AdaHedge())

    def fixed_pattern(self: online.NoiseTracker) -> filters.Directions:
        scale = directions(self).scale
        fixed = np.eye(len(scale))[0] - np.eye(len(scale))[1]
        return filters.Directions(fixed / np.linalg.norm(fixed / scale), scale)

    default, directions, change = mc.MetaCURL, online.NoiseTracker._directions, patch.object
    return [
        ("The noise tracker, for Algorithm 3", False, algorithm_3, nullcontext()),
        ("Its jumps", False, default, change(hypotheses, "HAZARDS", (1e-200, 1e-200))),
        ("Its drift", False, default, change(hypotheses, "DRIFTS", np.zeros(2))),
        ("Its bands, but for the mean", False, default, change(filters, "BAND_EDGES", (1,))),
        ("Its pattern", False, default, change(online.NoiseTracker, "_directions", fixed_pattern)),
        ("Its revision", False, default, no_revision()),
        ("The outlook", False, default, change(outlook.Outlook, "change", no_change)),
        ("The outlook", True, default, change(outlook.Outlook, "change", no_change)),
        ("The test for news", True, default, change(outlook, "_NEWS", 1e100)),
        ("The replays", False, without(*"234567"), nullcontext()),
        ("The prior over experts", False, no_prior, nullcontext()),
        ("The mirror experts", False, without("mirror"), nullcontext()),
    ]


def ablation() -> str:
    rows = []
    for name, forecasts, make, change in variants():
        whole = ratios(None, forecasts, SEEDS[:1])
        with change:
            harm = mean(ratios(make, forecasts, SEEDS[:1]) / whole, axis=1)
        worst = f"`{study.SUITE[harm.argmax()]}` × {harm.max():.2f}" if harm.max() > 1.005 else ""
        rows.append((name, "yes" if forecasts else "no", f"× {mean(harm):.2f}", worst))
    return table(["Taken away", "Forecast", "Mean ratio", "Family hurt most"], rows)


def against_an_opponent(make: Make, scenario: study.Scenario) -> float:
    """Regret to the best fixed policy, when each state's likeliest action is made to cost 1."""
    learner, paid, total = make(scenario.dynamics), 0.0, 0.0
    for episode in scenario.episodes:
        policy = learner.plan()
        cost = 1.0 * (policy == policy.max(axis=2, keepdims=True))
        paid, total = paid + np.vdot(cost, episode.mdp.occupancy(policy)), total + cost
        learner.observe(mc.objectives.Linear(cost), episode.counts)
    return paid - episode.mdp.best_response(total).value


def hostile() -> str:
    learners = {
        "Default": mc.MetaCURL,
        "Default without mirror experts": without("mirror"),
        "Solving the last objective": study.Replanner,
        "Greedy MD-CURL, rate 1/4": lambda dynamics: mc.GreedyMDCURL(dynamics, 2.0**-2),
        "Greedy MD-CURL, rate 1/64": lambda dynamics: mc.GreedyMDCURL(dynamics, 2.0**-6),
    }
    worlds = [world("hostile", seed) for seed in FEW_SEEDS]
    rows = [
        (
            name,
            *(np.mean([test(make, w) for w in worlds]) for test in (regret, against_an_opponent)),
        )
        for name, make in learners.items()
    ]
    return table(["Learner", "`hostile`", "An opponent that sees the policy"], rows)


SECTIONS = {
    "suite": suite,
    "hints": misleading_hints,
    "label": true_label,
    "cycle": unlabelled_cycle,
    "invariance": invariance,
    "ablation": ablation,
    "hostile": hostile,
}


def run(*sections: str) -> str:
    return "\n\n".join(SECTIONS[name]() for name in sections or SECTIONS)


if __name__ == "__main__":
    print(run(*sys.argv[1:]))
