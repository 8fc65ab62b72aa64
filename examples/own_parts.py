"""The published MetaCURL over a black box of your own, beside the paper's."""

import numpy as np

import metacurl as mc
from metacurl import online, study


class Softened(online.ArrayState):
    """A soft best response to the sum of its gradients, under the noise that it has seen."""

    state = ("policy", "total", "counts")  # these are saved, and put back if a call is refused

    def __init__(self, dynamics: mc.Dynamics, learning_rate: float) -> None:
        self.dynamics, self.learning_rate = dynamics, learning_rate
        self.policy, self.total = dynamics.uniform_policy(), np.zeros(dynamics.shape)
        self.counts = np.zeros((dynamics.horizon, dynamics.outcomes))

    def learn(self, objective, counts, initial) -> None:
        self.counts += counts
        law = self.dynamics.law_from_counts(self.counts)
        mdp = self.dynamics.with_noise(law).starting_from(initial)
        self.total += objective.gradient(mdp.occupancy(self.policy))
        self.policy = mdp.mirror_step(mdp.uniform_policy(), self.learning_rate * self.total)


scenario = study.scenario("maze-still", episodes=30)
for name, box in (("Greedy MD-CURL", None), ("Softened", Softened)):
    learner = mc.MetaCURL.published(scenario.dynamics, 30, intervals="geometric", base_learner=box)
    print(f"{name}: regret {study.run(learner, scenario).total_regret():.1f}")
