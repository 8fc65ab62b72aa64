"""The tables of a fleet file that say where an input is, and what its columns mean."""

import datetime as dt
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import BeforeValidator, Field, PlainValidator, ValidationInfo, field_validator

from metacurl.fleet.inputs import units
from metacurl.fleet.inputs.setting_types import AnyCase, ClockTime, TimeZone, resolve_path
from metacurl.fleet.inputs.settings import Settings

PUBLISHED = dt.time(13)


def _files(value: object, info: ValidationInfo) -> Any:
    if isinstance(value, pd.DataFrame):
        return value
    paths = value if isinstance(value, list | tuple) and value else [value]
    return tuple(resolve_path(path, info) for path in paths)


def _time_columns(value: object) -> Any:
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple) and [type(name) for name in value] == [str, str]:
        return tuple(value)
    raise ValueError('name one column, or a date and a time column as in ["Date", "Hour"]')


def _whole_number_as_text(value: object) -> object:
    return str(value) if isinstance(value, int) else value


Files = Annotated[tuple[Path, ...] | pd.DataFrame, PlainValidator(_files)]
Column = Annotated[str, BeforeValidator(_whole_number_as_text)]
TimeColumns = Annotated[str | tuple[str, str], PlainValidator(_time_columns)]
DateOrder = Literal["day-first", "month-first", "year-first"]


class Source(Settings):
    """The keys that every input has."""

    file: Files
    sheet: Column | None = None
    timezone: TimeZone | None = None
    where: dict[str, str | bool | int | float] = Field(default_factory=dict)
    date_order: Annotated[DateOrder, AnyCase] | None = None
    decimal: Literal[".", ","] | None = None


class IntervalSource(Source):
    """Rows that each hold from their time to the next row's, or up to their time."""

    time: TimeColumns = "time"
    time_marks: Annotated[Literal["start", "end"], AnyCase] | None = None


class SeriesSource(IntervalSource):
    """One value for each interval of time."""

    value: Column = "value"
    unit: str

    @property
    def unit_size(self) -> Fraction:
        """One of the file's units, in the library's."""
        raise NotImplementedError


class PriceSource(SeriesSource):
    """Prices of electricity. The next day's appear at `published`, on the fleet's clock."""

    published: ClockTime = PUBLISHED

    @field_validator("unit")
    @classmethod
    def _check_unit(cls, unit: str) -> str:
        units.price_unit(unit)
        return unit

    @property
    def currency(self) -> str:
        """The currency of the prices as read, such as "EUR"; empty for plain cents."""
        return units.price_unit(self.unit)[0]

    @property
    def unit_size(self) -> Fraction:
        return units.price_unit(self.unit)[1]


class CarbonSource(SeriesSource):
    """The carbon intensity of electricity."""

    unit: Annotated[str, units.one_of(units.CARBON)]

    @property
    def unit_size(self) -> Fraction:
        return units.CARBON[self.unit]


class PowerSource(SeriesSource):
    """A base load or a target profile, as mean power or as energy in each row's interval."""

    unit: Annotated[str, units.one_of(units.POWER | units.ENERGY)]
    scale: float = 1.0

    @property
    def unit_size(self) -> Fraction:
        return (units.POWER | units.ENERGY)[self.unit] * Fraction(self.scale)


class RequestSource(IntervalSource):
    """The number of requests in each row's interval."""

    requests: Column = "requests"


class SessionSource(Source):
    """Charging sessions. `power` and `departure` are read if the file has them."""

    device: Column = "device"
    plug_in: TimeColumns = "plug_in"
    plug_out: TimeColumns = "plug_out"
    energy: Column = "energy"
    unit: Annotated[str, units.one_of(units.ENERGY)] = "kWh"
    power: Column | None = "power"
    departure: TimeColumns | None = "departure"


class DrawSource(Source):
    """Hot water drawn. Without a `device` column, each file is one home."""

    device: Column | None = "device"
    time: TimeColumns = "time"
    volume: Column = "volume"
    unit: Annotated[str, units.one_of(units.VOLUME | units.FLOW)] = "L"
    cumulative: bool = False

    @field_validator("cumulative")
    @classmethod
    def _check_counter(cls, cumulative: bool, info: ValidationInfo) -> bool:
        if cumulative and info.data.get("unit") in units.FLOW:
            raise ValueError('a counter holds a volume, not a flow; set unit to "L", "m3" or "gal"')
        return cumulative
