"""The one loop of MetaCURL: propose, average, charge, learn."""

from collections.abc import Callable, Sequence
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike

from metacurl.errors import InputError
from metacurl.model import MDP, Dynamics, counts_from_transitions
from metacurl.model import validation as check
from metacurl.model.layout import outer
from metacurl.model.validation import Floats
from metacurl.objectives import Objective
from metacurl.offline import Constraint, Projection
from metacurl.online.estimators import NoiseEstimator, PooledEstimator
from metacurl.online.greedy import MirrorLearner, OneLearner
from metacurl.online.kernel import KernelEstimator
from metacurl.online.labels import as_label
from metacurl.online.loss import Loss
from metacurl.online.mixture import Mixture, Round
from metacurl.online.parts import (
    BaseLearner,
    Estimator,
    Experts,
    Feedback,
    Request,
    Weighting,
    require_methods,
)
from metacurl.online.pending import Pending
from metacurl.online.planners import PRIOR, Planners
from metacurl.online.restarts import Restarts
from metacurl.online.state import Arrays, ArrayState, copied, undone_on_error
from metacurl.online.weighting import AdaHedge, SleepingEWA, published_weighting


class MetaCURL(ArrayState):
    """Learns to steer a population while the noise and the objective both change.

    In each episode, experts propose policies, and the learner plays the policy of their weighted
    average occupancy under one estimate of the transitions. With no parts given it is the default
    learner, which has nothing to tune. `MetaCURL.published` is the paper's Algorithm 1.

    >>> import metacurl as mc
    >>> learner = MetaCURL(mc.Dynamics([[[0], [0]]], horizon=1))
    >>> _ = learner.observe(mc.objectives.Linear([1.0, 0.0]), counts=[[1]])
    >>> int(learner.plan().argmax())
    1
    """

    state = ("episode", "estimator", "experts", "weighting", "_pending")

    def __init__(
        self,
        dynamics: Dynamics,
        *,
        estimator: Estimator | None = None,
        experts: Experts | None = None,
        weighting: Weighting | None = None,
    ) -> None:
        self.dynamics = _as_dynamics(dynamics)
        self.estimator: Estimator = NoiseEstimator(dynamics) if estimator is None else estimator
        self.experts: Experts = Planners(dynamics) if experts is None else experts
        if weighting is None:
            weighting = AdaHedge(prior=PRIOR, favourite="forecast")
        self.weighting: Weighting = weighting
        require_methods(self.estimator, "estimator", "estimate update")
        require_methods(self.experts, "experts", "propose learn")
        require_methods(self.weighting, "weighting", "weights update forget")
        self.episode = 0  # the number observed
        self._pending = Pending()
        self._judged = getattr(self.experts, "learns", True)

    @staticmethod
    def published(
        dynamics: Dynamics,
        episodes: int,
        *,
        intervals: str = "all",
        weighting: str | Weighting = "ewa",
        rates: Sequence[float] | None = None,
        eta: float | None = None,
        loss_range: float | None = None,
        mixing: float | None = None,
        base_learner: Callable[[Dynamics, float], BaseLearner] | None = None,
        estimator: Estimator | None = None,
    ) -> "MetaCURL":
        """Algorithm 1 for T = `episodes`, over Algorithms 2, 3 and 4.

        `intervals` is "all" or "geometric" (Remark 3.1), and `weighting` "ewa" or "adaptive".
        `rates` replaces the grid 2 ** -j, `eta` the rate sqrt(8 log(T * len(rates)) / T) /
        `loss_range`, which is N by default, and `mixing` the share 1 / k of the uniform policy.
        """
        experts = Restarts(_as_dynamics(dynamics), episodes, intervals, rates, mixing, base_learner)
        if estimator is None:
            estimator = KernelEstimator(dynamics, intervals, episodes)
        loss_range = dynamics.horizon if loss_range is None else loss_range
        rule = published_weighting(weighting, episodes, len(experts.rates), eta, loss_range)
        return MetaCURL(dynamics, estimator=estimator, experts=experts, weighting=rule)

    def estimate(self, context: str | None = None) -> MDP:
        """The model that the learner expects in the coming episode."""
        estimate = self.estimator.estimate(as_label(context))
        if not isinstance(estimate, MDP) or estimate.shape != self.dynamics.shape:
            raise InputError(f"the estimator gave {estimate!r}, not an MDP like {self.dynamics!r}")
        return estimate

    def plan(
        self,
        forecast: Objective | None = None,
        initial: ArrayLike | None = None,
        context: str | None = None,
        constraints: Sequence[Constraint] = (),
    ) -> Floats:
        """The policy [N, X, A] for the coming episode. Of several calls, the last one counts.

        `forecast` is a guess at the objective, and `context` a label such as "weekend". The
        policy meets the `constraints` under the learner's estimate.
        """
        shape, context = self.dynamics.shape, as_label(context)
        start = self.dynamics.initial if initial is None else check.as_initial(initial, shape[1])
        guess = None if forecast is None else Loss(forecast, shape, "forecast")
        estimate = self.estimate(context).starting_from(start)
        if not isinstance(constraints, Sequence):
            raise InputError(f"constraints must be a list of Limit or Budget, not {constraints!r}")
        request = Request(estimate, guess, context, constraints, notes={})
        policies = self.experts.propose(request)
        if constraints:
            project = Projection(estimate, constraints)
            policies = {name: project(policy) for name, policy in policies.items()}
        proposals = {
            name: estimate.checked_policy(policy, f"the policy of {name!r}")
            for name, policy in policies.items()
        }
        mixture = self._mix(estimate, proposals)
        self._pending = Pending(start, context, mixture if self._judged else None, request.notes)
        return mixture.policy()

    def _mix(self, estimate: MDP, proposals: dict[str, Floats]) -> Mixture:
        if not proposals:
            raise InputError("the experts proposed no policy; at least one must be awake")
        weights = check.as_nonnegative(self.weighting.weights(list(proposals)), "experts' weights")
        check.require_shape(weights, "experts' weights", K=(len(proposals),))
        return Mixture(estimate, proposals, check.normalised(weights, "experts' weights"))

    def observe(
        self,
        objective: Objective,
        counts: ArrayLike | None = None,
        *,
        transitions: ArrayLike | None = None,
        context: str | None = None,
    ) -> Round:
        """End the episode: learn from its objective, and from its noise.

        Give `counts` [N, E], or logged (state, action, next state) as `transitions`, [N, 3] or
        [agents, N, 3]. `context` is by default the one given to `plan`.
        """
        context = self._pending.context if context is None else as_label(context)
        seen = self._counts(counts, transitions, context)
        with undone_on_error(self):
            if self._judged:
                result = self._learn(Loss(objective, self.dynamics.shape), seen, context)
            else:
                result = Round({}, {}, np.nan, self.estimate(context))
                self.estimator.update(seen, context)
            self.episode, self._pending = self.episode + 1, Pending()
        return result

    def _counts(
        self, counts: ArrayLike | None, transitions: ArrayLike | None, context: str | None
    ) -> Floats:
        if counts is not None and transitions is None:
            return check.frozen(self.dynamics.checked_counts(counts))
        if transitions is None or counts is not None:
            raise InputError("observe takes either counts or transitions, and not both")
        prior = self.estimator.law(context) if hasattr(self.estimator, "law") else None
        return check.frozen(counts_from_transitions(self.dynamics, transitions, prior))

    def _learn(self, objective: Loss, counts: Floats, context: str | None) -> Round:
        if not self._pending.proposals:
            self.plan(context=context)
        plan = self._pending
        mixture = plan.mixture or self._mix(
            self.estimate(plan.context).starting_from(plan.initial), plan.proposals
        )
        names, (losses, loss) = list(plan.proposals), mixture.losses(objective)
        self.weighting.update(names, losses, loss)
        self.estimator.update(counts, context)
        feedback = Feedback(
            objective=objective,
            counts=counts,
            initial=plan.initial,
            context=context,
            proposals={name: outer(policy) for name, policy in plan.proposals.items()},
            losses=dict(zip(names, losses.tolist(), strict=True)),
            notes=plan.notes,
            estimate=lambda label: self.estimate(label).starting_from(plan.initial),
        )
        self.weighting.forget(self.experts.learn(feedback))
        return Round(
            weights=dict(zip(names, mixture.weights.tolist(), strict=True)),
            losses=dict(zip(names, (losses + objective.constant).tolist(), strict=True)),
            loss=loss + objective.constant,
            estimate=mixture.estimate,
        )

    def export(self) -> Arrays:
        """A copy of all that changes as the learner runs, without the dynamics or the settings."""
        return copied(super().export()) | {"made_for": np.array(self._description())}

    def restore(self, arrays: Arrays) -> None:
        """Go on from what a learner with the same dynamics and parts has exported."""
        made_for = str(arrays.get("made_for", "something else"))
        if made_for != self._description():
            raise InputError(f"this state is for {made_for}, not for {self._description()}")
        before = super().export()
        try:
            super().restore(arrays)
        except (KeyError, IndexError, ValueError) as error:
            super().restore(before)
            raise InputError(f"this learner's state is incomplete or damaged: {error}") from error

    def _description(self) -> str:
        parts = ", ".join(type(p).__name__ for p in (self.estimator, self.experts, self.weighting))
        return f"[N, X, A, E] = {(*self.dynamics.shape, self.dynamics.outcomes)} with {parts}"

    def save(self, path: str | PathLike[str]) -> None:
        """Write the learner to one file, atomically. `load` goes on from it bit for bit."""
        from metacurl.online.saving import save  # it builds learners, so it imports this module

        save(self, path)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(episode={self.episode}, experts={self.experts!r})"


class GreedyMDCURL(MetaCURL):
    """Algorithm 4 alone: one mirror step an episode, under the pooled counts of all episodes.

    `mixing` is a fixed share of the uniform policy, in place of 1 / k. Forecasts and contexts
    are accepted and not used.

    >>> import metacurl as mc
    >>> learner = GreedyMDCURL(mc.Dynamics([[[0], [0]]], horizon=1), learning_rate=np.log(3))
    >>> _ = learner.observe(mc.objectives.Linear([1.0, 0.0]), counts=[[1]])
    >>> learner.plan().round(2).tolist()
    [[[0.25, 0.75]]]
    """

    def __init__(
        self, dynamics: Dynamics, learning_rate: float, mixing: float | None = None
    ) -> None:
        experts = OneLearner(MirrorLearner(_as_dynamics(dynamics), learning_rate, mixing))
        estimator, weighting = PooledEstimator(dynamics), SleepingEWA(1.0)
        super().__init__(dynamics, estimator=estimator, experts=experts, weighting=weighting)
        self.settings = experts.learner.settings

    def __repr__(self) -> str:
        rate = self.settings["learning_rate"]
        return f"GreedyMDCURL(episode={self.episode}, learning_rate={rate:g})"


def _as_dynamics(dynamics: Dynamics) -> Dynamics:
    if not isinstance(dynamics, Dynamics):
        raise InputError(
            f"a learner needs Dynamics, not {type(dynamics).__name__}; for a known MDP, use solve"
        )
    return dynamics
