"""How far the real load strays from the expected, calibrated on the errors of recent days."""

from statistics import NormalDist

import numpy as np

from metacurl.model.validation import Floats
from metacurl.online.state import ArrayState

_DAYS = 28
_SAFE = 0.997  # the chance that a step planned right up to the capacity stays within it
_PRIOR_STEPS = 24  # what the first guess is worth


class Spread(ArrayState):
    """Errors are measured in units of sqrt(expected load + floor), as for devices that act alone.

    Their size is then learnt, not assumed, because weather and holidays move all devices at once.
    """

    state = ("errors", "floor", "guess")

    def __init__(self, steps_a_day: int) -> None:
        self._kept = _DAYS * steps_a_day
        self.errors = np.empty(0)
        self.floor, self.guess = 0.0, 0.0

    def prepare(self, typical_load: float, typical_power: float) -> None:
        """Set the scale for the coming day, from a typical kW of the fleet and of one device."""
        self.floor, self.guess = 0.2 * typical_load + 1e-9, 1.5 * np.sqrt(typical_power)

    def record(self, expected: Floats, error: Floats) -> None:
        scaled = error / np.sqrt(expected + self.floor)
        self.errors = np.append(self.errors, scaled)[-self._kept :]

    def _quantile(self, level: float) -> float:
        ranks = (np.arange(_PRIOR_STEPS) + 0.5) / _PRIOR_STEPS
        prior = [self.guess * NormalDist().inv_cdf(rank) for rank in ranks]
        errors = (
            self.errors if len(self.errors) > 4 * _PRIOR_STEPS else np.append(self.errors, prior)
        )
        seen = float(np.quantile(errors, level))
        if len(errors) * (1 - level) < 5:  # too few to show the tail
            return max(seen, NormalDist().inv_cdf(level) * float(np.sqrt(np.mean(errors**2))))
        return seen

    def band(self, expected: Floats) -> tuple[Floats, Floats]:
        """The range that should hold 90% of steps."""
        unit = np.sqrt(expected + self.floor)
        low, high = min(self._quantile(0.05), 0), max(self._quantile(0.95), 0)
        return (expected + low * unit).clip(0), expected + high * unit

    def safe_load(self, room: Floats) -> Floats:
        """The largest expected load x with x + z * sqrt(x + floor) <= room."""
        z = max(self._quantile(_SAFE), 0.0)
        root = (np.sqrt(z * z + 4 * (room + self.floor).clip(0)) - z) / 2
        return (root**2 - self.floor).clip(0)
