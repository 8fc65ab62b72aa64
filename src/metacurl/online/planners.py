"""The default learner's experts."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from metacurl.errors import InputError
from metacurl.model import Dynamics
from metacurl.model import validation as check
from metacurl.model.layout import inner, outer
from metacurl.offline import improve
from metacurl.online.parts import Feedback, Request
from metacurl.online.state import ArrayState


class ForecastPlanner(ArrayState):
    """Experts that are only the planner of the forecast, for when the objective is known ahead.

    It keeps nothing: each plan starts afresh, and `observe` updates only the estimator.
    """

    learns = False

    def __init__(self, iterations: int = 100) -> None:
        self.iterations = check.as_size(iterations, "iterations")
        self.settings = {"iterations": self.iterations}

    def propose(self, request: Request) -> dict[str, ArrayLike]:
        if request.forecast is None:
            raise InputError("a learner with a ForecastPlanner needs plan(forecast=...)")
        plan = improve(
            request.estimate,
            request.forecast,
            iterations=self.iterations,
            constraints=request.constraints,
        )
        return {"forecast": plan.policy}

    def learn(self, feedback: Feedback) -> Sequence[str]:
        return ()

    def __repr__(self) -> str:
        return f"ForecastPlanner(iterations={self.iterations})"


class Planners(ArrayState):
    """Solve the forecast, solve the last objective, and replay the plans before it."""

    state = ("plans",)

    def __init__(self, dynamics: Dynamics) -> None:
        self.plans = np.empty((0, dynamics.horizon, dynamics.actions, dynamics.states))

    def propose(self, request: Request) -> dict[str, ArrayLike]:
        proposals: dict[str, ArrayLike] = {
            f"{age} ago": outer(plan) for age, plan in enumerate(self.plans, 1)
        }
        if request.forecast is not None:
            proposals["forecast"] = improve(
                request.estimate,
                request.forecast,
                warm_start=proposals.get("1 ago"),
                constraints=request.constraints,
            ).policy
        return proposals or {"uniform": request.estimate.uniform_policy()}

    def learn(self, feedback: Feedback) -> Sequence[str]:
        best = feedback.proposals[min(feedback.losses, key=feedback.losses.__getitem__)]
        plan = improve(feedback.estimate(feedback.context), feedback.objective, warm_start=best)
        self.plans = np.concatenate(([inner(plan.policy)], self.plans[:6]))
        return ["uniform"]

    def __repr__(self) -> str:
        return "Planners()"
