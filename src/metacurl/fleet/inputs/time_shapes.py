"""Reading times from text, one shape (see `cells.by_shape`) at a time."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from metacurl.fleet.inputs.cells import byte_span, whole_numbers

NAT = np.iinfo(np.int64).min
SECOND = 10**9
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86400 * SECOND
# Years outside these are placeholders or typing errors, such as 1970-01-01 and 9999-12-31.
FIRST_YEAR, LAST_YEAR = 1980, 2099

_MONTH_STARTS = np.arange(f"{FIRST_YEAR}-01", f"{LAST_YEAR + 1}-02", dtype="M8[M]")
_MONTH_STARTS = _MONTH_STARTS.astype("M8[ns]").view(np.int64)
EARLIEST, LATEST = _MONTH_STARTS[[0, -1]]
_EXCEL_DAYS_TO_1970 = 25569

# How the names of the months start in the languages of western Europe, without accents.
_MONTHS = (
    "jan|ene|gen feb|fev mar|mrz|mrt|maa apr|avr|abr may|mai|maj|mei|mag jun|juin|giu "
    "jul|juil|lug aug|aou|ago sep|set oct|okt|out|ott nov dec|dez|des|dic"
)
_NAME = r"(?P<name>[^\W\d_]{3,})\.?"
_DATES = (
    r"(?P<year>0000)(?:[-/.年] ?)(?P<month>00?)(?:[-/.月] ?)(?P<day>00?)[日.]?",
    r"(?P<year>0000)(?P<month>00)(?P<day>00)",
    r"(?P<first>00?)(?P<mark>[-/.]) ?(?P<second>00?)(?P=mark) ?(?P<year>0000|00)",
    rf"(?P<day>00?)(?:st|nd|rd|th)?[-/. ]*{_NAME}[-/, ]*(?P<year>0000|00)",
    rf"{_NAME}[-/ ]*(?P<day>00?)(?:st|nd|rd|th)?[-/, ]+(?P<year>0000|00)",
    rf"(?P<year>0000)[-/ ]{_NAME}[-/ ](?P<day>00?)",
)
_WEEKDAY = r"(?:[^\W\d_]{2,}\.?,? +)??"
_CLOCK = (
    r"(?:(?:[T_]|(?<=0000):|,? +(?:at |kl\.? |- )?|,)(?P<hour>00?)"
    r"(?:[:.h]?(?P<minute>00)(?:[:.]?(?P<seconds>00)(?:[.,](?P<fraction>0{1,9})0*)?)?)?"
    r" *(?P<half>[ap]\.?m\.?)?(?: *(?:uhr|h))?)?"
)
_ZONE = (
    r"(?: *\(?(?P<zone>(?!to\b|bis\b)[a-z]{1,5})??"
    r"(?: ?(?P<sign>[-+])(?P<zone_hour>00?)(?::?(?P<zone_minute>00))?(?![-/]00?[-/]))?\)?)?"
    r"(?:\[[\w/]+\]| *\([a-z]+/[a-z]+\))?"
)
_END = r"(?: *(?:-|/|to|bis) *(?P<end>(?:[^\W\d_]+[., ]+)*0.*))??"
_END_DATE = r" *- *0+[-/.]0+[-/.]0+"  # tried first, or it could pass for a time and an offset
_PATTERNS = [
    re.compile(rf"\s*'?{_WEEKDAY}{date}(?:{_END_DATE}|{_CLOCK}{_ZONE}{_END})\s*", re.IGNORECASE)
    for date in _DATES
]
_NUMBER = re.compile(r"\s*\+?(?P<whole>0{5,19})(?:[.,](?P<fraction>0{1,15})0*)?\s*")
_PACKED = re.compile(
    r"\s*(?P<year>0000)(?P<month>00)(?P<day>00)"
    r"(?:(?P<hour>00)(?:(?P<minute>00)(?P<seconds>00)?)?)?\s*"
)


@dataclass(frozen=True)
class Readings:
    """The nanoseconds since 1970 that cells may mean, NAT where they are not a time."""

    by_order: dict[str, np.ndarray]  # one entry, under "", if the order of the date is plain
    is_utc: bool  # otherwise they are what a local clock shows
    mark: str = ""  # what separates the numbers of a date whose order is open


def read_shape(shape: str, letters: np.ndarray, zones: Mapping[str, int]) -> Readings | None:
    """Read cells of one shape. `zones` gives the offsets of abbreviations such as CET."""
    if match := _PACKED.fullmatch(shape):
        packed = _read_date(_Fields(match, letters), zones)
        # Unix times have ten digits too, but until 2032 they do not start with a plausible year.
        if packed and (packed.by_order[""] != NAT).mean() > 0.5:
            return packed
    if match := _NUMBER.fullmatch(shape):
        return _read_count(_Fields(match, letters))
    for pattern in _PATTERNS:
        if match := pattern.fullmatch(shape):
            return _read_date(_Fields(match, letters), zones)
    return None


def looks_like_time(text: str) -> bool:
    shape = re.sub(r"\d", "0", text)
    return any(pattern.fullmatch(shape) for pattern in (_NUMBER, *_PATTERNS))


class _Fields:
    """The named parts of a pattern, in all the cells of one shape."""

    def __init__(self, match: re.Match[str], letters: np.ndarray) -> None:
        self._match, self._letters = match, letters
        self.text = {name: text for name, text in match.groupdict().items() if text}

    def __getitem__(self, name: str) -> np.ndarray:
        span = byte_span(self._match, name) if name in self.text else slice(0)
        return whole_numbers(self._letters[:, span]).astype(np.int64)

    def width(self, name: str) -> int:
        return len(self.text.get(name, ""))


def _read_count(fields: _Fields) -> Readings | None:
    """A spreadsheet's count of days, or a Unix count of seconds or parts of them."""
    whole, decimals = fields["whole"], fields.width("fraction")
    fraction = fields["fraction"] / 10.0**decimals
    if fields.width("whole") == 5:
        seconds = fraction * 86400
        if decimals <= 4:  # four decimals are up to 4.3 seconds off
            minutes = np.round(seconds / 60) * 60
            seconds = np.where(abs(seconds - minutes) < 4.4, minutes, seconds)
        times = (whole - _EXCEL_DAYS_TO_1970) * DAY + np.round(seconds).astype(np.int64) * SECOND
    elif fields.width("whole") >= 9:
        tick = SECOND // 1000 ** ((fields.width("whole") - 8) // 3)
        times = whole * tick + np.round(fraction * tick, -3).astype(np.int64)
    else:
        return None
    times[(times < EARLIEST) | (times >= LATEST)] = NAT
    return Readings({"": times}, is_utc=fields.width("whole") > 5)


def _read_date(fields: _Fields, zones: Mapping[str, int]) -> Readings | None:
    zone = fields.text.get("zone", "").upper()
    if zone and zone not in zones:
        return None
    clock, valid = _time_of_day(fields)
    offset = _offset(fields, clock)
    if offset is not None:
        valid &= abs(offset) <= 14 * HOUR
    clock -= zones.get(zone, 0) if offset is None else offset
    year, first, second = fields["year"], fields["first"], fields["second"]
    if "mark" not in fields.text:
        month = _month(fields.text["name"]) if "name" in fields.text else fields["month"]
        dates = {"": (year, month, fields["day"])}
    else:
        dates = {"day-first": (year, second, first), "month-first": (year, first, second)}
        if fields.width("year") == fields.width("first") == 2:
            dates["year-first"] = (first, second, year)
    by_order = {}
    for order, (year, month, day) in dates.items():
        if fields.width("year") == 2:
            year = year + np.where(year < FIRST_YEAR % 100, 2000, 1900)
        midnight = _midnight(year, month, day)
        by_order[order] = np.where(valid & (midnight != NAT), midnight + clock, NAT)
    return Readings(by_order, bool(zone) or offset is not None, fields.text.get("mark", ""))


def _time_of_day(fields: _Fields) -> tuple[np.ndarray, np.ndarray]:
    hour, minute, seconds = fields["hour"], fields["minute"], fields["seconds"]
    valid = (minute < 60) & (seconds < 60)
    if half := fields.text.get("half"):
        valid &= hour <= 12
        hour = hour % 12 + 12 * (half[0] in "pP")
    clock = (hour * 3600 + minute * 60 + seconds) * SECOND
    if decimals := fields.width("fraction"):
        clock += fields["fraction"] * 10 ** (9 - decimals)
    return clock, valid & (clock <= DAY)


def _offset(fields: _Fields, clock: np.ndarray) -> np.ndarray | None:
    if "sign" not in fields.text:
        return None
    offset = fields["zone_hour"] * HOUR + fields["zone_minute"] * MINUTE
    if fields.text["sign"] == "+":
        return offset
    # In "13:00-14:00" the tail follows the clock, as an interval's end does and no offset can.
    follows = ((offset - clock) % DAY <= HOUR).mean() > 0.9
    is_end = follows and ("seconds" not in fields.text or len(np.unique(offset)) > 2)
    return None if is_end else -offset


def _month(name: str) -> np.ndarray:
    plain = unicodedata.normalize("NFKD", name.lower()).encode("ascii", "ignore").decode()
    found = [number for number, starts in enumerate(_MONTHS.split(), 1) if re.match(starts, plain)]
    return np.array(found[0] if found else 0)


def _midnight(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    valid = (year >= FIRST_YEAR) & (year <= LAST_YEAR) & (month >= 1) & (month <= 12) & (day >= 1)
    index = np.where(valid, (year - FIRST_YEAR) * 12 + month - 1, 0)
    midnight = _MONTH_STARTS[index] + (day - 1) * DAY
    return np.where(valid & (midnight < _MONTH_STARTS[index + 1]), midnight, NAT)
