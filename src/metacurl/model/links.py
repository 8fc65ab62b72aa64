"""Who can follow whom: the distinct rows of successors of a model, without probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from metacurl.model.packing import Packed, pack
from metacurl.model.validation import Floats, Ints


def scramble(words: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """A hash of each word, in which every bit depends on all of them."""
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        words = (words ^ (words >> np.uint64(29))) * np.uint64(multiplier)
    return words ^ (words >> np.uint64(32))


def distinct_rows(matrix: Any) -> tuple[Any, Ints]:
    """The distinct rows of a canonical CSR matrix, in order, and each row's place among them."""
    starts, widths = matrix.indptr[:-1], np.diff(matrix.indptr)
    words = scramble(scramble(matrix.indices.astype(np.uint64) + 1) + matrix.data.view(np.uint64))
    running = np.concatenate((np.zeros(1, np.uint64), np.cumsum(words)))
    _, first, group = np.unique(np.diff(running[matrix.indptr]), True, True)
    twin = first[group]
    # Equal hashes only suggest a twin. A row that differs from it stands for itself.
    twin = np.where(widths[twin] == widths, twin, np.arange(len(twin)))
    match = np.arange(matrix.nnz) + np.repeat(starts[twin] - starts, widths)
    differs = (matrix.indices != matrix.indices[match]) | (matrix.data != matrix.data[match])
    alone = np.searchsorted(starts, np.flatnonzero(differs), side="right") - 1
    twin[alone] = alone
    kept = twin == np.arange(len(twin))
    return matrix[np.flatnonzero(kept)], (np.cumsum(kept) - 1)[twin]


@dataclass(frozen=True, eq=False)
class Table:
    """The links of one step. Pairs with the same successors and chances share a row.

    A link's probability is `weights[step, code]`, with the weights kept by the MDP. Links that
    must be equally likely share a code, so a new noise law costs little to apply.
    """

    row_of_pair: Ints  # [X, A]
    starts: Ints  # [rows + 1]: row r has the links starts[r] to starts[r + 1] - 1
    successors: Ints  # [links], rising within a row
    codes: Ints  # [links]

    @classmethod
    def from_codes(cls, codes: Any, actions: int) -> "Table":
        """From a canonical CSR matrix [X * A, X] whose entries are the links' codes."""
        rows, row_of_pair = distinct_rows(codes)
        starts, successors = rows.indptr.astype(np.int64), rows.indices.astype(np.int64)
        return cls(row_of_pair.reshape(-1, actions), starts, successors, rows.data)

    @property
    def rows(self) -> int:
        return len(self.starts) - 1

    @property
    def row_of_link(self) -> Ints:
        return np.repeat(np.arange(self.rows), np.diff(self.starts))

    def kernel(self, weights: Floats) -> Any:
        """The sparse kernel [X * A, X] under one step's weights."""
        shape = self.rows, len(self.row_of_pair)
        rows = sparse.csr_array((weights[self.codes], self.successors, self.starts), shape=shape)
        return rows[self.row_of_pair.ravel()]


class Links:
    """One table for every step, or one for each, and their packed forms for the sweeps."""

    def __init__(self, tables: Sequence[Table]) -> None:
        self.tables = tuple(tables)
        self.states, self.actions = tables[0].row_of_pair.shape
        self.rows = max(table.rows for table in tables)
        self.most_links = max(len(table.codes) for table in tables)

    def table(self, step: int) -> Table:
        return self.tables[step % len(self.tables)]

    def with_own_codes(self) -> "Links":
        """The same links, each with a probability of its own: link i has the code i."""
        return Links([replace(t, codes=np.arange(len(t.codes))) for t in self.tables])

    @cached_property
    def row_of_pair(self) -> NDArray[np.uint32]:
        """[tables, A, X]"""
        return np.array([table.row_of_pair.T for table in self.tables], np.uint32, order="C")

    @cached_property
    def states_to_rows(self) -> Packed:
        """Takes the next step's values to each row's expectation of them."""
        entries = [(t.row_of_link, t.successors, t.codes) for t in self.tables]
        return pack(entries, self.rows, self.states)

    @cached_property
    def pairs_to_rows(self) -> Packed:
        """Takes the states' mass to the rows' mass, with a policy as the weights."""
        pairs = np.arange(self.actions * self.states)
        entries = [(rows.ravel(), pairs % self.states, pairs) for rows in self.row_of_pair]
        return pack(entries, self.rows, self.states)

    @cached_property
    def rows_to_states(self) -> Packed:
        """Takes the rows' mass to the next step's states."""
        entries = [(t.successors, t.row_of_link, t.codes) for t in self.tables]
        return pack(entries, self.states, self.rows)


def padded(rows: Sequence[Floats]) -> Floats:
    """Each table's weights as one array, filled out with zeros."""
    weights = np.zeros((len(rows), max(map(len, rows))))
    for target, row in zip(weights, rows, strict=True):
        target[: len(row)] = row
    return weights
