"""Reading users' files as they are: settings, time series, sessions, draws and requests."""

from metacurl.fleet.inputs.draws import read_draws
from metacurl.fleet.inputs.log import InputLog, LogEntry
from metacurl.fleet.inputs.requests import read_requests
from metacurl.fleet.inputs.series import read_series
from metacurl.fleet.inputs.sessions import read_sessions
from metacurl.fleet.inputs.setting_types import AnyCase, ClockTime, FilePath, TimeZone
from metacurl.fleet.inputs.settings import Settings, load_settings
from metacurl.fleet.inputs.sources import (
    CarbonSource,
    DrawSource,
    PowerSource,
    PriceSource,
    RequestSource,
    SeriesSource,
    SessionSource,
    Source,
)

__all__ = [
    "AnyCase",
    "CarbonSource",
    "ClockTime",
    "DrawSource",
    "FilePath",
    "InputLog",
    "LogEntry",
    "PowerSource",
    "PriceSource",
    "RequestSource",
    "SeriesSource",
    "SessionSource",
    "Settings",
    "Source",
    "TimeZone",
    "load_settings",
    "read_draws",
    "read_requests",
    "read_series",
    "read_sessions",
]
