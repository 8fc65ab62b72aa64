"""How arrays over steps, states and actions lie in memory, and costs that keep their structure.

Users index [step, state, action]. The sweeps want states innermost, so they work on the
transpose, called the inner layout. Results are views of it, and pass back in without a copy.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metacurl.model.validation import Floats, Shape


def inner(array: NDArray[Any]) -> Floats:
    """[..., X, A] as a C-ordered, writable [..., A, X]; a copy only where it has to be."""
    swapped = array.swapaxes(-1, -2)
    ready = swapped.dtype == np.float64 and swapped.flags.carray
    return swapped if ready else np.array(swapped, np.float64, order="C")


def outer(array: NDArray[Any]) -> NDArray[Any]:
    """A view of an array in the inner layout, indexed as users do."""
    return array.swapaxes(-1, -2)


def compact(array: NDArray[Any]) -> NDArray[Any]:
    """A view with at least three axes, in which those that were broadcast have length 1."""
    array = array.reshape((1,) * (3 - array.ndim) + array.shape)
    return array[tuple(slice(None) if stride else slice(1) for stride in array.strides)]


class Flow(NamedTuple):
    """An occupancy in the inner layout, [N, A, X], with its state marginal, [N, X]."""

    pairs: Floats
    states: Floats

    @classmethod
    def of(cls, occupancy: Floats) -> "Flow":
        pairs = inner(occupancy)
        return cls(pairs, pairs.sum(axis=1))

    @classmethod
    def empty(cls, shape: Shape, with_pairs: bool = True) -> "Flow":
        steps, states, actions = shape
        return cls(np.empty((steps * with_pairs, actions, states)), np.empty((steps, states)))


class Layer(NamedTuple):
    """One part of a cost: c[n, a, x] = the sum over k of weights[n, k] * tables[n, k, a, x].

    The axes of steps and of actions may have length 1, and are then shared.
    """

    tables: Floats
    weights: Floats

    @classmethod
    def of(cls, cost: NDArray[Any], states: int, weight: float = 1.0) -> "Layer":
        """From anything that broadcasts to [N, X, A]."""
        cost = compact(cost)
        if cost.shape[1] != states:
            cost = np.repeat(cost, states, axis=1)
        return cls(inner(cost)[:, None], np.full((1, 1), weight))


def fill(layers: Sequence[Layer], shape: Shape) -> Floats:
    """The sum of the layers as one array in the inner layout."""
    steps, states, actions = shape
    total = np.zeros((steps, actions, states))
    for tables, weights in layers:
        total += np.einsum("...k,...kax->...ax", weights, tables)
    return total
