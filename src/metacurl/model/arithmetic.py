"""Compiled arithmetic on whole arrays, which must be C-ordered.

BLAS would start threads that compete with the sweeps' and change the rounding, and NumPy's log
and exp use vector instructions on few processors.
"""

from typing import Any

import numpy as np

from metacurl.model.machine import brief, inlined
from metacurl.model.validation import Floats
from metacurl.model.vectors import (
    LANES,
    exp,
    filled,
    if_less,
    least,
    load_some,
    log,
    most,
    store_some,
    total,
)

_TINY = 1e-300


@inlined
def _products(first: Any, start: int, second: Any, other_start: int, size: int) -> float:
    even = odd = filled(0.0)  # two sums, so that neither waits for the other
    for index in range(0, size, LANES):
        count = size - index
        term = load_some(first, start + index, count)
        even, odd = odd, even + term * load_some(second, other_start + index, count)
    return total(even + odd)


@brief
def _dot(first: Any, second: Any) -> float:
    return _products(first, 0, second, 0, len(first))


def dot(first: Floats, second: Floats) -> float:
    """The sum of the products of two arrays of one size."""
    return _dot(first.ravel(), second.ravel())


@brief
def dot_by_step(features: Any, mass: Any, out: Any) -> None:
    """out[n, k] = <features[n or 0, k], mass[n]>."""
    steps, count, size = features.shape
    for step in range(len(out)):
        for k in range(count):
            start = (step % steps * count + k) * size
            out[step, k] = _products(features, start, mass, step * size, size)


@brief
def dot_of_change(slope: Any, new: Any, old: Any) -> float:
    """<slope, new - old>, over the length of `slope`."""
    sums = filled(0.0)
    for index in range(0, len(slope), LANES):
        count = len(slope) - index
        change = load_some(new, index, count) - load_some(old, index, count)
        sums = sums + load_some(slope, index, count) * change
    return total(sums)


@brief
def _combine(first: Any, weight: float, second: Any, other_weight: float, out: Any) -> None:
    for index in range(0, len(out), LANES):
        count = len(out) - index
        part = other_weight * load_some(second, index, count)
        store_some(out, index, count, weight * load_some(first, index, count) + part)


def plus(first: Floats, weight: float, second: Floats, out: Floats | None = None) -> Floats:
    """first + weight * second, for vectors."""
    out = np.empty(len(first)) if out is None else out
    _combine(first, 1.0, second, weight, out)
    return out


def blend(old: Floats, new: Floats, share: float, out: Floats | None = None) -> Floats:
    """(1 - share) * old + share * new."""
    out = np.empty(old.shape) if out is None else out
    _combine(old.ravel(), 1 - share, new.ravel(), share, out.reshape(-1))
    return out


@brief
def _log(numbers: Any, floor: float, out: Any) -> None:
    for index in range(0, len(out), LANES):
        x = most(load_some(numbers, index, len(out) - index), floor)
        store_some(out, index, len(out) - index, if_less(x, _TINY, -np.inf, log(x)))


def log_of(numbers: Floats, floor: float = 0.0, out: Floats | None = None) -> Floats:
    """log(max(numbers, floor)), which is -inf below 1e-300."""
    out = np.empty(numbers.shape) if out is None else out
    _log(numbers.ravel(), floor, out.reshape(-1))
    return out


@brief
def _exp(numbers: Any, ceiling: float, out: Any) -> None:
    for index in range(0, len(out), LANES):
        x = least(load_some(numbers, index, len(out) - index), ceiling)
        store_some(out, index, len(out) - index, exp(x))


def exp_of(numbers: Floats, ceiling: float, out: Floats) -> None:
    """exp(min(numbers, ceiling)), which is 0 below -300."""
    _exp(numbers.ravel(), ceiling, out.reshape(-1))
