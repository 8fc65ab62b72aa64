"""Maps of square cells, on which wind pushes an agent off its course."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from metacurl.errors import InputError
from metacurl.model import Dynamics
from metacurl.model import validation as check
from metacurl.model.validation import Floats

MOVES = np.array([(1, 0), (0, 1), (-1, 0), (0, -1), (0, 0)])  # east, north, west, south, none


class Grid:
    """A map whose cell (x, y) is the state `y * width + x`. `walls` is a mask [height, width].

    >>> Grid.from_text(["..#", "..."])
    Grid(width=3, height=2, walls=1)
    """

    def __init__(self, walls: ArrayLike) -> None:
        mask = check.as_numbers(walls, "walls").astype(bool)
        if mask.ndim != 2 or mask.all():
            raise InputError(f"walls must be [height, width] with a free cell, not {mask.shape}")
        self.walls = check.frozen(mask)
        self.height, self.width = mask.shape
        self.free = np.flatnonzero(~mask)

    @classmethod
    def from_text(cls, rows: Sequence[str]) -> "Grid":
        """From a drawing with north at the top and `#` for a wall."""
        if len(set(map(len, rows))) != 1:
            raise InputError(f"the map's rows must have one length, not {list(map(len, rows))}")
        return cls([[cell == "#" for cell in row] for row in reversed(rows)])

    @classmethod
    def random(cls, size: int, wall_share: float, generator: np.random.Generator) -> "Grid":
        """A square map whose free cells are all connected, the corner (0, 0) among them."""
        while True:
            free = generator.random((size, size)) >= wall_share
            if free[0, 0] and ndimage.label(free)[1] == 1:
                return cls(~free)

    def dynamics(self, horizon: int, initial: ArrayLike = 0, gusts: ArrayLike = MOVES) -> Dynamics:
        """An agent goes to its cell + action + gust, clipped to the map, unless that is a wall.

        The actions are east, north, west, south and stay. `gusts` [E, 2] are the noise outcomes,
        in cells east and north, and by default are those same five.
        """
        pushes = check.as_numbers(gusts, "gusts")
        if pushes.ndim != 2 or pushes.shape[1] != 2 or pushes.dtype.kind != "i":
            raise InputError(f"gusts must be whole numbers [E, 2], not {pushes.shape}")
        state = np.arange(self.walls.size)[:, None, None]
        shift = MOVES[:, None] + pushes
        x = np.clip(state % self.width + shift[..., 0], 0, self.width - 1)
        y = np.clip(state // self.width + shift[..., 1], 0, self.height - 1)
        return Dynamics(np.where(self.walls[y, x], state, y * self.width + x), horizon, initial)

    def indicators(self, states: ArrayLike) -> Floats:
        """Features [K, X, 1] that read the mass in each of these states."""
        return np.eye(self.walls.size)[np.asarray(states)][..., None]

    def __repr__(self) -> str:
        return f"Grid(width={self.width}, height={self.height}, walls={self.walls.sum()})"
