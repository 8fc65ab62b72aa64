"""The rows of a source, from however many files, and the account of those set aside."""

import unicodedata
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from metacurl.errors import InputError
from metacurl.fleet.inputs import cells
from metacurl.fleet.inputs.delimited import read_delimited
from metacurl.fleet.inputs.files import check_size, decode, find_files, read_bytes
from metacurl.fleet.inputs.header import MAX_NOTE_ROWS, Sheet, Wanted
from metacurl.fleet.inputs.log import Action, InputLog
from metacurl.fleet.inputs.sources import Source
from metacurl.fleet.inputs.workbook import FRAME, is_workbook, read_frame, read_workbook
from metacurl.model.validation import first_true
from metacurl.words import fold, listing, quote


class NoRowsError(InputError):
    """A table has its header and nothing else."""


class _Fault(NamedTuple):
    rows: np.ndarray
    reason: str
    key: str


class Table:
    """The columns that `keys` of a source name. Dropping a row only clears its place in `kept`.

    An `optional` key that the user did not set is read if a file has that column. The first key
    is the time of the rows.
    """

    def __init__(self, source: Source, keys: Sequence[str], optional: Collection[str] = ()) -> None:
        self.source = source
        self.log = InputLog()
        wanted = _wanted(source, keys, optional)
        sheets = list(_read_sheets(source, wanted))
        for sheet in sheets:
            self.log.add(sheet.file, "dropped", "text above the header", sheet.title_lines)
        self.files = [sheet.file for sheet in sheets]
        self.name = self.files[0] + (f" and {len(sheets) - 1} more" if len(sheets) > 1 else "")
        self.comma_separated = all(sheet.comma_separated for sheet in sheets)
        sizes = [len(sheet.lines) for sheet in sheets]
        self.file_codes = np.repeat(np.arange(len(sheets), dtype=np.int32), sizes)
        self.lines = cells.join([sheet.lines for sheet in sheets])
        self.rest = cells.join([sheet.rest for sheet in sheets])
        self.columns = {
            name: cells.join([s.columns.pop(name, np.zeros(len(s.lines), "S1")) for s in sheets])
            for name in {name for sheet in sheets for name in sheet.columns}
        }
        self._keys = {column.key for column in wanted if column.name in self.columns}
        self._select_rows()
        self.kept = np.ones(len(self.lines), bool)
        self._faults: list[_Fault] = []

    def __len__(self) -> int:
        return len(self.lines)

    def has(self, key: str) -> bool:
        return key in self._keys

    def cells(self, key: str) -> list[cells.Cells]:
        """The one column that a key names, or the two of a date and a time."""
        return [self.columns[name] for name in _names(self.source, key)]

    def label(self, key: str) -> str:
        return " and ".join(map(quote, _names(self.source, key)))

    def written(self, key: str, row: int) -> str:
        """A cell as the file has it."""
        parts = [cells.as_text(cells.take(part, slice(row, row + 1))) for part in self.cells(key)]
        return quote(" ".join(cells.to_strings(part)[0] for part in parts))

    def place(self, row: int) -> str:
        file, line = self.files[self.file_codes[row]], self.lines[row]
        return f"{file}.iloc[{line - 2}]" if file == FRAME else f"{file}, line {line}"

    def error(self, key: str, row: int, cause: str) -> InputError:
        """An error about one cell, whose text is the subject of `cause`."""
        return InputError(
            f"{self.place(row)}, column {self.label(key)}: {self.written(key, row)} {cause}"
        )

    def refuse(self, key: str, faulty: np.ndarray, cause: str) -> None:
        """Raise the `error` of the first row that is faulty, if any is."""
        if (row := first_true(faulty)) is not None:
            raise self.error(key, row, cause)

    def holds(self, key: str, among: np.ndarray, test: Callable[[str], bool]) -> np.ndarray:
        """Those of the rows `among`, a mask or indices, whose first cell passes the test."""
        found = np.zeros(len(self), bool)
        found[among] = cells.holds(cells.take(self.cells(key)[0], among), test)
        return found

    def holds_nothing(self, key: str, among: np.ndarray) -> np.ndarray:
        """Those of the rows `among` whose cell is blank or says that it has no value."""
        found = np.zeros(len(self), bool)
        for part in self.cells(key):
            found[among] |= cells.holds(cells.take(part, among), cells.is_missing)
        return found

    def ids(self, key: str) -> pd.Categorical:
        """A column of names, in sorted categories, missing where a row has none."""
        codes, names = cells.distinct(cells.as_text(self.cells(key)[0]))
        tidy = [unicodedata.normalize("NFC", " ".join(name.split())) for name in names]
        known = pd.Categorical([None if cells.is_missing(name) else name for name in tidy])
        return known.take(codes)

    def note(self, rows: np.ndarray, reason: str, action: Action = "repaired") -> None:
        """List these rows, a mask or indices, unless they have been dropped."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        rows = rows[self.kept[rows]]
        for code, group in enumerate(cells.groups(self.file_codes[rows])):
            self.log.add(self.files[code], action, reason, self.lines[rows[group]])

    def drop(self, rows: np.ndarray, reason: str, fault: str | None = None) -> None:
        """Drop and list rows. With a `fault`, the key of the bad cell, they count as unusable."""
        self.note(rows, reason, "dropped")
        if fault:
            self._faults.append(_Fault(np.flatnonzero(rows & self.kept), reason, fault))
        self.kept[rows] = False

    def drop_unread(self, key: str, unread: np.ndarray, what: str, kind: str) -> None:
        """Drop the rows whose cell is missing, and those whose cell is not a `kind`."""
        self.drop(self.holds_nothing(key, unread), f"no {what}", key)
        self.drop(unread, f"the {what} is not a {kind}", key)

    def drop_notes(self, is_data: np.ndarray) -> None:
        """Drop the few rows of units, totals and remarks that start or end a file."""
        for rows in cells.groups(self.file_codes) if not is_data.all() else []:
            for end in (rows[: MAX_NOTE_ROWS + 1], rows[::-1][: MAX_NOTE_ROWS + 1]):
                if is_data[end].any():
                    self.drop(end[: is_data[end].argmax()], "no time: a heading, total or remark")

    def check_usable(self, key: str) -> None:
        """Refuse a table that is mostly faults, or that has no row with a value under `key`."""
        faulty = np.concatenate([fault.rows for fault in self._faults])
        unusable = np.bincount(self.file_codes[faulty], minlength=len(self.files))
        usable = np.bincount(self.file_codes[self.kept], minlength=len(self.files))
        # Among many files, a short one may well hold only a bad row or two.
        bad = (unusable > usable) & ((unusable > MAX_NOTE_ROWS) | (unusable.sum() > usable.sum()))
        if (code := first_true(bad)) is not None:
            own = [f._replace(rows=f.rows[self.file_codes[f.rows] == code]) for f in self._faults]
            rows, reason, column = max(own, key=lambda fault: len(fault.rows))
            raise InputError(
                f"{self.place(rows[0])}, column {self.label(column)}: {reason} "
                f"({self.written(column, rows[0])}). {unusable[code]:,} of the file's "
                f"{unusable[code] + usable[code]:,} rows cannot be used, most often for this "
                f"reason. Check that {column} names the right column, or correct the rows."
            )
        if not usable.any():
            raise InputError(
                f"{self.name}: no row has a number in column {self.label(key)}. "
                f"Check that {key} names the right column."
            )

    def hand_over(self, log: InputLog) -> None:
        """Pass on what was listed. Called last, so that a refused file leaves `log` as it was."""
        log.entries.extend(self.log.entries)

    def _select_rows(self) -> None:
        """Leave out empty rows, and those that `where` does not ask for."""
        empty = self.rest == 0
        for column in self.columns.values():
            empty &= cells.is_blank(column)
        if empty.all():
            raise NoRowsError(f"{self.name}: there are no rows below the header. Export it again.")
        chosen = ~empty
        for name, value in self.source.where.items():
            codes, found = cells.distinct(cells.as_text(self.columns[name]))
            matches = np.array([fold(text) == fold(cells.spell(value)) for text in found])[codes]
            if not (chosen & matches).any():
                present = listing(found[code] for code in np.unique(codes[chosen]))
                raise InputError(
                    f"{self.name}: no row has {quote(value)} in column {quote(name)}. "
                    f"Set where to one of {present}."
                )
            chosen &= matches
        if not chosen.all():
            self.columns = {name: cells.take(part, chosen) for name, part in self.columns.items()}
            self.file_codes, self.lines = self.file_codes[chosen], self.lines[chosen]
            self.rest = self.rest[chosen]


def _names(source: Source, key: str) -> tuple[str, ...]:
    names = getattr(source, key) or ()
    return (names,) if isinstance(names, str) else names


def _wanted(source: Source, keys: Sequence[str], optional: Collection[str]) -> list[Wanted]:
    wanted = [Wanted(key, name) for key in keys for name in _names(source, key) or [""]]
    wanted += [Wanted("where", name) for name in source.where]
    taken = {fold(column.name) for column in wanted if column.key != "where"}
    for key in optional:
        chosen = key in source.model_fields_set
        names = [name for name in _names(source, key) if chosen or fold(name) not in taken]
        wanted += [Wanted(key, name, required=chosen) for name in names]
    return wanted


def _read_sheets(source: Source, wanted: Sequence[Wanted]) -> Iterator[Sheet]:
    if isinstance(source.file, pd.DataFrame):
        yield read_frame(source.file, wanted, time=wanted[0].name)
        return
    unpacked = 0
    for path in find_files(source.file):
        content = read_bytes(path)
        unpacked += len(content)
        check_size(source.file[0], unpacked)
        if is_workbook(content):
            yield read_workbook(str(path), content, wanted, source.sheet)
        else:
            content = decode(content, path).encode()
            yield read_delimited(str(path), content, wanted)
