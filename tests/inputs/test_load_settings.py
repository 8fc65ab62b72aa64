"""Settings files as people save them, and what they are told about mistakes."""

import datetime as dt
import re
from pathlib import Path
from typing import Annotated, Literal

import pytest
from pydantic import Field

from metacurl.errors import InputError
from metacurl.fleet.inputs import (
    DrawSource,
    PriceSource,
    SessionSource,
    Settings,
    TimeZone,
    load_settings,
)


class Cars(Settings):
    kind: Literal["ev"]
    power_kw: float = Field(gt=0)
    history: SessionSource | None = None


class Heaters(Settings):
    kind: Literal["water-heater"]


class Example(Settings):
    timezone: TimeZone
    devices: list[Annotated[Cars | Heaters, Field(discriminator="kind")]]
    price: PriceSource


TEXT = """\
timezone = "Europe/Oslo"
[[devices]]
kind = "water-heater"
[[devices]]
kind = "ev"
power_kw = 7.2
[devices.history]
file = "data/cars.csv"
[price]
file = "prices.csv"
unit = "øre/kWh"
published = "13:00"
"""


def load(folder, content):
    (folder / "fleet.toml").write_bytes(content.encode() if isinstance(content, str) else content)
    return load_settings(folder / "fleet.toml", Example)


@pytest.mark.parametrize(
    "content",
    [
        *(TEXT.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        TEXT.replace("\n", "\r\n"),
        TEXT.replace(" = ", "\xa0=\xa0"),
        TEXT.replace('"ev"', '"EV"').replace("Europe/Oslo", "europe/oslo"),
        TEXT.replace('"data/cars.csv"', r"'data\cars.csv'").replace('"13:00"', '"1 PM"'),
        TEXT.replace("7.2", '"7.2"').replace('"13:00"', "13:00:00"),
    ],
)
def test_saved_in_any_way(tmp_path, content):
    fleet = load(tmp_path, content)
    assert fleet.timezone == "Europe/Oslo"
    assert fleet.devices[1].power_kw == 7.2
    assert fleet.devices[1].history.file == (tmp_path / "data" / "cars.csv",)
    assert (fleet.price.unit, fleet.price.published) == ("øre/kWh", dt.time(13))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("power_kw", "powr_kw", '[[devices]] #2: unknown key "powr_kw" (did you mean "power_kw"?)'),
        ("[price]", "[prices]", 'unknown key "prices" (did you mean "price"?)'),
        ("published", "colour", '[price]: unknown key "colour"; choose from "file"'),
        ('file = "data', 'fiel = "data', '[[devices]] #2 history: unknown key "fiel"'),
        ('kind = "ev"', 'knd = "ev"', '[[devices]] #2: unknown key "knd" (did you mean "kind"?)'),
        ("water-heater", "waterheater", '(did you mean "water-heater"?)'),
        ("power_kw = 7.2", "", "[[devices]] #2 power_kw: this is missing"),
        ("7.2", "-1", "[[devices]] #2 power_kw = -1: this should be greater than 0"),
        ("7.2", "inf", "power_kw = inf: this should be a finite number"),
        ("7.2", "true", "power_kw cannot be true or false"),
        ("7.2", "7,2", "line 6: "),
        ("Europe/Oslo", "Oslo", '(did you mean "Europe/Oslo"?)'),
        ("øre/kWh", "EUR", '[price] unit = "EUR": write money per energy'),
        ('"13:00"', "13", "[price] published = 13: write a time of day"),
        ('"øre/kWh"', "EUR/MWh", "put text in quotes"),
        ('"øre/kWh"', "“EUR/MWh”", "straight quotes"),
        ("prices.csv", r"C:\Users\prices.csv", "forward slashes"),
        ("prices.csv", r"data\new.csv", "forward slashes"),
        ("published", "unit", "given twice"),
        ("[price]", "[[price]]", "in single brackets"),
    ],
)
def test_mistakes_are_explained(tmp_path, old, new, message):
    with pytest.raises(InputError, match=rf"fleet\.toml.*{re.escape(message)}"):
        load(tmp_path, TEXT.replace(old, new))


def test_from_python():
    price = {"file": "prices.csv", "unit": "$/MWh"}
    fleet = load_settings({"timezone": "UTC", "devices": [], "price": price}, Example)
    assert fleet.price == PriceSource(**price)
    assert fleet.price.file == (Path("prices.csv"),)
    with pytest.raises(InputError, match=r"DrawSource: cumulative = true: .*not a flow"):
        DrawSource(file="draws.csv", unit="L/min", cumulative=True)


@pytest.mark.parametrize(
    ("unit", "currency"),
    [("eur/mwh", "EUR"), ("€/MWh", "EUR"), ("p/kWh", "GBP"), ("öre/kWh", "kr"), ("ct/kWh", "")],
)
def test_currency(unit, currency):
    assert PriceSource(file="prices.csv", unit=unit).currency == currency
