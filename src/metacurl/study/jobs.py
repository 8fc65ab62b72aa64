"""What a worker does for a study. Arguments and results are JSON data."""

from dataclasses import asdict
from typing import Any

import numpy as np

from metacurl.errors import InputError
from metacurl.model.validation import Floats
from metacurl.study import references
from metacurl.study.learners import TUNED, Entrant
from metacurl.study.problem import Scenario
from metacurl.study.scenarios import scenario as built_in
from metacurl.study.variation import non_stationarity

_EXPERTS_KEPT = 8


def build(name: str, own: references.Reference | None, episodes: int, seed: int) -> Scenario:
    if own is None:
        return built_in(name, episodes, seed)
    made = references.call(own, episodes=episodes, seed=seed)
    if not isinstance(made, Scenario):
        raise InputError(f"{name} must return a study.Scenario, not {type(made).__name__}")
    if len(made) != episodes:
        raise InputError(f"{name} made {len(made)} episodes, when asked for {episodes}")
    made.name = name
    return made


def signature(scenario: Scenario) -> list[float]:
    """Random projections of a scenario's content, which change when its code or its data do."""
    dynamics, generator = scenario.dynamics, np.random.default_rng(0)
    policy = dynamics.policy_of(generator.uniform(1, 2, dynamics.shape) * dynamics.allowed)
    on_pairs = generator.random(dynamics.shape)
    on_counts = generator.random((dynamics.horizon, dynamics.outcomes))
    rows = []
    for episode in scenario.episodes:
        occupancy = episode.mdp.occupancy(policy)
        row: list[Any] = [np.vdot(occupancy, on_pairs), np.vdot(episode.counts, on_counts)]
        for objective in (episode.objective, episode.forecast or episode.objective):
            row += [objective.value(occupancy), (objective.gradient(occupancy) * on_pairs).sum()]
        rows.append([*row, int.from_bytes(str(episode.context).encode()) % 1_000_003])
    # An objective such as KL can be infinite for the policy used here.
    finite = np.nan_to_num(np.array(rows), posinf=0, neginf=0)
    return [float(f"{total:.12g}") for total in generator.uniform(1, 2, len(rows)) @ finite]


def work(
    scenario: dict[str, Any],
    expected: list[float],
    learner: str | None,
    own: references.Reference | None = None,
    warm_up: int = 0,
) -> dict[str, Any]:
    """One learner on one variant of a scenario; with no learner, the variant's optimum."""
    world = build(**scenario)
    if not np.allclose(signature(world), expected, rtol=1e-8, atol=0):
        raise InputError(
            f"{world.name} came out differently on a worker. It must take all its randomness "
            "from seed, and each worker must have the same data files and modules"
        )
    if learner is None:
        best = world.optimum
        return {
            "losses": best.losses.tolist(),
            "gap": best.gap,
            "measures": asdict(non_stationarity(world)),
            "visits": _visits(world, best.policies[-1]),
        }
    entrant = Entrant.parse(learner)
    weights: list[dict[str, float]] = []

    def watch(outcome: Any) -> None:
        # The published learner's experts number in the thousands, and no picture shows those.
        if not entrant.base.startswith("published") and hasattr(outcome, "weights"):
            weights.append(dict(outcome.weights))

    played = entrant.play(world, own, warm_up, watch)
    return {
        "losses": played.losses.tolist(),
        "setting": played.name if entrant.base in TUNED else "",
        "weights": _heaviest(weights) if scenario["seed"] == 0 else {},
        "visits": _visits(world, played.policies[-1]),
    }


def _visits(scenario: Scenario, policy: Floats) -> list[float] | None:
    """On a map, the share of the last episode that is spent in each cell."""
    if scenario.grid is None:
        return None
    return scenario.episodes[-1].mdp.occupancy(policy).sum(axis=2).mean(axis=0).tolist()


def _heaviest(weights: list[dict[str, float]]) -> dict[str, list[float]]:
    totals: dict[str, float] = {}
    for row in weights:
        for name, weight in row.items():
            totals[name] = totals.get(name, 0.0) + weight
    kept = sorted(totals, key=totals.__getitem__, reverse=True)[:_EXPERTS_KEPT]
    return {str(name): [round(float(row.get(name, 0)), 4) for row in weights] for name in kept}
