"""Known physics under unknown noise: x' = g(x, a, e)."""

from collections.abc import Callable, Sequence
from itertools import pairwise, product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from metacurl.errors import InputError
from metacurl.model import validation as check
from metacurl.model.joining import join_spaces, join_tables
from metacurl.model.links import Links, Table
from metacurl.model.mdp import MDP
from metacurl.model.moves import Moves, link, link_moves
from metacurl.model.packing import padded
from metacurl.model.space import Space
from metacurl.model.validation import Floats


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
        self._link(
            [link(self, outcomes, pair, g.ravel(), outcome, np.ones(g.size)) for g in tables],
            [outcomes],
        )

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
        return cls._assemble(space, [link_moves(space, outcomes, moves)], [outcomes])

    @classmethod
    def join(cls, groups: Sequence["Dynamics"], shares: ArrayLike | None = None) -> "Dynamics":
        """One population made of groups, at the cost of the sum of their state spaces.

        States and outcomes are laid end to end, each group keeps a noise of its own, and
        `shares` (equal by default) splits the initial mass. Only an objective couples them.
        """
        space, tables = join_spaces(groups, shares), []
        for step in range(max(len(group.mixtures) for group in groups)):
            mixtures = [group.mixture(step) for group in groups]
            tables.append(
                join_tables([g.links.table(step) for g in groups], mixtures, space.actions)
            )
        sources = [source.stop - source.start for group in groups for source in group.sources]
        return cls._assemble(space, tables, sources)

    @classmethod
    def _assemble(
        cls, space: Space, tables: Sequence[tuple[Table, Any]], sources: Sequence[int]
    ) -> "Dynamics":
        dynamics = cls.__new__(cls)
        vars(dynamics).update(vars(space))
        dynamics._link(tables, sources)
        return dynamics

    def _link(self, tables: Sequence[tuple[Table, Any]], sources: Sequence[int]) -> None:
        self.outcomes = sum(sources)
        self.sources = tuple(slice(*ends) for ends in pairwise(np.cumsum([0, *sources]).tolist()))
        self.links = Links([table for table, _ in tables])
        self.mixtures = [mixture for _, mixture in tables]

    def mixture(self, step: int) -> Any:
        return self.mixtures[step % len(self.mixtures)]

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
