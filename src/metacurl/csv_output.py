"""Tables as CSV that a spreadsheet reads as it was meant."""

import os
import re
from collections.abc import Iterator
from typing import Literal

import numpy as np
import pandas as pd

from metacurl.writing import replacing

_CHUNK_ROWS = 100_000
_FLOAT = "{:.12g}".format


def write_csv(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write the columns, but not the index, as UTF-8. The file is replaced whole or not at all.

    Times with a zone are written in UTC, floats with 12 significant digits, and missing values
    as empty cells. Text that a spreadsheet would run as a formula gets an apostrophe before it.
    """
    with replacing(path) as stream:
        stream.writelines(chunk.encode(errors="replace") for chunk in csv_chunks(frame))


def csv_chunks(frame: pd.DataFrame) -> Iterator[str]:
    yield ",".join(_cell(name) for name in frame.columns) + "\n"
    for start in range(0, len(frame), _CHUNK_ROWS):
        columns = [_cells(column) for _, column in frame.iloc[start : start + _CHUNK_ROWS].items()]
        yield "\n".join(map(",".join, zip(*columns, strict=True))) + "\n"


def _cells(column: pd.Series) -> list[str]:
    """The column as text, formatting each distinct value once."""
    codes, values = pd.factorize(column)
    if values.dtype.kind == "M":
        texts = _times(pd.DatetimeIndex(values))
    elif values.dtype.kind == "f":
        texts = list(map(_FLOAT, (values.to_numpy(float) + 0.0).tolist()))
    else:
        texts = list(map(str if values.dtype.kind in "iub" else _cell, values.tolist()))
    return np.array([*texts, ""], object)[codes].tolist()  # a missing value has the code -1


def _times(times: pd.DatetimeIndex) -> list[str]:
    naive = (times if times.tz is None else times.tz_convert(None)).to_numpy()
    unit: Literal["s", "us"] = "s" if (naive == naive.astype("M8[s]")).all() else "us"
    return np.datetime_as_string(naive, unit, "naive" if times.tz is None else "UTC").tolist()


def _cell(value: object) -> str:
    if isinstance(value, pd.Timestamp):
        return _times(pd.DatetimeIndex([value]))[0]
    if isinstance(value, float):
        return _FLOAT(value + 0.0)
    text = str(value)
    if not isinstance(value, int) and text.startswith(("=", "+", "-", "@", "\t", "\r")):
        text = "'" + text
    # A spreadsheet may split at a semicolon or a tab, so those are quoted too.
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",;\t\r\n]', text) else text
