"""An order of rows that does not depend on the file's, and the repeats that it brings together."""

from collections.abc import Sequence

import numpy as np

from metacurl.fleet.inputs.table import Table
from metacurl.fleet.inputs.time_shapes import SECOND


def sort_without_repeats(
    table: Table, first: np.ndarray, second: np.ndarray, others: Sequence[np.ndarray]
) -> np.ndarray:
    """The kept rows, sorted by two integer columns and then the others, less exact repeats."""
    rows = np.flatnonzero(table.kept)
    # One sort of one packed key is several times quicker than a sort by many keys, and it leaves
    # few ties for that.
    key, minor = _ranks(first[rows]), _ranks(second[rows])
    key *= minor.max() + 1
    key += minor
    del minor
    order = np.argsort(key)
    rows, key = rows[order], key[order]
    same = key[1:] == key[:-1]
    tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
    # Bit patterns sort as well as values for this, and NaN equals itself.
    columns = [key[tied], *(column[rows[tied]].view(np.int64) for column in [*others, table.rest])]
    order = np.lexsort([rows[tied], *columns[::-1]])
    rows[tied] = rows[tied][order]
    repeats = np.all([np.diff(column[order]) == 0 for column in columns], axis=0)
    table.drop(rows[tied[1:][repeats]], "repeats another row exactly")
    return rows[table.kept[rows]]


def _ranks(values: np.ndarray) -> np.ndarray:
    """Integers below 2**31 in the order of the values."""
    ranks = values.astype(np.int64, copy=False) - values.min()
    if not (ranks % SECOND).any():
        ranks //= SECOND
    return ranks if ranks.max() < 2**31 else np.unique(ranks, return_inverse=True)[1]
