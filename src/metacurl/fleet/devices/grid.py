"""Continuous device states on a grid."""

import numpy as np
from numpy.typing import ArrayLike

from metacurl.model.validation import Bools, Floats, Ints


class Grid:
    """Named axes of rising values. The last axis varies fastest in a state's index.

    A point between grid values is split among the corners of its cell, in shares that keep its
    mean. That balances energy in a model, and interpolates a table.
    """

    def __init__(self, **axes: ArrayLike) -> None:
        self.axes = {name: np.asarray(values, float) for name, values in axes.items()}
        mesh = np.meshgrid(*self.axes.values(), indexing="ij")
        self.points = tuple(coordinate.ravel() for coordinate in mesh)
        self.size = mesh[0].size

    def corners(self, *coordinates: ArrayLike) -> tuple[Ints, Floats]:
        """The states around each point and their shares, with the corners on a new first axis."""
        points = np.broadcast_arrays(*coordinates)
        states, shares = np.zeros((1, *points[0].shape), np.int64), np.ones((1, *points[0].shape))
        for axis, values in zip(self.axes.values(), points, strict=True):
            if len(axis) > 1:
                place = np.interp(values, axis, np.arange(len(axis)))
                below = np.minimum(place.astype(np.int64), len(axis) - 2)
                states, upper = states * len(axis) + below, shares * (place - below)
                states = np.concatenate((states, states + 1))
                shares = np.concatenate((shares - upper, upper))
        return states, shares

    def look_up(self, table: Floats, *coordinates: ArrayLike) -> Floats:
        states, shares = self.corners(*coordinates)
        return (table[states] * shares).sum(axis=0)

    def count(
        self,
        rows: int,
        row: ArrayLike,
        *coordinates: ArrayLike,
        weight: Floats | Bools | float = 1.0,
    ) -> Floats:
        """[rows, size]: the weight of the points that fall in each row, spread over the grid."""
        states, shares = self.corners(*coordinates)
        cells = (states + np.asarray(row) * self.size).ravel()
        counts = np.bincount(cells, (shares * weight).ravel(), rows * self.size)
        return counts.reshape(rows, self.size).astype(float)
