"""Physics as a list of entries, and its merging into links."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from metacurl.errors import InputError
from metacurl.model import validation as check
from metacurl.model.links import Table, distinct_rows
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


def link(
    space: Space, outcomes: int, pair: Ints, successor: Ints, outcome: Ints, share: Floats
) -> tuple[Table, Any]:
    """The distinct links of some entries, and each code's mixture of outcomes, [codes, E + 1]."""
    pairs, states = space.states * space.actions, space.states
    keys, link_of_entry = np.unique(pair * states + successor, return_inverse=True)
    terms = sparse.csr_array((share, (link_of_entry, outcome)), (len(keys), outcomes + 1))
    mixture, codes = distinct_rows(terms)
    starts = np.searchsorted(keys, np.arange(pairs + 1) * states)
    matrix = sparse.csr_array((codes, keys % states, starts), (pairs, states))
    return Table.from_codes(matrix, space.actions), mixture


def link_moves(space: Space, outcomes: int, moves: Sequence[Moves]) -> tuple[Table, Any]:
    """`link`, for a caller's entries."""
    if not moves:
        raise InputError("moves is empty, but every allowed pair needs at least one")
    columns = zip(*(_flatten(group, space, outcomes) for group in moves), strict=True)
    pair, successor, outcome, share = map(np.concatenate, columns)
    _require_complete(space, pair, outcome, share, outcomes)
    return link(space, outcomes, pair, successor, outcome, share)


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
