"""Finding the row of column names, and the wanted columns in it."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from metacurl.errors import InputError
from metacurl.fleet.inputs.cells import Cells, as_text, fingerprint
from metacurl.words import fold, listing, quote, squeeze, suggestion

MAX_TITLE_ROWS = 200
MAX_NOTE_ROWS = 10  # of units below the header, or of totals and remarks below the data

Where = TypeVar("Where")


@dataclass(frozen=True)
class Wanted:
    """A column, and the key of the settings that names it."""

    key: str
    name: str
    required: bool = True


@dataclass(frozen=True)
class Sheet:
    """The wanted columns of one file, by name, and what is known about its rows."""

    file: str
    columns: dict[str, Cells]
    lines: np.ndarray
    rest: np.ndarray  # a hash of each row's other cells
    title_lines: Sequence[int] = ()
    comma_separated: bool = False


@dataclass(frozen=True)
class Header(Generic[Where]):
    """A row that may hold the column names."""

    names: Sequence[str]
    line: int
    where: Where  # what the reader needs to get the rows below it

    def positions(self, name: str) -> list[int]:
        """The columns that have this name. "price #2" is the second one named "price"."""
        for simplify in (fold, squeeze):
            target = simplify(name)
            if found := [i for i, cell in enumerate(self.names) if simplify(cell) == target]:
                return found
        numbered = re.fullmatch(r"(.*) #([1-9]\d*)", name)
        return self.positions(numbered[1])[int(numbered[2]) - 1 :][:1] if numbered else []

    def used(self, wanted: Sequence[Wanted]) -> set[int]:
        return {position for column in wanted for position in self.positions(column.name)}

    def pick(
        self, file: str, wanted: Sequence[Wanted], column_at: Callable[[int], Cells]
    ) -> dict[str, Cells]:
        """The wanted columns. Several of one name are fine as long as they agree."""
        columns = {}
        for column in wanted:
            if copies := [column_at(position) for position in self.positions(column.name)]:
                columns[column.name] = copies[0]
            if any((as_text(copy) != as_text(copies[0])).any() for copy in copies[1:]):
                raise InputError(
                    f"{file}, line {self.line}: {len(copies)} different columns are named "
                    f"{quote(column.name)}. Rename one, or set {column.key} to "
                    f'"{column.name} #1" or "{column.name} #2".'
                )
        return columns

    def hash_rest(self, others: Mapping[int, Cells], rows: int) -> np.ndarray:
        """A hash of each row's cells that does not depend on the order of the columns."""
        total = np.zeros(rows, np.uint64)
        for position, cells in others.items():
            name = np.array([b"." + fold(self.names[position]).encode()])
            total += fingerprint(cells) * (fingerprint(name) | 1)
        return total


def find_header(
    file: str, candidates: Iterable[Header[Where]], wanted: Sequence[Wanted]
) -> Header[Where]:
    """The first candidate with every required column. Otherwise the error names what it lacks."""
    required = [column for column in wanted if column.required]
    best, best_score = None, (0, 0)
    for header in candidates:
        found = sum(bool(header.positions(column.name)) for column in required)
        if found == len(required):
            return header
        score = found, sum(bool(re.match(r"\s*[^\W\d]", name)) for name in header.names)
        if any(name.strip() for name in header.names) and (best is None or score > best_score):
            best, best_score = header, score
    if best is None:
        raise InputError(f"{file}: the file is empty. Export it again, with a header and rows.")
    lacking = next(column for column in required if not best.positions(column.name))
    names = [name.strip() for name in best.names if name.strip()]
    raise InputError(
        f"{file}, line {best.line}: there is no column {quote(lacking.name)}"
        f"{suggestion(lacking.name, names)}. The columns are {listing(names)}. "
        f"Set {lacking.key} to the right one, or add a row of column names if there is none."
    )
