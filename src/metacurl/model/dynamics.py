"""Known physics under unknown noise: x' = g(x, a, e)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from metacurl.errors import InputError
from metacurl.model import validation as check
from metacurl.model.links import Links, Table, distinct_rows, padded
from metacurl.model.mdp import MDP
from metacurl.model.space import Space
from metacurl.model.validation import Floats, Ints

ANY_NOISE = -1


@dataclass(frozen=True)
class Moves:
    """Entries of g, as arrays that broadcast together: in `state`, under `action` and `outcome`,
    a `share` of the mass goes to `successor`.

    The outcome ANY_NOISE stands for all of them. Shares below 1 give physics that is itself
    random, or that splits a temperature between two cells.
    """

    state: ArrayLike
    action: ArrayLike
    successor: ArrayLike
    outcome: ArrayLike = ANY_NOISE
    share: ArrayLike = 1.0


class Dynamics(Space):
    """The table g of x' = g(x, a, e), where the noise e has an unknown law at each step.

    `successors` is an integer array [X, A, E], or [N, X, A, E] when g changes with the step.
    `initial` is a law over states or one state's index, and `allowed` a mask [X, A] or [N, X, A].

    >>> walk = Dynamics([[[0, 1]], [[1, 1]]], horizon=3, initial=0)
    >>> walk.with_noise([0.5, 0.5]).occupancy(walk.uniform_policy())[:, 1, 0].tolist()
    [0.0, 0.5, 0.75]
    """

    links: Links
    mixtures: list[Any]  # for each table, sparse [codes, E + 1]: weights = mixture @ [law, 1]
    sources: tuple[slice, ...]  # the outcomes of each independent noise; one, unless joined

    def __init__(
        self,
        successors: ArrayLike,
        horizon: int | None = None,
        initial: ArrayLike = 0,
        allowed: ArrayLike | None = None,
    ) -> None:
        table = check.as_numbers(successors, "successors")
        if table.ndim not in (3, 4) or not table.size:
            raise InputError(
                f"successors has shape {table.shape}, but must be [X, A, E] or [N, X, A, E]"
            )
        states, actions, outcomes = table.shape[-3:]
        steps = check.as_horizon(horizon, len(table) if table.ndim == 4 else None, "successors")
        super().__init__((steps, states, actions), initial, allowed)
        tables = check.as_indices(table, "successors", states).reshape(
            -1, states * actions, outcomes
        )
        if (tables == tables[0]).all():
            tables = tables[:1]
        pair, outcome = np.divmod(np.arange(tables[0].size), outcomes)
        self._link([(pair, g.ravel(), outcome, np.ones(g.size)) for g in tables], [outcomes])

    @classmethod
    def from_function(
        cls,
        step: Callable[..., int],
        *,
        states: int,
        actions: int,
        outcomes: int,
        horizon: int,
        initial: ArrayLike = 0,
        allowed: ArrayLike | None = None,
        changes_with_step: bool = False,
    ) -> "Dynamics":
        """Tabulate `step(x, a, e)`, or `step(n, x, a, e)` if it `changes_with_step`.

        It is not called for an action that is never allowed in x.
        """
        sizes = {"horizon": horizon, "states": states, "actions": actions, "outcomes": outcomes}
        shape = tuple(check.as_size(size, name) for name, size in sizes.items())
        used = Space((horizon, states, actions), initial, allowed).ever_allowed
        shape = shape if changes_with_step else shape[1:]
        table = [step(*at) if used[at[-3:-1]] else at[-3] for at in product(*map(range, shape))]
        return cls(check.as_numbers(table, "successors").reshape(shape), horizon, initial, allowed)

    @classmethod
    def from_moves(
        cls,
        moves: Sequence[Moves],
        *,
        states: int,
        actions: int,
        outcomes: int,
        horizon: int,
        initial: ArrayLike = 0,
        allowed: ArrayLike | None = None,
    ) -> "Dynamics":
        """Build from a list of entries, for models in which few pairs feel the noise.

        For each allowed pair and each outcome, the shares must sum to 1.
        """
        sizes = {"horizon": horizon, "states": states, "actions": actions, "outcomes": outcomes}
        horizon, states, actions, outcomes = (check.as_size(v, k) for k, v in sizes.items())
        space = Space((horizon, states, actions), initial, allowed)
        columns = zip(*(_flatten(group, space, outcomes) for group in moves), strict=True)
        pair, successor, outcome, share = map(np.concatenate, columns)
        _require_complete(space, pair, outcome, share, outcomes)
        return cls._assemble(space, [(pair, successor, outcome, share)], [outcomes])

    @classmethod
    def join(cls, groups: Sequence["Dynamics"], shares: ArrayLike | None = None) -> "Dynamics":
        """One population made of groups, at the cost of the sum of their state spaces.

        States and outcomes are laid end to end, each group keeps a noise of its own, and
        `shares` (equal by default) splits the initial mass. Only an objective couples them.
        """
        if len({group.horizon for group in groups}) != 1:
            raise InputError(f"groups must share one horizon, not {[g.horizon for g in groups]}")
        mass = np.ones(len(groups)) if shares is None else check.as_nonnegative(shares, "shares")
        check.require_shape(mass, "shares", G=(len(groups),))
        mass = mass / check.as_positive(mass.sum(), "the sum of shares")
        first_state = np.cumsum([0, *(group.states for group in groups)])
        first_outcome = np.cumsum([0, *(group.outcomes for group in groups)])
        shape = groups[0].horizon, int(first_state[-1]), max(group.actions for group in groups)
        allowed = np.zeros(shape if any(g.allowed.ndim == 3 for g in groups) else shape[1:], bool)
        for group, (low, high) in zip(groups, pairwise(first_state), strict=True):
            allowed[..., low:high, : group.actions] = group.allowed
        initial = np.concatenate([m * g.initial for m, g in zip(mass, groups, strict=True)])

        def entries(index: int, step: int) -> tuple[Any, ...]:
            group, low = groups[index], first_state[index]
            table = group.links.table(step)
            codes = table.kernel(np.arange(table.codes.max() + 1)).tocoo()
            terms = group.mixtures[step % len(group.mixtures)][codes.data].tocoo()
            state, action = np.divmod(codes.row[terms.row], group.actions)
            certain = terms.col == group.outcomes
            outcome = np.where(certain, first_outcome[-1], terms.col + first_outcome[index])
            return (
                (state + low) * shape[2] + action,
                codes.col[terms.row] + low,
                outcome,
                terms.data,
            )

        tables = [
            tuple(
                map(
                    np.concatenate,
                    zip(*(entries(i, step) for i in range(len(groups))), strict=True),
                )
            )
            for step in range(max(len(group.mixtures) for group in groups))
        ]
        sources = [source.stop - source.start for group in groups for source in group.sources]
        return cls._assemble(Space(shape, initial, allowed), tables, sources)

    @classmethod
    def _assemble(cls, space: Space, tables: Sequence[Any], sources: Sequence[int]) -> "Dynamics":
        dynamics = cls.__new__(cls)
        vars(dynamics).update(vars(space))
        dynamics._link(tables, sources)
        return dynamics

    def _link(self, tables: Sequence[Any], sources: Sequence[int]) -> None:
        """Merge each table's (pair, successor, outcome, share) entries into distinct links."""
        self.outcomes = sum(sources)
        self.sources = tuple(slice(*ends) for ends in pairwise(np.cumsum([0, *sources]).tolist()))
        merged, self.mixtures = [], []
        for pair, successor, outcome, share in tables:
            keys, link = np.unique(pair * self.states + successor, return_inverse=True)
            terms = sparse.csr_array((share, (link, outcome)), (len(keys), self.outcomes + 1))
            mixture, codes = distinct_rows(terms)
            pairs = self.states * self.actions
            starts = np.searchsorted(keys, np.arange(pairs + 1) * self.states)
            matrix = sparse.csr_array((codes, keys % self.states, starts), (pairs, self.states))
            merged.append(Table.from_codes(matrix, self.actions))
            self.mixtures.append(mixture)
        self.links = Links(merged)

    def with_noise(self, law: ArrayLike) -> MDP:
        """The MDP under a noise law [E], or [N, E] whose row n moves step n to step n + 1."""
        return MDP(self, self.links, self.link_weights(self.checked_law(law)))

    def link_weights(self, law: Floats) -> Floats:
        """The weights [N or 1, codes] of `links` under a law [N or 1, E], unchecked."""
        extended = np.ones((self.outcomes + 1, len(law)))
        extended[:-1] = law.T
        if len(self.mixtures) == 1:
            return (self.mixtures[0] @ extended).T
        return padded([m @ extended[:, n % len(law)] for n, m in enumerate(self.mixtures)])

    def checked_law(self, law: ArrayLike, name: str = "law") -> Floats:
        """A caller's noise law as a new array [N or 1, E]."""
        given = check.as_nonnegative(law, name)
        check.require_shape(given, name, E=(self.outcomes,), NE=(self.horizon, self.outcomes))
        parts = [check.normalised(given[..., source], name) for source in self.sources]
        return np.concatenate(parts, axis=-1).reshape(-1, self.outcomes)

    def checked_counts(self, counts: ArrayLike) -> Floats:
        """A caller's counts as a new array [N, E]. They may be fractions, and rows may be 0."""
        given = check.as_nonnegative(counts, "counts")
        check.require_shape(given, "counts", NE=(self.horizon, self.outcomes))
        return np.array(given, order="C")

    def law_from_counts(self, counts: Floats) -> Floats:
        """Counts [..., E] normalised, and uniform where there are none."""
        law = np.empty(counts.shape)
        for source in self.sources:
            seen = counts[..., source]
            seen = seen + (seen.sum(axis=-1, keepdims=True) == 0)
            law[..., source] = seen / seen.sum(axis=-1, keepdims=True)
        return law

    def __repr__(self) -> str:
        return (
            f"Dynamics(horizon={self.horizon}, states={self.states}, actions={self.actions}, "
            f"outcomes={self.outcomes})"
        )


def _flatten(moves: Moves, space: Space, outcomes: int) -> tuple[Ints, Ints, Ints, Floats]:
    """(pair, successor, outcome, share), where the outcome E stands for any noise."""
    columns = (
        check.as_indices(moves.state, "state", space.states),
        check.as_indices(moves.action, "action", space.actions),
        check.as_indices(moves.successor, "successor", space.states),
        check.as_indices(moves.outcome, "outcome", outcomes, lowest=ANY_NOISE),
        check.as_nonnegative(moves.share, "share"),
    )
    try:
        spread = np.broadcast_arrays(*columns)
    except ValueError:
        raise InputError(f"moves of shapes {[c.shape for c in columns]} do not broadcast") from None
    state, action, successor, outcome, share = (column[spread[-1] > 0] for column in spread)
    return state * space.actions + action, successor, outcome % (outcomes + 1), share


def _require_complete(
    space: Space, pair: Ints, outcome: Ints, share: Floats, outcomes: int
) -> None:
    shape = space.states * space.actions, outcomes + 1
    sums = sparse.csr_array((share, (pair, outcome)), shape)
    noisy, certain = sums[:, :-1], sums[:, [-1]].toarray().ravel()
    used = space.ever_allowed.ravel()
    for extreme in (noisy.min(axis=1), noisy.max(axis=1)):
        total = np.where(used, certain + extreme.toarray().ravel(), 1.0).reshape(space.shape[1:])
        cause = "has shares that sum to {} under some outcome, but must sum to 1"
        check.refuse_where(abs(total - 1) > 1e-9, total, "the pair ", cause)
