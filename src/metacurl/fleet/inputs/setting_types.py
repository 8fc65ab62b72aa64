"""Types of setting that take what people type, and explain what they cannot take."""

import datetime as dt
import os
import re
import zoneinfo
from functools import cache
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, ValidationInfo

from metacurl.words import fold, suggestion

BACKSLASH_ADVICE = (
    "in double quotes a backslash starts an escape, so write a Windows path with forward "
    "slashes (\"C:/data/prices.csv\") or in single quotes ('C:\\data\\prices.csv')"
)


def fold_choice(value: object) -> object:
    return fold(value) if isinstance(value, str) else value


def resolve_path(value: object, info: ValidationInfo) -> Path:
    """The path, taken from the folder of the settings file if it is relative."""
    if not isinstance(value, str | os.PathLike) or not str(value).strip():
        raise ValueError('write the path of a file, such as "prices.csv"')
    text = os.fspath(value)
    if re.search(r"[\x00-\x1f]", text):
        raise ValueError(BACKSLASH_ADVICE)
    path = Path(os.path.expanduser(text.strip().replace("\\", "/")))  # noqa: PTH111 (never raises)
    return (info.context or {}).get("folder", Path()) / path


@cache
def _zones() -> dict[str, str]:
    return {fold(name): name for name in sorted(zoneinfo.available_timezones())}


def _zone_name(name: str) -> str:
    if zone := _zones().get(fold(name).replace(" ", "_")):
        return zone
    raise ValueError(
        f"this is not the name of a time zone{suggestion(name, _zones().values())}; "
        'write one such as "Europe/Oslo" or "UTC"'
    )


def _clock_time(value: object) -> dt.time:
    if isinstance(value, dt.time) and value.tzinfo is None:
        return value
    match = re.fullmatch(r"(\d\d?)(?:[:.](\d\d)(?::00)?|(?= ?[ap]m)) ?([ap]m)?", fold(str(value)))
    if isinstance(value, str) and match:
        hour, minute = int(match[1]), int(match[2] or 0)
        if match[3] and hour <= 12:
            hour = hour % 12 + 12 * (match[3] == "pm")
        if hour < 24 and minute < 60:
            return dt.time(hour, minute)
    raise ValueError('write a time of day from "00:00" to "23:59", in quotes')


AnyCase = BeforeValidator(fold_choice)
"""Marks a choice among lower-case words, as in `Annotated[Literal["on", "off"], AnyCase]`."""

FilePath = Annotated[Path, BeforeValidator(resolve_path)]
TimeZone = Annotated[str, AfterValidator(_zone_name)]
ClockTime = Annotated[dt.time, BeforeValidator(_clock_time)]
