"""Who can follow whom: the distinct rows of successors of a model, without probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from metacurl.model.packing import NOTHING, Packed, pack
from metacurl.model.validation import Bools, Floats, Ints
from metacurl.model.vectors import LANES

_MOSTLY = 0.7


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
    hashes, group = np.unique(np.diff(running[matrix.indptr]), return_inverse=True)
    first = np.full(len(hashes), len(group))  # return_index would take a slower, stable sort
    np.minimum.at(first, group, np.arange(len(group)))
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

    def links_from(self, states: Bools) -> Bools:
        used = np.zeros(self.rows, bool)
        used[self.row_of_pair[states]] = True
        return used.repeat(np.diff(self.starts))

    def within(self, states: Bools) -> "Table":
        """For sweeps in which no mass leaves these states. A link that does is bent to state 0."""
        rows, row_of_pair = np.unique(self.row_of_pair[states], return_inverse=True)
        links, number = self.links_from(states), (np.cumsum(states) - 1) * states
        return Table(
            row_of_pair.reshape(-1, self.row_of_pair.shape[1]),
            np.append(0, np.cumsum(np.diff(self.starts)[rows])),
            number[self.successors[links]],
            self.codes[links],
        )


class Links:
    """One table for every step, or one for each, and their packed forms for the sweeps."""

    def __init__(self, tables: Sequence[Table]) -> None:
        self.tables = tuple(tables)
        self.states, self.actions = tables[0].row_of_pair.shape
        self.rows = max(table.rows for table in tables)
        self.most_links = max(len(table.codes) for table in tables)
        self._last_reached: tuple[tuple[bytes, int], Ints, Links | None] | None = None

    def table(self, step: int) -> Table:
        return self.tables[step % len(self.tables)]

    def with_own_codes(self) -> "Links":
        """The same links, each with a probability of its own: link i has the code i."""
        return Links([replace(t, codes=np.arange(len(t.codes))) for t in self.tables])

    def reachable(self, start: Bools, steps: int) -> tuple[Ints, "Links"]:
        """The states that can have mass, and their links; or all, if most of them can."""
        key, last = (start.tobytes(), steps), self._last_reached
        if last is None or last[0] != key:
            reached, most, part = start.copy(), _MOSTLY * self.states, None
            for table in map(self.table, range(steps - 1)):
                if (before := np.count_nonzero(reached)) > most:
                    break
                reached[table.successors[table.links_from(reached)]] = True
                if len(self.tables) == 1 and np.count_nonzero(reached) == before:
                    break
            if np.count_nonzero(reached) <= most:
                part = Links([table.within(reached) for table in self.tables])
            last = self._last_reached = key, np.flatnonzero(reached | (part is None)), part
        return last[1], last[2] or self

    @cached_property
    def backward(self) -> tuple[Packed, NDArray[np.uint32]]:
        """Takes the next step's values to each row's expectation; and where each pair finds it."""
        entries = [(t.row_of_link, t.successors, t.codes) for t in self.tables]
        to_rows, places = pack(entries, self.rows, self._whole_vectors)
        rows = (table.row_of_pair.T for table in self.tables)
        return to_rows, self._by_state([p[r] for p, r in zip(places, rows, strict=True)])

    @cached_property
    def forward(self) -> tuple[Packed, Packed, NDArray[np.uint32]]:
        """Take the pairs' mass to the rows, and that to the states; and where each finds it."""
        pairs = np.arange(self.actions * self.states)
        rows = [table.row_of_pair.T.ravel() for table in self.tables]
        if self.rows == len(pairs) and all(table.rows == self.rows for table in self.tables):
            to_rows, places, zero = NOTHING, np.argsort(rows), len(pairs)  # a row is a pair
        else:
            to_rows, places = pack([(r, pairs, 0 * pairs) for r in rows], self.rows, len(pairs))
            zero = LANES * to_rows.slices
        tables = zip(self.tables, places, strict=True)
        entries = [(t.successors, place[t.row_of_link], t.codes) for t, place in tables]
        to_states, places = pack(entries, self.states, zero)
        return to_rows, to_states, self._by_state(places)

    @property
    def _whole_vectors(self) -> int:
        return -(-self.states // LANES) * LANES

    def _by_state(self, places: ArrayLike) -> NDArray[np.uint32]:
        result = np.zeros((*np.shape(places)[:-1], self._whole_vectors), np.uint32)
        result[..., : self.states] = places
        return result
