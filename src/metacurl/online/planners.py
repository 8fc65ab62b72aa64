"""The default learner's experts."""

from collections.abc import Sequence

import numpy as np

from metacurl.errors import InputError
from metacurl.model import MDP, Dynamics
from metacurl.model import validation as check
from metacurl.model.layout import inner, outer
from metacurl.model.validation import Floats
from metacurl.objectives import Objective
from metacurl.offline import improve
from metacurl.online.labels import MOST_LABELS, Labels
from metacurl.online.loss import Loss
from metacurl.online.mirrors import RATES, Mirrors
from metacurl.online.outlook import LAGS, Outlook
from metacurl.online.parts import Feedback, Request
from metacurl.online.state import ArrayState

_LIKELY_LABELS = 2  # how many of the labels that may come next are planned for
_TOLERANCE = 1e-6  # in a still world, the estimate soon errs by less than the usual 1e-4
_AFRESH = 2  # times the iterations, for a solution that has no warm start
_ANYWHERE = 1e-6  # initial mass spread over all states, so that a plan serves any later start

# An upheaval makes every expert's record look alike, and then the weights fall back on these.
# The forecast, the outlook and the last plan have 1.
PRIOR = (
    {"same label": 0.01, "doubted forecast": 0.001, "plain forecast": 0.1}
    | {f"{age} ago": 0.01 for age in range(2, LAGS + 1)}
    | {f"mirror {rate:g}": 0.001 for rate in RATES}
)


class Planners(ArrayState):
    """The default experts.

    - "forecast" solves the forecast, corrected by the `Outlook`. It is called "doubted forecast"
      while the correction all but replaces it.
    - "plain forecast" solves it as it is, for objectives whose changes are not linear.
    - "outlook" solves the objective that the `Outlook` expects from history alone.
    - "1 ago" to "7 ago" and "same label" replay the solutions of past objectives.
    - "mirror" experts take small steps, which no opponent can exploit.

    A past objective gets `iterations` of the solver, from the best recent plan, so that hard
    problems converge over the episodes. A guess is solved afresh, which gives the least extreme
    of the near-best policies: the one that an error in the estimate hurts least.
    """

    state = (
        "recent", "expected", "expected_labels", "label_plans", "label_gradients", "followed",
        "labels", "outlook", "mirrors",
    )  # fmt: skip

    def __init__(self, dynamics: Dynamics, iterations: int = 30) -> None:
        self.iterations = check.as_size(iterations, "iterations")
        self.settings = {"iterations": self.iterations}
        self.labels, self.outlook, self.mirrors = Labels(), Outlook(dynamics), Mirrors(dynamics)
        no_plans = np.empty((0, dynamics.horizon, dynamics.actions, dynamics.states))
        self.recent = self.expected = self.label_plans = no_plans
        self.expected_labels: list[str] = []
        self.label_gradients = self.outlook.history[:0]
        self.followed = np.zeros((MOST_LABELS, MOST_LABELS), np.int64)  # when j last came after i

    def _alike(self, label: str) -> Floats | None:
        """The last gradient under a label that is known, and is not that of the last episode."""
        place = self.labels.place(label)
        return None if place in (None, self.labels.latest) else self.label_gradients[place]

    def propose(self, request: Request) -> dict[str, Floats]:
        label = request.context or ""
        proposals = self._from_history(label) if len(self.recent) else {}
        if request.forecast is None:
            return proposals or {"uniform": request.estimate.uniform_policy()}
        forecast, alike = Loss.of(request.forecast, request.estimate.shape), self._alike(label)
        gradient = request.notes["forecast"] = self.outlook.gradient(forecast)
        change = self.outlook.change(gradient, alike)
        if self.outlook.is_implausible(change):
            return {"forecast": self._follow(forecast, request)}
        name = "doubted forecast" if self.outlook.doubts(gradient, alike) else "forecast"
        plans = {name: self._follow(self.outlook.shifted(forecast, change), request)}
        if change.any():
            plans["plain forecast"] = self._follow(forecast, request)
        return plans if self.outlook.is_news(gradient, alike) else plans | proposals

    def _follow(self, guess: Objective, request: Request) -> Floats:
        iterations, limits = _AFRESH * self.iterations, request.constraints
        return improve(request.estimate, guess, iterations=iterations, constraints=limits).policy

    def _from_history(self, label: str) -> dict[str, Floats]:
        planned = self.expected_labels.index(label) if label in self.expected_labels else 0
        plans = {"outlook": self.expected[planned]}
        plans |= {f"{age} ago": plan for age, plan in enumerate(self.recent, 1)}
        if len(self.label_plans) > 1 and (place := self.labels.place(label)) is not None:
            plans["same label"] = self.label_plans[place]
        return {name: outer(plan) for name, plan in plans.items()} | self.mirrors.proposals()

    def learn(self, feedback: Feedback) -> Sequence[str]:
        label, estimate = feedback.context or "", feedback.estimate(feedback.context)
        objective = Loss.of(feedback.objective, estimate.shape)
        best = feedback.proposals[min(feedback.losses, key=feedback.losses.__getitem__)]
        plan, gradient = self._solve(estimate, objective, best), self.outlook.gradient(objective)
        self.outlook.update(gradient, feedback.notes.get("forecast"), self._alike(label))
        self.mirrors.learn(estimate, objective)
        self.recent = np.concatenate(([plan], self.recent[: LAGS - 1]))
        self._remember(label, plan, gradient)

        # The objective is not kept, so what may come next has to be solved now.
        expected = []
        for coming in self.expected_labels:
            guess = self.outlook.shifted(objective, self.outlook.change(None, self._alike(coming)))
            if coming == label and guess is objective:
                expected.append(plan)
            else:
                model = estimate if coming == label else feedback.estimate(coming or None)
                expected.append(self._solve(model, guess, None))
        self.expected = np.array(expected)
        return ["uniform"]

    def _solve(self, estimate: MDP, objective: Objective, start: Floats | None) -> Floats:
        spread = (1 - _ANYWHERE) * estimate.initial + _ANYWHERE / estimate.states
        model = estimate.starting_from(spread)
        if start is None:
            return inner(improve(model, objective, iterations=_AFRESH * self.iterations).policy)
        found = improve(
            model, objective, iterations=self.iterations, tolerance=_TOLERANCE, warm_start=start
        )
        return inner(found.policy)

    def _remember(self, label: str, plan: Floats, gradient: Floats) -> None:
        """Keep this label's plan, and find the labels that have most lately come after it."""
        before, is_new = self.labels.latest, self.labels.place(label) is None
        place = self.labels.visit(label)
        self.label_plans = _with_row(self.label_plans, place, plan)
        self.label_gradients = _with_row(self.label_gradients, place, gradient)
        self.followed = self.followed.copy()
        if is_new:
            self.followed[place] = self.followed[:, place] = 0
        if before is not None:
            self.followed[before, place] = self.outlook.episode
        likely = np.argsort(-self.followed[place])[:_LIKELY_LABELS]
        names = [self.labels.names[other] for other in likely if self.followed[place, other]]
        self.expected_labels = names or [label]

    def __repr__(self) -> str:
        return f"Planners(iterations={self.iterations})"


def _with_row(array: Floats, place: int, row: Floats) -> Floats:
    return np.concatenate((array[:place], [row], array[place + 1 :]))


class ForecastPlanner(ArrayState):
    """Experts that are only the planner of the forecast, for when the objective is known ahead.

    It keeps nothing: each plan starts afresh, and `observe` updates only the estimator.
    """

    learns = False

    def __init__(self, iterations: int = 100) -> None:
        self.iterations = check.as_size(iterations, "iterations")
        self.settings = {"iterations": self.iterations}

    def propose(self, request: Request) -> dict[str, Floats]:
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
