"""Algorithm 4, the paper's black box."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from metacurl.errors import InputError
from metacurl.model import Dynamics, sweeps
from metacurl.model import validation as check
from metacurl.model.layout import inner, outer
from metacurl.model.validation import Floats
from metacurl.objectives import Objective
from metacurl.online.estimators import PooledEstimator
from metacurl.online.loss import Loss
from metacurl.online.parts import Feedback, Request
from metacurl.online.state import ArrayState


class MirrorLearner(ArrayState):
    """Greedy MD-CURL as a base learner. After its k-th episode it

    1. takes the gradient at its policy's occupancy, under its estimate before that episode;
    2. mixes its policy with a share `mixing`, by default 1 / k, of the uniform policy;
    3. adds the counts, and makes one mirror step from that mix under the new estimate.
    """

    state = ("episode", "_policy", "estimator")

    def __init__(
        self, dynamics: Dynamics, learning_rate: float, mixing: float | None = None
    ) -> None:
        self.dynamics, self.estimator = dynamics, PooledEstimator(dynamics)
        self.learning_rate = check.as_positive(learning_rate, "learning_rate")
        self.mixing = None if mixing is None else float(check.as_nonnegative(mixing, "mixing"))
        if (self.mixing or 0) > 1:
            raise InputError(f"mixing must be from 0 to 1, not {mixing}")
        self.settings = {"learning_rate": self.learning_rate, "mixing": self.mixing}
        self.episode, self._policy = 0, inner(dynamics.uniform_policy())

    @property
    def policy(self) -> Floats:
        return outer(self._policy)

    def learn(self, objective: Objective, counts: Floats, initial: Floats) -> None:
        before = self.estimator.estimate(None)
        if not np.array_equal(initial, before.initial):
            before = before.starting_from(initial)
        flow = sweeps.forward(before, self._policy)
        cost = Loss.of(objective, before.shape).cost(flow, self.learning_rate)
        self.episode += 1
        share = 1 / self.episode if self.mixing is None else self.mixing
        mixed = (1 - share) * self._policy + share * self.dynamics.uniform
        self.estimator.update(counts, None)
        sweeps.mirror(self.estimator.estimate(None), [sweeps.prior_layer(mixed), *cost], mixed)
        self._policy = mixed


class OneLearner(ArrayState):
    """Experts that are a single base learner, which is never restarted."""

    state = ("learner",)

    def __init__(self, learner: MirrorLearner) -> None:
        self.learner = learner

    def propose(self, request: Request) -> dict[str, ArrayLike]:
        return {"greedy": self.learner.policy}

    def learn(self, feedback: Feedback) -> Sequence[str]:
        self.learner.learn(feedback.objective, feedback.counts, feedback.initial)
        return ()
