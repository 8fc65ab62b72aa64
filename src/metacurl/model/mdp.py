"""A model whose transition probabilities are known."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from metacurl.errors import InputError
from metacurl.model import sweeps
from metacurl.model import validation as check
from metacurl.model.layout import Layer, outer
from metacurl.model.links import Links, Table
from metacurl.model.packing import padded
from metacurl.model.space import Space
from metacurl.model.validation import Bools, Floats, Ints


@dataclass(frozen=True, repr=False, eq=False)
class BestResponse:
    """The best action and the least cost from each step and state onward, both [N, X]."""

    actions: Ints
    values: Floats
    value: float  # the least expected cost from the initial law
    action_count: int

    @property
    def policy(self) -> Floats:
        """The actions as a policy [N, X, A]."""
        chosen = self.actions[:, None, :] == np.arange(self.action_count)[:, None]
        return outer(chosen.astype(np.float64))

    def __repr__(self) -> str:
        return f"BestResponse(value={self.value:.8g})"


class MDP(Space):
    """A finite-horizon Markov decision process on sparse links.

    Make one with `Dynamics.with_noise` or `MDP.from_kernel`. The constructor is for estimators:
    it takes the steps, start and allowed actions of `space`, and trusts that `weights`,
    [N or 1, codes], give the links of each row probabilities that sum to 1.
    """

    def __init__(self, space: Space, links: Links, weights: Floats) -> None:
        self.shape = self.horizon, self.states, self.actions = space.shape
        self.initial, self.allowed, self.forbidden = space.initial, space.allowed, space.forbidden
        self.uniform = space.uniform
        self.links = links
        self.weights = np.array(weights, np.float64, order="C")

    @classmethod
    def from_kernel(
        cls,
        kernel: Any,
        horizon: int | None = None,
        initial: ArrayLike = 0,
        allowed: ArrayLike | None = None,
    ) -> "MDP":
        """From p(x' | x, a): dense [X, A, X] or [N, X, A, X], or sparse [X * A, X].

        A list of sparse matrices gives one for each step. The row of an action that is not
        allowed may be all zero.
        """
        matrices, varies = _as_matrices(kernel)
        pairs, states = matrices[0].shape
        steps = check.as_horizon(horizon, len(matrices) if varies else None, "kernel")
        space = Space((steps, states, pairs // states), initial, allowed)
        used = np.broadcast_to(space.allowed, space.shape) if varies else space.ever_allowed[None]
        tables, weights = [], []
        for step, matrix in enumerate(matrices):
            _normalise(matrix, used[step], f"kernel[{step}, " if varies else "kernel[")
            chances, matrix.data = np.unique(matrix.data, return_inverse=True)
            if len(chances) > matrix.nnz // 2:  # little is shared, so store them as they are read
                chances, matrix.data = chances[matrix.data], np.arange(matrix.nnz)
            tables.append(Table.from_codes(matrix, space.actions))
            weights.append(chances)
        return cls(space, Links(tables), padded(weights))

    def restricted_to(self, allowed: ArrayLike) -> "MDP":
        """The same model with only those actions that both it and `allowed` permit."""
        both = self.allowed & check.as_allowed(allowed, self.shape)
        return MDP(Space(self.shape, self.initial, both), self.links, self.weights)

    def kernel(self, step: int = 0) -> Any:
        """p(x' | x, a) at one step, as a sparse matrix [X * A, X] with row x * A + a."""
        step = int(check.as_indices(step, "step", self.horizon))
        return self.links.table(step).kernel(self.weights[step % len(self.weights)])

    def occupancy(self, policy: ArrayLike) -> Floats:
        """mu[n, x, a], the chance of being in x and taking a at step n."""
        return outer(sweeps.forward(self, self.checked_policy(policy)).pairs)

    def best_response(self, cost: ArrayLike) -> BestResponse:
        """Minimise <cost, mu> by backward induction. Ties go to the lowest action."""
        return BestResponse(*sweeps.best_response(self, [self._layer(cost)]), self.actions)

    def mirror_step(self, policy: ArrayLike, cost: ArrayLike) -> Floats:
        """The policy that minimises <cost, mu> + sum of mu * log(new policy / policy).

        With cost = learning_rate * gradient, this is one iteration of MD-CURL.
        """
        layers = [sweeps.prior_layer(self.checked_policy(policy)), self._layer(cost)]
        stepped = np.empty((self.horizon, self.actions, self.states))
        sweeps.mirror(self, layers, stepped)
        return outer(stepped)

    def _layer(self, cost: ArrayLike) -> Layer:
        given = check.as_finite(cost, "cost")
        check.require_broadcast(given.shape, self.shape, "cost")
        return Layer.of(given, self.states)

    def __repr__(self) -> str:
        return f"MDP(horizon={self.horizon}, states={self.states}, actions={self.actions})"


def _as_matrices(kernel: Any) -> tuple[list[Any], bool]:
    """Copies of a kernel's steps as CSR matrices, and whether it has an axis of steps."""
    listed = isinstance(kernel, list | tuple) and any(map(sparse.issparse, kernel))
    if listed or sparse.issparse(kernel):
        given, varies = (kernel if listed else [kernel]), listed
        for shape in (np.shape(matrix) for matrix in given):
            if len(shape) != 2 or 0 in shape or shape[0] % shape[1] or shape != given[0].shape:
                raise InputError(f"a sparse kernel has shape {shape}, but must be [X * A, X]")
    else:
        dense = check.as_numbers(kernel, "kernel")
        if dense.ndim not in (3, 4) or dense.shape[-1] != dense.shape[-3] or not dense.size:
            raise InputError(
                f"kernel has shape {dense.shape}, but must be [X, A, X] or [N, X, A, X]"
            )
        given = dense.reshape(-1, dense.shape[-3] * dense.shape[-2], dense.shape[-1])
        varies = dense.ndim == 4
    return [sparse.csr_array(matrix, dtype=np.float64, copy=True) for matrix in given], varies


def _normalise(matrix: Any, used: Bools, prefix: str) -> None:
    """Check one step's probabilities, and make the rows sum to 1 in float64, in place."""
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    actions = used.shape[1]
    pair_of_link = np.repeat(np.arange(used.size), np.diff(matrix.indptr))
    if (link := check.first_true(~(np.isfinite(matrix.data) & (matrix.data > 0)))) is not None:
        state, action = divmod(pair_of_link[link], actions)
        raise InputError(
            f"{prefix}{state}, {action}, {matrix.indices[link]}] is {matrix.data[link]}, "
            "but a probability must be finite and not negative"
        )
    sums = np.bincount(pair_of_link, matrix.data, used.size)
    if (pair := check.first_true(used.ravel() & (abs(sums - 1) > check.SUM_TOLERANCE))) is not None:
        state, action = divmod(pair, actions)
        raise InputError(f"{prefix}{state}, {action}] sums to {sums[pair]}, but must sum to 1")
    # Rows that are off by rounding alone stay as given, so that equal chances remain equal.
    matrix.data /= np.where(abs(sums - 1) > 1e-15, sums, 1.0)[pair_of_link]
