"""How regret grows with the number of episodes, beside the exponents of Theorem 5.1."""

import sys
from collections.abc import Iterable

import measure
import numpy as np
from scipy.special import softmax

import metacurl as mc
from metacurl import study

LENGTHS = (125, 250, 500, 1000, 2000)
SEEDS = 3
THEOREM = {"still": "1/2", "switching": "1/2", "drifting": "2/3"}
LEARNERS = {
    "ewa": "published, EWA",
    "adaptive": "published, adaptive",
    "ewa-all": "published, EWA, all intervals",
    "oracle": "restart oracle",
    "default": "default",
}

# Five cells in a ring. The action and the wind each move an agent by -1, 0 or 1.
_SHIFTS = np.arange(-1, 2)
_RING = mc.Dynamics(
    (np.arange(5)[:, None, None] + _SHIFTS[:, None] + _SHIFTS) % 5, 5, np.full(5, 0.2)
)
# Each step costs (1 - the mass in cell 0) ** 2, which is Lipschitz and in [0, 1].
_GATHER = mc.objectives.Tracking(np.eye(5)[0, :, None], 1.0)


def ring(noise: str, episodes: int, seed: int) -> study.Scenario:
    """The wind changes by as much in any number of episodes, so only T differs between runs."""
    time = np.arange(episodes) / episodes
    turns = {"still": 0 * time, "switching": np.floor(4 * time) / 3, "drifting": time}[noise]
    laws = softmax(np.cos(2 * np.pi * (turns[:, None] - _SHIFTS / 3)), axis=1)
    return study.Scenario(_RING, laws, _GATHER, samples=1, seed=[seed, episodes], name=noise)


def regret(learner: str, scenario: study.Scenario) -> float:
    if learner == "oracle":
        return study.restart_oracle(scenario).total_regret()
    if learner == "default":
        made = mc.MetaCURL(_RING)
    else:
        weighting, _, intervals = learner.partition("-")
        made = mc.MetaCURL.published(
            _RING, len(scenario), intervals=intervals or "geometric", weighting=weighting
        )
    return study.run(made, scenario, record=False).total_regret()


def exponent(regrets: np.ndarray) -> float:
    """The slope of log regret on log T, by least squares."""
    return np.polyfit(np.log(LENGTHS[: len(regrets)]), np.log(regrets), 1)[0]


def row(learner: str, worlds: list[list[study.Scenario]]) -> list[str]:
    """Mean regret at each length, its exponent, and the range of the seeds' own exponents."""
    if learner.endswith("-all"):  # its work grows like T ** 2
        worlds = [worlds[0][:3]]
    regrets = np.array([[regret(learner, world) for world in seed] for seed in worlds])
    mean, slopes = regrets.mean(axis=0), list(map(exponent, regrets))
    spread = f"{min(slopes):.2f} to {max(slopes):.2f}" if len(slopes) > 1 else "one seed"
    cells = [f"{value:,.1f}" for value in mean] + [""] * (len(LENGTHS) - len(mean))
    return [LEARNERS[learner], *cells, f"**{exponent(mean):.2f}**", spread]


def run(learners: Iterable[str] = LEARNERS) -> str:
    headers = ["Noise", "Learner", *(f"T = {length:,}" for length in LENGTHS)]
    rows, measures = [], []
    for noise, bound in THEOREM.items():
        worlds = [[ring(noise, length, seed) for length in LENGTHS] for seed in range(SEEDS)]
        for learner in learners:
            rows.append([noise, *row(learner, worlds), "none" if learner == "default" else bound])
        for world in (worlds[0][0], worlds[0][-1]):
            values = study.non_stationarity(world).to_frame().iloc[0]
            measures.append([noise, f"{len(world):,}", *(f"{value:,.4g}" for value in values)])
    growth = measure.table([*headers, "Exponent", "Over seeds", "Theorem"], rows)
    return f"{growth}\n\n{measure.table(['Noise', 'T', 'Δ^p', 'Δ^p_∞', 'Δ^π*'], measures)}"


if __name__ == "__main__":
    print(run(sys.argv[1:] or LEARNERS))
