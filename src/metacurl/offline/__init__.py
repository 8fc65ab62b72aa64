"""Solving a known model: `solve`, its certificate, and limits."""

from metacurl.offline.constraints import Budget, Constraint, Limit
from metacurl.offline.projection import Projection
from metacurl.offline.solution import ConvergenceError, InfeasibleError, Solution
from metacurl.offline.solver import gap, improve, mirror_descent, solve

__all__ = [
    "Budget",
    "Constraint",
    "ConvergenceError",
    "InfeasibleError",
    "Limit",
    "Projection",
    "Solution",
    "gap",
    "improve",
    "mirror_descent",
    "solve",
]
