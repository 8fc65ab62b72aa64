"""The fleet file."""

import datetime as dt
import re
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from metacurl.fleet.devices.settings import DeviceSettings
from metacurl.fleet.inputs import (
    AnyCase,
    CarbonSource,
    ClockTime,
    FilePath,
    PowerSource,
    PriceSource,
    Settings,
    TimeZone,
)

MOST_DAYS = 3660
MOST_GROUPS = 32
SIGNALS = ("price", "carbon", "base_load", "target")
FIRST_DATE, LAST_DATE = dt.date(1971, 1, 1), dt.date(2199, 12, 31)

Known = Annotated[Literal["past", "day-ahead"], AnyCase]


def _step(value: object) -> dt.timedelta:
    if isinstance(value, str):
        match = re.fullmatch(
            r"(\d*\.?\d+) ?(h|m)(?:ours?|r|in|ins|inutes?)?", value.strip().lower()
        )
        if match:
            value = dt.timedelta(minutes=min(float(match[1]), 999) * (60 if match[2] == "h" else 1))
    if not isinstance(value, dt.timedelta) or value.total_seconds() not in (900, 1800, 3600):
        raise ValueError('write "15min", "30min" or "1h"')
    return value


class Carbon(CarbonSource):
    known: Known = "past"


class BaseLoad(PowerSource):
    known: Known = "past"


class Target(PowerSource):
    known: Known = "day-ahead"


class ObjectiveSettings(Settings):
    """What a step costs, beside its energy."""

    congestion: float = Field(default=0.0, ge=0)
    carbon_price: float = Field(default=0.0, ge=0)
    flatten: float = Field(default=0.0, ge=0)
    follow: float = Field(default=0.0, ge=0)
    capacity_kw: float | None = Field(default=None, gt=0)


class FleetSettings(Settings):
    """A whole fleet file. `check` takes any subset of its tables."""

    note: str | None = None  # shown with the results
    timezone: TimeZone
    step: Annotated[dt.timedelta, BeforeValidator(_step)] = dt.timedelta(hours=1)
    day_start: ClockTime = dt.time(0)
    period: tuple[dt.date, dt.date] | None = None
    seed: int = Field(0, ge=0, lt=2**63)
    state_file: FilePath | None = None
    devices: list[DeviceSettings] = Field(default_factory=list, max_length=MOST_GROUPS)
    price: PriceSource | None = None
    carbon: Carbon | None = None
    base_load: BaseLoad | None = None
    target: Target | None = None
    objective: ObjectiveSettings = ObjectiveSettings()

    @field_validator("period")
    @classmethod
    def _check_period(cls, period: tuple[dt.date, dt.date] | None) -> object:
        if period and not FIRST_DATE <= period[0] <= period[1] <= LAST_DATE:
            raise ValueError("give the first day and then the last, in the years 1971 to 2199")
        if period and (period[1] - period[0]).days >= MOST_DAYS:
            raise ValueError(f"a period has at most {MOST_DAYS:,} days; split it into several")
        return period

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if (60 * self.day_start.minute + self.day_start.second) % self.step.total_seconds():
            raise ValueError(f"day_start {self.day_start:%H:%M} must be the start of a step")
        for key, table in (
            ("carbon_price", "carbon"),
            ("flatten", "base_load"),
            ("follow", "target"),
        ):
            if getattr(self.objective, key) and getattr(self, table) is None:
                raise ValueError(f"[objective] {key} needs a [{table}] table that names its file")
        names = [name.casefold() for name in self.group_names]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"two [[devices]] groups have the name {name!r}; rename one")
        return self

    @property
    def group_names(self) -> list[str]:
        """Each group's name: its own, or else its kind, with a number from the second on."""
        kinds = [group.kind for group in self.devices if not group.name]
        numbers = iter(kinds[: index + 1].count(kind) for index, kind in enumerate(kinds))
        return [g.name or f"{g.kind}-{next(numbers)}".removesuffix("-1") for g in self.devices]
