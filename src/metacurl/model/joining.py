"""Laying several models end to end, as one."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from metacurl.errors import InputError
from metacurl.model import validation as check
from metacurl.model.links import Table
from metacurl.model.space import Space


def join_spaces(groups: Sequence[Space], shares: ArrayLike | None) -> Space:
    """A group with fewer actions than the most has the others forbidden."""
    if len({group.horizon for group in groups}) != 1:
        raise InputError(f"groups must share one horizon, not {[g.horizon for g in groups]}")
    mass = np.ones(len(groups)) if shares is None else check.as_nonnegative(shares, "shares")
    check.require_shape(mass, "shares", G=(len(groups),))
    mass = mass / check.as_positive(mass.sum(), "the sum of shares")
    ends = np.cumsum([0, *(group.states for group in groups)])
    shape = groups[0].horizon, int(ends[-1]), max(group.actions for group in groups)
    allowed = np.zeros(shape if any(g.allowed.ndim == 3 for g in groups) else shape[1:], bool)
    for group, (low, high) in zip(groups, pairwise(ends), strict=True):
        allowed[..., low:high, : group.actions] = group.allowed
    initial = np.concatenate([m * g.initial for m, g in zip(mass, groups, strict=True)])
    return Space(shape, initial, allowed)


def join_tables(
    tables: Sequence[Table], mixtures: Sequence[Any], actions: int
) -> tuple[Table, Any]:
    """One step's links and mixtures of outcomes, from those of each group."""
    parts, rows, links, states, codes = [], 0, 0, 0, 0
    for table, mixture in zip(tables, mixtures, strict=True):
        missing = (0, 0), (0, actions - table.row_of_pair.shape[1])
        row_of_pair = rows + np.pad(table.row_of_pair, missing, mode="edge")
        parts.append(
            (row_of_pair, links + table.starts[1:], states + table.successors, codes + table.codes)
        )
        rows, links = rows + table.rows, links + len(table.codes)
        states, codes = states + len(row_of_pair), codes + mixture.shape[0]
    row_of_pair, ends, successors, all_codes = map(np.concatenate, zip(*parts, strict=True))
    noisy = sparse.block_diag([mixture[:, :-1] for mixture in mixtures])
    certain = sparse.vstack([mixture[:, [-1]] for mixture in mixtures])
    joined = Table(row_of_pair, np.append(0, ends), successors, all_codes)
    return joined, sparse.hstack((noisy, certain), format="csr")
