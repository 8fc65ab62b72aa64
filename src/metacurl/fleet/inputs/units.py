"""Units of measure, as exact multiples of kWh, kW, kg and litres."""

import re
from collections.abc import Mapping
from fractions import Fraction

import numpy as np
from pydantic import AfterValidator

from metacurl.words import fold, listing

_GALLON = Fraction("3.785411784")  # US

ENERGY = {"kWh": Fraction(1), "Wh": Fraction(1, 1000), "MWh": Fraction(1000), "GWh": Fraction(1e6)}
POWER = {unit.removesuffix("h"): size for unit, size in ENERGY.items()}
MASS = {
    "g": Fraction(1, 1000),
    "kg": Fraction(1),
    "t": Fraction(1000),
    "lb": Fraction("0.45359237"),
}
CARBON = {
    f"{mass}/{energy}": MASS[mass] / ENERGY[energy] for mass in MASS for energy in ("kWh", "MWh")
}
VOLUME = {"L": Fraction(1), "m3": Fraction(1000), "gal": _GALLON}
FLOW = {  # litres a minute
    f"{volume}/{time}": size / minutes
    for volume, size in VOLUME.items()
    for time, minutes in {"min": Fraction(1), "h": Fraction(60), "s": Fraction(1, 60)}.items()
}

_SIGNS = {"€": "EUR", "euro": "EUR", "$": "$", "£": "GBP", "¥": "¥", "₹": "INR", "zł": "PLN"}
_SIGNS |= {"kr": "kr", "kč": "CZK", "ft": "HUF", "r$": "BRL"}
# A cent or an øre does not say which country's it is.
_HUNDREDTHS = dict.fromkeys(["ct", "c", "cent", "cents", "¢"], "")
_HUNDREDTHS |= dict.fromkeys(["øre", "öre", "ore"], "kr")
_HUNDREDTHS |= {"p": "GBP", "pence": "GBP", "rp": "CHF", "gr": "PLN", "snt": "EUR"}
_SPELLINGS = {r"\s|co2(eq?)?": "", r"lit(re|er)s?": "l", r"gallons?": "gal", "lbs": "lb"}


def find_unit(typed: str, units: Mapping[str, Fraction]) -> str | None:
    """The usual spelling of a unit, if it is one of `units`."""
    text = fold(typed)
    for pattern, usual in _SPELLINGS.items():
        text = re.sub(pattern, usual, text)
    return next((unit for unit in units if unit.lower() == text), None)


def one_of(units: Mapping[str, Fraction]) -> AfterValidator:
    def check(typed: str) -> str:
        if unit := find_unit(typed, units):
            return unit
        raise ValueError(f"unknown unit; choose from {listing(units)}")

    return AfterValidator(check)


def price_unit(typed: str) -> tuple[str, Fraction]:
    """The currency of a unit such as "ct/kWh", and its size in that currency per kWh."""
    money, _, energy = fold(typed).replace(" per ", "/").replace(" ", "").partition("/")
    money = money.rstrip(".")
    if per := find_unit(energy, ENERGY):
        if money in _HUNDREDTHS:
            return _HUNDREDTHS[money], Fraction(1, 100) / ENERGY[per]
        if cents := re.fullmatch(r"(eur|usd|€)o?-?(ct?|cents?)|c(€)", money):
            return "USD" if cents[1] == "usd" else "EUR", Fraction(1, 100) / ENERGY[per]
        if money in _SIGNS or re.fullmatch("[a-z]{3}", money):
            return _SIGNS.get(money, money.upper()), 1 / ENERGY[per]
    raise ValueError('write money per energy, such as "EUR/MWh", "NOK/kWh", "ct/kWh" or "$/MWh"')


def convert(values: np.ndarray, size: Fraction) -> np.ndarray:
    # Dividing by 1000 rounds once; multiplying by 0.001 rounds twice.
    return values * float(size.numerator) / float(size.denominator)
