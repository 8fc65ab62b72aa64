"""Reading a column of numbers, whichever marks it has for decimals and thousands."""

import re
from collections.abc import Mapping
from fractions import Fraction
from numbers import Number

import numpy as np
import pandas as pd

from metacurl.errors import InputError
from metacurl.fleet.inputs import cells
from metacurl.fleet.inputs.table import Table
from metacurl.fleet.inputs.units import find_unit
from metacurl.words import fold

_NUMBER = re.compile(
    r"(?P<before>[^0.,]*(?:(?<=kr)\.)?)(?P<digits>(?:0[0.,' ]*)?[.,]?0+[.,]?)"
    r"(?P<exponent>[eE][-+]?0+)?(?P<after>[^0]*)"
)
_CURRENCY = r"[€$£¥₹]|kr\.?|zł|eur|usd|gbp|nok|dkk|sek|chf"
_OTHER = {".": ",", ",": "."}


def read_numbers(table: Table, key: str, unit: str = "", *, counts: bool = False) -> np.ndarray:
    """The column as floats, NaN where a cell is not a finite number.

    A cell may carry a currency or the `unit`. Most cells show which mark is the decimal one, and
    they decide for those, such as 1,204, that do not. In a column of `counts` that has plain
    whole numbers and no decimals, such a mark is for thousands.
    """
    column = table.cells(key)[0]
    values = np.full(len(table), np.nan)
    rows = np.arange(len(table))
    if isinstance(column, pd.Series):
        typed = _is_typed_number(column)
        values[typed] = column[typed].to_numpy(float, na_value=np.nan)
        column, rows = column[~typed], rows[~typed]
    shown: dict[str, int] = {}  # a row that shows each mark to be the decimal one
    open_rows: dict[str, list[np.ndarray]] = {}
    has_plain = False
    for shape, group, letters in cells.by_shape(cells.as_text(column)):
        match = _NUMBER.fullmatch(shape)
        sign = _sign(match, unit) if match else None
        marks = _decimal_marks(match["digits"]) if match else []
        if not (match and sign and marks):
            continue
        group = rows[group]
        values[group] = sign * _floats(match, letters, marks[0])
        if marks[0] in match["digits"] and len(marks) == 2:
            # No number with thousands marks starts with 0 or has an exponent.
            settled = letters[:, cells.byte_span(match, "digits").start] == ord("0")
            settled |= bool(match["exponent"])
            open_rows.setdefault(marks[0], []).append(group[~settled])
            group = group[settled]
        has_plain |= match["digits"].isdigit()
        if len(group) and set(match["digits"]) & set(_OTHER):
            shown.setdefault(marks[0], group[0])
    for mark, parts in open_rows.items():
        group = np.sort(np.concatenate(parts))
        if len(group) and _marks_thousands(table, key, shown, mark, group[0], counts and has_plain):
            values[group] = np.round(values[group] * 1000)
    if (decimal := table.source.decimal) and _OTHER[decimal] in shown:
        cause = f'does not fit decimal = "{decimal}". Correct the cell or that key.'
        raise table.error(key, shown[_OTHER[decimal]], cause)
    values[np.isinf(values)] = np.nan
    return values + 0.0  # turns -0.0 into 0.0


def check_default_unit(table: Table, key: str, known: Mapping[str, Fraction]) -> None:
    """Refuse to take the default unit if the column's name, or a row of units, gives another."""
    source = table.source
    default = type(source).model_fields["unit"].default
    last_word = re.split(r"[\s_(\[]", table.label(key).strip('"]) '))[-1]
    for text in (last_word, table.written(key, 0).strip('"[]() ')):
        unit = find_unit(text, known)
        if unit and unit != default and "unit" not in source.model_fields_set:
            raise InputError(
                f"{table.name}: column {table.label(key)} says that it is in {unit}, but the "
                f'default is {default}. Set unit = "{unit}".'
            )


def _is_typed_number(column: pd.Series) -> np.ndarray:
    if column.dtype == "category":
        column = column.astype(column.cat.categories.dtype if column.notna().all() else object)
    if column.dtype != object:
        return np.full(len(column), column.dtype.kind in "iuf")
    kinds = column.map(type)
    numeric = [k for k in kinds.unique() if issubclass(k, Number) and k not in (bool, complex)]
    return kinds.isin(numeric).to_numpy()


def _sign(match: re.Match[str], unit: str) -> int | None:
    """1 or -1, or None if there are other words around the digits."""
    around = fold(f"{match['before']}#{match['after']}").replace(" ", "")
    for word in (unit, unit.partition("/")[0]):
        around = around.replace(fold(word).replace(" ", ""), "")
    signs = {"#": 1, "+#": 1, "'#": 1, "-#": -1, "'-#": -1, "#-": -1, "(#)": -1}
    return signs.get(re.sub(_CURRENCY, "", around))


def _decimal_marks(digits: str) -> list[str]:
    """The decimal marks under which this shape is a number. One that it contains comes first."""
    marks = []
    for mark in sorted(_OTHER, key=lambda mark: mark not in digits):
        grouped = rf"0{{1,3}}([{_OTHER[mark]}' ])(0{{2,3}}\1)*000"
        if re.fullmatch(rf"(?:0*|{grouped})([{mark}]0*)?", digits):
            marks.append(mark)
    return marks


def _floats(match: re.Match[str], letters: np.ndarray, mark: str) -> np.ndarray:
    start = cells.byte_span(match, "digits").start
    digits = match["digits"]
    places = [start + i for i, letter in enumerate(digits) if letter == "0"]
    decimals = digits.partition(mark)[2].count("0")
    if len(places) <= 15 and not match["exponent"]:
        # Both sides are exact, so the quotient is the float nearest to the decimal.
        return cells.whole_numbers(letters[:, places]) / 10.0**decimals
    places = [start + i for i, letter in enumerate(digits) if letter in ("0", mark)]
    places += range(start + len(digits), start + len(digits + (match["exponent"] or "")))
    plain = letters[:, places].tobytes().replace(b",", b".")
    with np.errstate(over="ignore"):
        return np.frombuffer(plain, f"S{len(places)}").astype(float)


def _marks_thousands(
    table: Table, key: str, shown: dict[str, int], mark: str, row: int, whole: bool
) -> bool:
    """Whether `mark` is for thousands in this column, given a row that does not show it."""
    if table.source.decimal:
        return mark != table.source.decimal
    if len(shown) == 1:
        return mark not in shown
    if not shown and mark == "." and table.comma_separated:
        return False  # where the point marks thousands, the comma is not used as a separator
    if not shown and whole:
        return True
    why = "the column uses both marks for decimals" if shown else "no other row shows which"
    raise table.error(
        key,
        row,
        f'could have a decimal mark or a thousands mark, and {why}. Set decimal = "{mark}" if it '
        f'is a decimal mark, or decimal = "{_OTHER[mark]}" if it marks thousands.',
    )
