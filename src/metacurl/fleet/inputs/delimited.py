"""Reading the wanted columns of a text file with any usual separator."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import pandas as pd

from metacurl.errors import InputError
from metacurl.fleet.inputs.cells import MAX_CELL_BYTES, holds
from metacurl.fleet.inputs.header import (
    MAX_NOTE_ROWS,
    MAX_TITLE_ROWS,
    Header,
    Sheet,
    Wanted,
    find_header,
)
from metacurl.fleet.inputs.time_shapes import looks_like_time

_SEPARATORS = ",;\t|"
_CHUNK_CELLS = 400_000
_SPARE_COLUMNS = 2  # read beyond the header, to notice rows that are too long
_USUAL_CELL_BYTES = 64  # all that is compared of an unused column, and a first try for the others


def read_delimited(file: str, content: bytes, wanted: Sequence[Wanted]) -> Sheet:
    """Read UTF-8 text whose lines end in \\n. The separator is the one that yields the header."""
    top = [line.decode() for line in islice(io.BytesIO(content), MAX_TITLE_ROWS)]
    header = find_header(file, _candidates(top), wanted)
    separator, header_lines = header.where
    start = len("".join(top[:header_lines]).encode())
    # The parser sizes rows by the first one, so it gets a first row with room to spare.
    first_row = separator.join(map(str, range(len(header.names) + _SPARE_COLUMNS))) + "\n"
    content = b"".join([first_row.encode(), memoryview(content)[start:]])
    try:
        columns, rest, too_long = _parse(content, header, header.used(wanted), _USUAL_CELL_BYTES)
    except pd.errors.ParserError as error:
        _record_lines(file, content, separator, header_lines)
        raise InputError(f"{file}: not a table ({error}). Export it again as CSV.") from None
    if len(rest) == content.count(b"\n") - content.endswith(b"\n"):
        lines = np.arange(len(rest), dtype=np.int32) + header_lines + 1
    else:
        lines = _record_lines(file, content, separator, header_lines)
    picked = header.pick(file, wanted, columns.__getitem__)
    # A remark below the data may hold any number of separators.
    too_long[-MAX_NOTE_ROWS:] &= holds(picked[wanted[0].name][-MAX_NOTE_ROWS:], looks_like_time)
    if too_long.any():
        raise InputError(
            f"{file}, line {lines[too_long.argmax()]}: this row has more cells than the header, "
            f"so a value in it probably contains the separator {separator!r}. "
            "Put such values in quotes, or give every column a name."
        )
    titles = [
        number
        for number, line in enumerate(top[: header.line - 1], 1)
        if line.strip(_SEPARATORS + ' "\n') and not line.lower().startswith("sep=")
    ]
    return Sheet(file, picked, lines, rest, titles, comma_separated=separator == ",")


def _candidates(top: list[str]) -> Iterator[Header[tuple[str, int]]]:
    declared = top[0][4] if top and top[0].lower().startswith("sep=") and len(top[0]) == 6 else ""
    separators = declared + _SEPARATORS if declared.isascii() else _SEPARATORS
    for index in range(len(top)):
        for separator in separators:
            reader = csv.reader(top[index:], delimiter=separator, skipinitialspace=True)
            try:
                names = next(reader)
            except csv.Error:
                continue
            yield Header(names, index + 1, (separator, index + reader.line_num))


def _parse(
    content: bytes, header: Header[tuple[str, int]], used: set[int], cell_bytes: int
) -> tuple[dict[int, np.ndarray], np.ndarray, np.ndarray]:
    """The used columns, a hash of the others, and which rows go on beyond the header."""
    named = len(header.names)
    width = named + _SPARE_COLUMNS
    sizes = [cell_bytes if i in used else _USUAL_CELL_BYTES for i in range(named)]
    chunks = pd.read_csv(
        io.BytesIO(content),
        sep=header.where[0],
        usecols=range(width),
        index_col=False,
        dtype={str(i): f"S{size}" for i, size in enumerate(sizes + [1] * _SPARE_COLUMNS)},
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        low_memory=False,
        chunksize=max(_CHUNK_CELLS // width, 1),
    )
    parts: dict[int, list[np.ndarray]] = defaultdict(list)
    rest, too_long = [], []
    with chunks:
        for chunk in chunks:
            cells = [_trim(chunk[name].to_numpy()) for name in chunk]
            if cell_bytes < MAX_CELL_BYTES and any(cells[i].itemsize == cell_bytes for i in used):
                parts.clear()
                return _parse(content, header, used, MAX_CELL_BYTES)
            for position in used:
                parts[position].append(cells[position])
            others = {i: cells[i] for i in range(named) if i not in used}
            rest.append(header.hash_rest(others, len(chunk)))
            too_long.append(np.any([spare != b"" for spare in cells[named:]], axis=0))
    columns = {position: np.concatenate(parts.pop(position)) for position in used}
    return columns, np.concatenate(rest), np.concatenate(too_long)


def _trim(cells: np.ndarray) -> np.ndarray:
    """The same cells, no wider than the longest."""
    cells = cells.astype("S", copy=False)
    return cells.astype(f"S{np.strings.str_len(cells).max(initial=1)}")


def _record_lines(file: str, content: bytes, separator: str, header_lines: int) -> np.ndarray:
    """The line on which each row starts, when quoted cells span lines."""
    text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="\n")
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    ends: list[int] = []
    try:
        for _ in reader:
            ends.append(reader.line_num)
    except csv.Error:
        raise InputError(
            f'{file}, line {ends[-1] + header_lines}: a quote (") opens in this row and does not '
            "close at the end of its cell. Close it or remove it."
        ) from None
    return np.array(ends[:-1], np.int32) + header_lines
