"""Averaging experts in occupancy space, and charging them afterwards."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from metacurl.model import MDP, sweeps
from metacurl.model.layout import Flow, outer
from metacurl.model.validation import Floats
from metacurl.online.loss import Loss
from metacurl.online.threads import for_each


@dataclass(frozen=True, repr=False, eq=False)
class Round:
    """What happened in one episode. Losses are under `estimate`, not under the true model."""

    weights: dict[str, float]  # by expert
    losses: dict[str, float]
    loss: float  # the learner's own; NaN if the experts are not judged
    estimate: MDP  # the model that the episode was planned under

    def __repr__(self) -> str:
        leader = max(self.weights, key=self.weights.__getitem__, default=None)
        lead = f", leader={leader!r} at {self.weights[leader]:.0%}" if leader else ""
        return f"Round(loss={self.loss:.6g}, experts={len(self.weights)}{lead})"


class Mixture:
    """mu = the sum over k of weights[k] * the occupancy of proposal k under the estimate."""

    def __init__(self, estimate: MDP, proposals: Mapping[str, Floats], weights: Floats) -> None:
        self.estimate, self.proposals, self.weights = estimate, proposals, weights
        self.flows = for_each(lambda p: sweeps.forward(estimate, p), proposals.values(), estimate)
        pairs = np.zeros_like(self.flows[0].pairs)
        for weight, flow in zip(weights, self.flows, strict=True):
            if weight:
                pairs += weight * flow.pairs
        self.average = Flow(pairs, pairs.sum(axis=1))

    def policy(self) -> Floats:
        """The policy of the average. A lone expert keeps its say in states with no mass."""
        pairs = self.average.pairs
        if len(self.proposals) == 1:
            (policy,) = self.proposals.values()
            return outer(np.broadcast_to(policy, pairs.shape).copy())
        return outer(self.estimate.conditional(pairs))

    def losses(self, objective: Loss) -> tuple[Floats, float]:
        """Each expert's loss, and the loss of their average."""
        return np.array([objective.at(flow) for flow in self.flows]), objective.at(self.average)
