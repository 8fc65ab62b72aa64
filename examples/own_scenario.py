"""Your own model and objective, to a regret plot: batteries that smooth a changing solar output.

Run it as a script, or from its folder as

    metacurl study own_scenario:batteries --episodes 100 --seeds 3 --out batteries
"""

import numpy as np

import metacurl as mc
from metacurl import report, study

LEVELS, HOURS = 8, 12


def next_level(level: int, charge: int, use: int) -> int:
    return min(max(level + charge - use, 0), LEVELS - 1)


def batteries(episodes: int, seed: int) -> study.Scenario:
    """A simulated world in which use doubles halfway through, and the sun wanders."""
    allowed = np.ones((LEVELS, 2), bool)
    allowed[0, 0] = allowed[-1, 1] = False  # an empty battery must charge, and a full one cannot
    dynamics = mc.Dynamics.from_function(
        next_level, states=LEVELS, actions=2, outcomes=3, horizon=HOURS, initial=1, allowed=allowed
    )
    laws = [[0.8, 0.15, 0.05] if 2 * t < episodes else [0.6, 0.3, 0.1] for t in range(episodes)]

    generator = np.random.default_rng(seed)
    strength = 0.7 + 0.2 * np.tanh(generator.normal(0, 0.1, episodes).cumsum())
    daylight = np.sin(np.linspace(0.3, np.pi - 0.3, HOURS))
    charging = np.tile([0.0, 1.0], (LEVELS, 1))
    objectives = [mc.objectives.Tracking(charging, sun * daylight) for sun in strength]
    return study.Scenario(dynamics, laws, objectives, samples=5, seed=generator)


def main() -> None:
    runs = []
    for seed in range(3):
        world = batteries(episodes=80, seed=seed)
        learners = {
            "metacurl": mc.MetaCURL(world.dynamics),
            "greedy, rate 2": mc.GreedyMDCURL(world.dynamics, learning_rate=2.0),
            "replan, window 8": study.Replanner(world.dynamics, window=8),
        }
        runs += [study.run(learner, world, name=name) for name, learner in learners.items()]
    for name in learners:
        regret = np.mean([each.total_regret() for each in runs if each.name == name])
        print(f"{name:<18} mean regret {regret:.2f}")
    report.plot_regret(runs).savefig("batteries-regret.png", dpi=150)
    print("Wrote batteries-regret.png")


if __name__ == "__main__":
    main()
