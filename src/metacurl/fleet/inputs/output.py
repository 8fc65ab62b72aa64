"""Writing CSV and text files."""

import os
import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from metacurl.errors import InputError

_CHUNK_ROWS = 100_000


def write_csv(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write the columns, but not the index, as UTF-8. The file is replaced whole or not at all.

    Times with a zone are written in UTC, floats with 12 significant digits, and missing values
    as empty cells. Text that a spreadsheet would run as a formula gets an apostrophe before it.
    """
    _write(csv_chunks(frame), Path(path))


def write_text(text: str, path: str | os.PathLike[str]) -> None:
    """Write UTF-8. The file is replaced whole or not at all."""
    _write([text], Path(path))


def _write(chunks: Iterable[str], path: Path) -> None:
    draft = path.parent / f".{uuid.uuid4().hex}.tmp"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("w", encoding="utf-8", errors="replace", newline="") as stream:
            stream.writelines(chunks)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written: {error.strerror or error}. Close it if it is open in "
            "another program, or choose a folder that can be written to and has room."
        ) from None
    finally:
        with suppress(OSError):
            draft.unlink()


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
        texts = [f"{value:.12g}" for value in (values.to_numpy(float) + 0.0).tolist()]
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
        return f"{value + 0.0:.12g}"
    text = str(value)
    if not isinstance(value, int) and text.startswith(("=", "+", "-", "@", "\t", "\r")):
        text = "'" + text
    # A spreadsheet may split at a semicolon or a tab, so those are quoted too.
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",;\t\r\n]', text) else text
