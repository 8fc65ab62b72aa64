"""Simulated models of different structure, and objectives on them, for the speed benchmarks."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

import metacurl as mc


@dataclass(frozen=True)
class Model:
    name: str
    successors: np.ndarray  # [X, A, E]
    law: np.ndarray
    horizon: int
    initial: np.ndarray
    effort: np.ndarray  # [X, A], such as the power drawn
    cost: np.ndarray  # [X, A]

    def mdp(self) -> mc.MDP:
        return mc.Dynamics(self.successors, self.horizon, self.initial).with_noise(self.law)

    def kernel(self) -> sparse.csr_array:
        """[X * A, X], built without the library, for the peers."""
        states, actions, outcomes = self.successors.shape
        pairs = np.arange(states * actions).repeat(outcomes)
        entries = np.tile(self.law, states * actions), (pairs, self.successors.ravel())
        return sparse.csr_array(entries, (states * actions, states))


def grid(side: int, horizon: int, seed: int = 0) -> Model:
    """A windy grid with scattered walls, from one corner."""
    rng = np.random.default_rng(seed)
    moves = np.array([(1, 0), (0, 1), (-1, 0), (0, -1), (0, 0)])
    state = np.arange(side * side)
    place = np.stack(np.divmod(state, side), axis=1)
    landing = (place[:, None, None] + moves[:, None] + moves).clip(0, side - 1) @ [side, 1]
    wall = (rng.random(side * side) < 0.1) & (state > 0)
    successors = np.where(wall[landing], state[:, None, None], landing)
    effort = np.tile([1.0, 1, 1, 1, 0], (side * side, 1))
    distance = abs(place - min(side - 1, horizon // 3)).sum(axis=1, keepdims=True) / side
    law, start = np.array([0.1, 0.1, 0.1, 0.1, 0.6]), (state == 0) * 1.0
    return Model(
        f"grid {side}x{side}", successors, law, horizon, start, effort, distance + 0 * effort
    )


def tanks(cells: int, horizon: int) -> Model:
    """Stores that are filled at three rates and drawn from at random."""
    level, unit = np.arange(cells), max(cells // 25, 1)
    change = np.array([0, 2, 5])[:, None] * unit - np.array([0, unit + 1, 3 * unit, 8 * unit - 1])
    successors = (level[:, None, None] + change).clip(0, cells - 1)
    effort = np.tile([0.0, 0.4, 1.0], (cells, 1))
    cost = (1 - level[:, None] / cells) ** 2 + 0.1 * effort
    law, start = np.array([0.5, 0.25, 0.15, 0.1]), np.full(cells, 1 / cells)
    return Model(f"tanks {cells}", successors, law, horizon, start, effort, cost)


def queue(length: int, machines: int, horizon: int) -> Model:
    """Jobs that wait for machines, which are woken or put to sleep one at a time."""
    jobs, awake = np.divmod(np.arange(length * machines), machines)
    next_awake = (awake[:, None] + [-1, 0, 1]).clip(0, machines - 1)
    arrivals = np.array([0, 1, 2, 4]) * machines // 5
    next_jobs = ((jobs - awake).clip(0)[:, None] + arrivals).clip(0, length - 1)
    successors = next_jobs[:, None] * machines + next_awake[..., None]
    effort = next_awake / (machines - 1)
    cost = jobs[:, None] / length + 0.1 * effort
    law, start = np.array([0.2, 0.4, 0.3, 0.1]), (jobs < length // 2) / (length // 2 * machines)
    return Model(f"queue {length}x{machines}", successors, law, horizon, start, effort, cost)


def random_sparse(states: int, horizon: int, seed: int = 0) -> Model:
    """Four actions and five successors each, with no structure at all."""
    rng = np.random.default_rng(seed)
    successors, law = rng.integers(states, size=(states, 4, 5)), rng.dirichlet(np.full(5, 3.0))
    effort, start = rng.random((states, 4)), np.full(states, 1 / states)
    cost = 1 - effort + 0.5 * rng.random((states, 4))
    return Model(f"random {states}", successors, law, horizon, start, effort, cost)


def profile(model: Model) -> np.ndarray:
    """A target for the mean effort that cannot be met at every step."""
    return 0.45 + 0.6 * np.sin(np.arange(model.horizon) / 3)


def demonstration(model: Model) -> np.ndarray:
    """A target over pairs [X, A] that no policy matches."""
    odds = np.exp(-3 * model.cost)
    return odds / odds.sum()


def cap(model: Model) -> float:
    """A limit on the mean effort that binds: most of the peak of the best policy without it."""
    mdp = model.mdp()
    effort = np.einsum(
        "nxa,xa->n", mdp.occupancy(mdp.best_response(model.cost).policy), model.effort
    )
    least = np.einsum(
        "nxa,xa->n", mdp.occupancy(mdp.best_response(model.effort).policy), model.effort
    )
    return float(0.6 * effort.max() + 0.4 * least.max())
