"""Sparse matrices in the order that the sweeps read them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

LANES = 4


class Packed(NamedTuple):
    """output[target] = the sum of weights[code] * input[source], for each table of a model.

    Outputs are sorted by their number of terms and interleaved in slices of LANES, so that
    independent sums overlap and branches are predictable. Vectors have one spare entry at the
    end, always 0, which the padding reads and writes.
    """

    starts: NDArray[np.uint64]  # [tables, slices + 1], into sources and codes
    targets: NDArray[np.uint32]  # [tables, slices * LANES]
    sources: NDArray[np.uint32]
    codes: NDArray[np.uint32]


def pack(tables: Sequence[tuple[Any, Any, Any]], outputs: int, inputs: int) -> Packed:
    """Pack each table's (target, source, code) entries."""
    slices = -(-outputs // LANES)
    starts = np.zeros((len(tables), slices + 1), np.int64)
    targets = np.zeros((len(tables), slices * LANES), np.uint32)
    all_sources, all_codes = [], []
    for index, (target, source, code) in enumerate(tables):
        terms = np.bincount(target, minlength=slices * LANES)
        by_terms = np.argsort(-terms, kind="stable")
        targets[index] = np.minimum(by_terms, outputs)
        start = np.concatenate(([0], np.cumsum(terms[by_terms[::LANES]] * LANES)))
        starts[index] = start + starts[index - 1, -1]

        rank = np.empty_like(by_terms)
        rank[by_terms] = np.arange(len(by_terms))
        first_slot = start[rank // LANES] + rank % LANES - LANES * (np.cumsum(terms) - terms)
        slots = np.repeat(first_slot, terms) + LANES * np.arange(len(target))
        by_target = np.argsort(target, kind="stable")
        all_sources.append(np.full(start[-1], inputs, np.uint32))
        all_codes.append(np.zeros(start[-1], np.uint32))
        all_sources[-1][slots] = source[by_target]
        all_codes[-1][slots] = code[by_target]
    return Packed(
        starts.astype(np.uint64), targets, np.concatenate(all_sources), np.concatenate(all_codes)
    )
