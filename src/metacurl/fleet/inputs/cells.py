"""Columns of cells, handled whole, so that millions of rows need no Python objects.

Text is a NumPy array of fixed-width UTF-8 bytes. A column of a workbook or a DataFrame, whose
cells may have types, is a pandas Series.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from metacurl.words import fold

Cells: TypeAlias = "np.ndarray | pd.Series"

MAX_CELL_BYTES = 256

_MISSING = re.compile(r"[-–—−.?]*|n[/.]?[ae]\.?|nan|nat|null|none|<na>|\\n|#[a-z/0]+[!?]?")
_DASHES = str.maketrans(dict.fromkeys("−–—‐", "-") | {"’": "'"})
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_BLOCK = 250_000  # rows handled at once, to keep temporary arrays small


def is_missing(text: str) -> bool:
    """Whether the text is blank, a dash, NA or a spreadsheet's error value."""
    return _MISSING.fullmatch(fold(text)) is not None


def to_text(values: Iterable[str]) -> np.ndarray:
    return np.array([value.encode(errors="replace")[:MAX_CELL_BYTES] for value in values], "S")


def to_strings(text: np.ndarray) -> list[str]:
    return [cell.decode(errors="ignore") for cell in text.tolist()]


def spell(value: object) -> str:
    """A typed cell as text. Spreadsheets hold the id 7 as 7.0."""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value)


def as_text(cells: Cells) -> np.ndarray:
    if isinstance(cells, np.ndarray):
        return cells
    codes, values = pd.factorize(cells)
    return to_text([*map(spell, values), ""])[codes]  # a missing cell has the code -1


def take(cells: Cells, rows: np.ndarray | slice) -> Cells:
    return cells[rows] if isinstance(cells, np.ndarray) else cells.iloc[rows]


def join(parts: Sequence[Cells]) -> Cells:
    if len(parts) == 1:
        return parts[0]
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    typed = [to_strings(part) if isinstance(part, np.ndarray) else part for part in parts]
    return pd.concat([pd.Series(part, dtype=object) for part in typed], ignore_index=True)


def letters(text: np.ndarray) -> np.ndarray:
    """The text as a matrix of bytes, one row a cell."""
    return np.ascontiguousarray(text).view(np.uint8).reshape(len(text), text.itemsize)


def whole_numbers(digits: np.ndarray) -> np.ndarray:
    """The number that each row of a matrix of digit bytes spells."""
    numbers = np.zeros(len(digits), np.int32 if digits.shape[1] < 10 else np.int64)
    for digit in digits.T:
        numbers = numbers * 10 + (digit - ord("0"))
    return numbers


def _words(text: np.ndarray) -> np.ndarray:
    """The text as a matrix of 8-byte words, one column a cell."""
    return letters(text.astype(f"S{-(-text.itemsize // 8) * 8}")).view(np.uint64).T


def distinct(text: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """The distinct cells, and the place of each cell among them."""
    codes, count = np.zeros(len(text), np.int64), min(len(text), 1)
    for word in _words(text):
        if (word != word[:1]).any():
            word_codes, values = pd.factorize(word)
            if count > 1:
                word_codes, values = pd.factorize(codes * len(values) + word_codes)
            codes, count = word_codes, len(values)
    examples = np.empty(count, np.int64)
    examples[codes] = np.arange(len(text))
    return codes, to_strings(text[examples])


def holds(cells: Cells, test: Callable[[str], bool]) -> np.ndarray:
    """Where the test is true, asking it once for each distinct cell."""
    codes, values = distinct(as_text(cells))
    return np.array([test(value) for value in values], bool)[codes]


def is_blank(cells: Cells) -> np.ndarray:
    if isinstance(cells, np.ndarray):
        return cells == b""
    return (cells.isna() | cells.eq("")).to_numpy(bool)


def fingerprint(cells: Cells) -> np.ndarray:
    """A hash of each cell, which is 0 for a blank one."""
    if not isinstance(cells, np.ndarray):
        hashable = cells.astype(str) if cells.dtype == object else cells
        hashes = pd.util.hash_pandas_object(hashable, index=False).to_numpy()
        return np.where(is_blank(cells), 0, hashes)
    hashes = np.zeros(len(cells), np.uint64)
    for word in _words(cells)[::-1]:  # the padding comes first, and hashes to 0
        hashes = pd.util.hash_array(hashes ^ word)
    return hashes


def groups(codes: np.ndarray) -> list[np.ndarray]:
    """The rows that have the code 0, 1, 2 and so on."""
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])


def by_shape(text: np.ndarray) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Group cells that differ only in their digits: yield the shape, the rows and their bytes.

    The shape of "31.01.2024" is "00.00.0000". A column has few shapes however many values it
    has, so a pattern is matched once for each shape, and the digits are read by position.
    """
    for start in range(0, len(text), _BLOCK):
        block = _plain(text[start : start + _BLOCK])
        codes, shapes = distinct(
            np.frombuffer(block.tobytes().translate(_DIGITS_TO_ZERO), block.dtype)
        )
        for shape, rows in zip(shapes, groups(codes), strict=True):
            yield shape, start + rows, letters(block[rows])


def byte_span(match: re.Match[str], group: str) -> slice:
    """Where a group of a shape lies in the bytes of its cells."""
    start, end = (len(match.string[:index].encode()) for index in match.span(group))
    return slice(start, end)


def _plain(text: np.ndarray) -> np.ndarray:
    """The text with plain forms of wide digits, no-break spaces and typographic dashes."""
    if letters(text).max() < 128:
        return text
    codes, values = distinct(text)
    plain = (unicodedata.normalize("NFKC", value).translate(_DASHES) for value in values)
    return to_text(plain)[codes]
