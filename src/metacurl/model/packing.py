"""Sparse matrices in the order that the sweeps read them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metacurl.model.validation import Ints
from metacurl.model.vectors import LANES

_WINDOW = 4096  # outputs are sorted only within so many, which keeps their inputs in the cache


class Packed(NamedTuple):
    """For each table of a model, outputs that are sums of weights[code] * input[source].

    A slice makes LANES outputs at once, and each of its columns holds one term of each. Outputs
    with the same codes are put side by side, so that most columns share their weights. An output
    with very many terms has a slice to itself. Padding reads an extra input, which is 0.
    """

    starts: Ints  # [tables, slices + 1], into the columns
    long: Ints  # [tables]: how many of the first slices make one output each
    sources: NDArray[np.uint32]  # [columns, LANES]
    kinds: NDArray[np.uint32]  # [columns], into the codes
    codes: NDArray[np.uint32]  # [tables, kinds, LANES]

    @property
    def slices(self) -> int:
        return self.starts.shape[1] - 1

    @property
    def room(self) -> int:
        """For the outputs, an entry after them that stays 0, and alignment."""
        return LANES * (self.slices + 1)

    @property
    def room_for_weights(self) -> int:
        return LANES * (self.codes.shape[1] + 1)


NOTHING = Packed(
    starts=np.zeros((1, 1), np.int64),
    long=np.zeros(1, np.int64),
    sources=np.zeros((0, LANES), np.uint32),
    kinds=np.zeros(0, np.uint32),
    codes=np.zeros((1, 0, LANES), np.uint32),
)


def pack(tables: Sequence[tuple[Ints, Ints, Ints]], outputs: int, zero: int) -> tuple[Packed, Ints]:
    """Pack each table's (target, source, code) entries, and say where each output is put."""
    columns = zip(*(_pack(*entries, outputs, zero) for entries in tables), strict=True)
    widths, long, sources, kinds, codes, places = columns
    ends = np.cumsum(padded(widths)).reshape(len(tables), -1)
    starts = np.column_stack((np.append(0, ends[:-1, -1]), ends))
    packed = Packed(
        starts, np.array(long), np.concatenate(sources), np.concatenate(kinds), padded(codes)
    )
    return packed, np.array(places)


def _pack(target: Ints, source: Ints, code: Ints, outputs: int, zero: int) -> tuple[Any, ...]:
    terms = np.bincount(target, minlength=outputs)
    is_long = terms > max(2 * LANES, 4 * len(target) // outputs)
    pattern = np.bincount(target, 1 / (code + 1.0) ** 6, outputs)  # by their lowest codes first
    order = np.lexsort((pattern, -terms, np.arange(outputs) // _WINDOW, ~is_long))
    long, rank = np.count_nonzero(is_long), np.arange(outputs)
    place = np.empty(outputs, np.int64)
    place[order] = rank + (LANES - 1) * np.minimum(rank, long)
    firsts = np.append(rank[:long], rank[long::LANES])
    widths = np.maximum.reduceat(np.where(is_long, -(-terms // LANES), terms)[order], firsts)

    first_slot = LANES * (np.cumsum(widths) - widths)[place // LANES] + place % LANES
    stride = np.where(is_long, 1, LANES)
    first_slot -= stride * (np.cumsum(terms) - terms)
    slots = np.repeat(first_slot, terms) + np.repeat(stride, terms) * np.arange(len(target))
    entries = np.argsort(target * (code.max(initial=0) + 1) + code, kind="stable")
    sources = np.full((widths.sum(), LANES), zero, np.uint32)
    codes = np.full(sources.shape[::-1], -1, np.int32)
    sources.ravel()[slots] = source[entries]
    codes[slots % LANES, slots // LANES] = code[entries]
    return widths, long, sources, *_kinds(codes), place


def _kinds(codes: NDArray[np.int32]) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    """Each column's kind and each kind's codes, from codes [LANES, columns] padded with -1."""
    highest = codes.max(axis=0, initial=0)
    codes = np.where(codes < 0, highest, codes)
    if highest.max(initial=0) < 256:
        key = codes.T.astype(np.uint8, order="C").view(np.int64)[:, 0]
    else:  # with so many codes, only columns of one code are likely to recur
        key = np.where((codes == highest).all(axis=0), -1 - highest, np.arange(len(highest)))
    _, kept, kinds = np.unique(key, return_index=True, return_inverse=True)
    return kinds.astype(np.uint32), codes.T[kept].astype(np.uint32)


def padded(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Arrays of different lengths as one, filled out with zeros."""
    result = np.zeros((len(arrays), *max(each.shape for each in arrays)), arrays[0].dtype)
    for row, each in zip(result, arrays, strict=True):
        row[: len(each)] = each
    return result
