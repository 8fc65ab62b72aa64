"""Reading the wanted columns of a workbook or a DataFrame, whose cells have types."""

import datetime as dt
import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

from metacurl.errors import InputError
from metacurl.fleet.inputs.cells import spell
from metacurl.fleet.inputs.header import MAX_TITLE_ROWS, Header, Sheet, Wanted, find_header
from metacurl.words import fold, listing, quote

FRAME = "DataFrame"


def is_workbook(content: bytes) -> bool:
    """Judged by content, because many an .xls export is really text."""
    return content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def read_workbook(file: str, content: bytes, wanted: Sequence[Wanted], sheet: str | None) -> Sheet:
    try:
        sheets = _sheets(file, CalamineWorkbook.from_filelike(io.BytesIO(content)), sheet)
    except CalamineError as error:
        raise InputError(
            f"{file}: this is not a workbook that can be read ({error}). "
            "Unpack it if it is a zip archive, or save it again as xlsx or CSV with no password."
        ) from None
    header = find_header(file, _candidates(sheets), wanted)
    _refuse_second_table(file, sheets, header.where, wanted)
    rows = sheets[header.where]
    body = rows[header.line :]
    titles = [number for number, row in enumerate(rows[: header.line - 1], 1) if any(row)]

    def column_at(position: int) -> pd.Series:
        return pd.Series([_to_the_second(row[position]) for row in body], dtype=object)

    return _sheet(file, header, wanted, column_at, len(body), titles)


def read_frame(frame: pd.DataFrame, wanted: Sequence[Wanted], time: str) -> Sheet:
    """Read a DataFrame. Its index counts as columns, and a DatetimeIndex stands in for `time`."""
    names = [spell(name) for name in frame.columns]
    columns = [frame.iloc[:, position] for position in range(len(names))]
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        known = Header([*names, *map(spell, frame.index.names)], 1, None)
        if isinstance(values, pd.DatetimeIndex | pd.PeriodIndex) and not known.positions(time):
            name = time
        if name is not None and spell(name) not in names:
            names.append(spell(name))
            is_period = isinstance(values, pd.PeriodIndex)
            columns.append(pd.Series(values.to_timestamp() if is_period else values))
    header = find_header(FRAME, [Header(names, 1, None)], wanted)
    return _sheet(FRAME, header, wanted, columns.__getitem__, len(frame), [])


def _sheet(
    file: str,
    header: Header[Any],
    wanted: Sequence[Wanted],
    column_at: Callable[[int], pd.Series],
    rows: int,
    titles: list[int],
) -> Sheet:
    others = {i: column_at(i) for i in set(range(len(header.names))) - header.used(wanted)}
    lines = np.arange(rows, dtype=np.int32) + header.line + 1
    picked = header.pick(file, wanted, column_at)
    return Sheet(file, picked, lines, header.hash_rest(others, rows), titles)


def _sheets(file: str, book: CalamineWorkbook, chosen: str | None) -> dict[str, list[list[Any]]]:
    """The cells of the chosen sheet, given by name or by number from 1, or of all sheets."""
    names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if chosen is not None:
        known = {str(number): name for number, name in enumerate(names, 1)}
        known |= {fold(name): name for name in names}
        if fold(chosen) not in known:
            raise InputError(
                f"{file}: there is no sheet {quote(chosen)}. Set sheet to one of {listing(names)}."
            )
        names = [known[fold(chosen)]]
    with warnings.catch_warnings():
        # New versions warn about a default that older ones cannot set, and that is not used here.
        warnings.filterwarnings("ignore", ".*load_merged_cells")
        sheets = {name: book.get_sheet_by_name(name) for name in names}
    return {name: sheet.to_python(skip_empty_area=False) for name, sheet in sheets.items()}


def _candidates(sheets: dict[str, list[list[Any]]]) -> Iterator[Header[str]]:
    for name, rows in sheets.items():
        for number, row in enumerate(rows[:MAX_TITLE_ROWS], 1):
            yield Header([spell(cell) for cell in row], number, name)


def _refuse_second_table(
    file: str, sheets: dict[str, list[list[Any]]], first: str, wanted: Sequence[Wanted]
) -> None:
    for header in _candidates({name: rows for name, rows in sheets.items() if name != first}):
        if all(header.positions(column.name) for column in wanted if column.required):
            raise InputError(
                f"{file}: the sheets {quote(first)} and {quote(header.where)} both have these "
                f"columns. Choose one, as in sheet = {quote(first)}."
            )


def _to_the_second(cell: object) -> object:
    """Times filled down a column drift, so that 01:00 is held as 00:59:59.997."""
    if isinstance(cell, dt.datetime) and cell.microsecond and cell.year < dt.MAXYEAR:
        return (cell + dt.timedelta(seconds=0.5)).replace(microsecond=0)
    if isinstance(cell, dt.time):
        cell = dt.datetime.combine(dt.date.min, cell) - dt.datetime.min
    if isinstance(cell, dt.timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return cell
