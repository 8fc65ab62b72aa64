"""What the solver returns, and how it fails."""

from dataclasses import dataclass
from typing import Any

from metacurl.errors import InputError
from metacurl.model.validation import Floats


@dataclass(frozen=True, repr=False, eq=False)
class Solution:
    """A policy and its certificate: no policy within the limits beats `value - gap`."""

    policy: Floats  # [N, X, A]
    occupancy: Floats  # [N, X, A]
    value: float
    gap: float
    iterations: int
    history: Floats  # rows of (iteration, value, gap)
    prices: tuple[Floats, ...] = ()  # for each constraint: the value gained per unit of slack
    violation: float = 0.0  # the most by which any limit is exceeded, in its own unit

    def to_frame(self) -> Any:
        """The history as a DataFrame."""
        import pandas as pd

        frame = pd.DataFrame(self.history, columns=["iteration", "value", "gap"])
        return frame.astype({"iteration": int})

    def __repr__(self) -> str:
        limits = f", violation={self.violation:.2g}" if self.prices else ""
        return (
            f"Solution(value={self.value:.8g}, gap={self.gap:.2g}, "
            f"iterations={self.iterations}{limits})"
        )


class ConvergenceError(RuntimeError):
    """The solver did not reach its tolerance. `solution` is the best that it found."""

    def __init__(self, message: str, solution: Solution) -> None:
        super().__init__(message)
        self.solution = solution

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.solution)


class InfeasibleError(InputError):
    """No policy meets the limits.

    `policy` exceeds them least, and `excess` gives, for each constraint, by how much.
    """

    def __init__(self, message: str, policy: Floats, excess: tuple[Floats, ...]) -> None:
        super().__init__(message)
        self.policy, self.excess = policy, excess

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.policy, self.excess)
