"""How far the real load strays from the expected, calibrated on the errors of recent days."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from metacurl.model.validation import Floats, Ints
from metacurl.online.state import ArrayState

_DAYS = 42
_SAFE = 0.996  # the chance that a step planned right up to the capacity stays within it
_PRIOR_STEPS = 24  # what the first guess is worth
_NEARBY_HOURS = 1.5  # times of day this close have errors of like size


class Band(NamedTuple):
    """The kW that should hold the load in 90% of steps."""

    low: Floats
    high: Floats


class Spread(ArrayState):
    """Errors are measured in units of sqrt(expected load + floor), as for devices that act alone.

    Their size at each time of day is then learnt, not assumed, because weather and holidays move
    all devices at once.
    """

    state = ("errors", "slots")

    def __init__(self, slots_a_day: int) -> None:
        self._slots_a_day = slots_a_day
        hours = np.arange(slots_a_day) * 24 / slots_a_day
        apart = (hours[:, None] - hours + 12) % 24 - 12
        self._nearby = np.exp(-0.5 * (apart / _NEARBY_HOURS) ** 2) * 24 / slots_a_day
        self.errors, self.slots = np.empty(0), np.empty(0, np.int64)

    def prepare(self, typical_load: float, typical_power: float) -> None:
        """Calibrate for the coming day, given a typical kW of the fleet and of one device."""
        self._floor, guess = 0.2 * typical_load + 1e-9, 1.5 * np.sqrt(typical_power)
        days = len(self.errors) / self._slots_a_day
        trust = days / (days + 1) if days < 7 else 1.0
        pooled = trust * (self.errors @ self.errors) / max(len(self.errors), 1)
        pooled += (1 - trust) * guess**2 + 1e-30
        squares, seen = (
            self._nearby @ np.bincount(self.slots, weights, self._slots_a_day)
            for weights in (self.errors**2, None)
        )
        self._sizes = np.sqrt((squares + _PRIOR_STEPS * pooled) / (seen + _PRIOR_STEPS))

    def record(self, slots: Ints, expected: Floats, error: Floats) -> None:
        kept = _DAYS * self._slots_a_day
        self.errors = np.append(self.errors, error / np.sqrt(expected + self._floor))[-kept:]
        self.slots = np.append(self.slots, slots)[-kept:]

    def _quantile(self, level: float) -> Floats:
        """For each slot. Until enough errors show a tail, it is no shorter than a normal one."""
        normal, sign = NormalDist().inv_cdf(level), np.sign(level - 0.5)
        seen = np.quantile(self.errors / self._sizes[self.slots], level) if len(self.errors) else 0
        enough = len(self.errors) * min(level, 1 - level) >= 5
        return self._sizes * sign * max(sign * float(seen), 0.0 if enough else abs(normal))

    def band(self, slots: Ints, expected: Floats) -> Band:
        unit = np.sqrt(expected + self._floor)
        low, high = (expected + self._quantile(level)[slots] * unit for level in (0.05, 0.95))
        return Band(np.floor(1000 * low.clip(0)) / 1000, high)  # to the watt, so that it can hold 0

    def safe_load(self, slots: Ints, room: Floats) -> Floats:
        """The largest expected load x with x + z * sqrt(x + floor) <= room."""
        z = self._quantile(_SAFE)[slots]
        root = (np.sqrt(z * z + 4 * (room + self._floor).clip(0)) - z) / 2
        return (root**2 - self._floor).clip(0)
