"""The [[devices]] tables of a fleet file. Money is in the currency of the prices."""

import datetime as dt
import re
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from metacurl.fleet.inputs import ClockTime, DrawSource, RequestSource, SessionSource, Settings

# SPECpower's figures for an IBM x3550, at 0, 10, ..., 100% load.
_SERVER_WATTS = (58.4, 98.0, 109.0, 118.0, 128.0, 140.0, 153.0, 170.0, 189.0, 205.0, 222.0)


class GroupSettings(Settings):
    name: str | None = None

    @field_validator("name")
    @classmethod
    def _check_name(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r'[^\x00-\x1f/\\:*?"<>|]{1,60}', name):
            raise ValueError(
                'it goes into file names: use 1 to 60 characters, none of / \\ : * ? " < > |'
            )
        return name


class ChargerSettings(GroupSettings):
    kind: Literal["ev"]
    history: SessionSource
    power_kw: float = Field(gt=0, le=2000)
    min_current_a: float = Field(0.0, ge=0)
    volts: float = Field(230.0, gt=0)
    phases: int = Field(1, ge=1, le=3)
    reserve_hours: float = Field(0.0, ge=0)
    shortfall_cost: float = Field(1.0, ge=0)
    ignoring: float = Field(0.0, ge=0, le=1)

    @property
    def min_power_kw(self) -> float:
        return self.min_current_a * self.volts * self.phases / 1000

    @model_validator(mode="after")
    def _check_current(self) -> Self:
        if self.min_power_kw > self.power_kw:
            raise ValueError(f"min_current_a gives {self.min_power_kw:g} kW, more than power_kw")
        return self


class HeaterSettings(GroupSettings):
    kind: Literal["water-heater"]
    history: DrawSource
    volume_l: float = Field(200.0, ge=10, le=10_000)
    power_kw: float = Field(2.2, gt=0, le=200)
    loss_w_per_k: float = Field(2.0, ge=0, le=100)
    band_c: tuple[float, float] = (50.0, 65.0)
    usable_c: float = 40.0
    inlet_c: float = Field(12.0, ge=0)
    room_c: float = Field(20.0, ge=-40, le=50)
    initial_c: float | None = Field(None, ge=0, le=100)
    discomfort_cost: float = Field(5.0, ge=0)
    night: tuple[ClockTime, ClockTime] = (dt.time(22), dt.time(6))
    cheapest_hours: float = Field(8.0, ge=0, le=24)
    volume_error: float = Field(0.0, ge=-0.9, le=9)
    ignoring: float = Field(0.0, ge=0, le=1)

    @model_validator(mode="after")
    def _check_temperatures(self) -> Self:
        if not self.inlet_c < self.usable_c <= self.band_c[0] < self.band_c[1] <= 100:
            raise ValueError(
                "temperatures are in Celsius, and must rise from inlet_c through usable_c and "
                "the two ends of band_c, to at most 100"
            )
        return self


class ServerSettings(GroupSettings):
    kind: Literal["servers"]
    history: RequestSource
    machines: int = Field(ge=1, le=10**6)
    requests_per_second: float = Field(gt=0)
    wake_minutes: float = Field(5.0, ge=0, le=60)
    watts: tuple[Annotated[float, Field(ge=0)], ...] = Field(_SERVER_WATTS, min_length=2)
    sleep_watts: float = Field(5.0, ge=0)
    queue_minutes: float = Field(5.0, gt=0)
    delay_cost: float = Field(ge=0)
    drop_cost: float = Field(ge=0)
    utilisation: float = Field(0.7, gt=0, le=1)
    persistence: float | None = Field(None, ge=0, le=1)


DeviceSettings = Annotated[
    ChargerSettings | HeaterSettings | ServerSettings, Field(discriminator="kind")
]
