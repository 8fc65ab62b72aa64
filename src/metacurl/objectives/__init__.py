"""Convex functions of an occupancy: the protocol, the built-ins and a checker."""

from metacurl.objectives.base import Custom, Objective, as_objective
from metacurl.objectives.builtin import (
    KL,
    Bregman,
    Congestion,
    Linear,
    NegativeEntropy,
    PotentialGame,
    Tracking,
)
from metacurl.objectives.checker import check_objective

__all__ = [
    "KL",
    "Bregman",
    "Congestion",
    "Custom",
    "Linear",
    "NegativeEntropy",
    "Objective",
    "PotentialGame",
    "Tracking",
    "as_objective",
    "check_objective",
]
