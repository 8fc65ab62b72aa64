"""The state file: what a fleet's loop has learnt, and the day up to which it has."""

import datetime as dt
import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from metacurl.errors import InputError
from metacurl.fleet.calendar import Day
from metacurl.fleet.fleet import Fleet
from metacurl.fleet.loop import DailyLoop
from metacurl.online.state import Arrays
from metacurl.online.store import read_arrays, write_arrays

_KIND = "fleet state"


class Stored(NamedTuple):
    arrays: Arrays
    last_day: Day


def _identity(fleet: Fleet) -> dict[str, Any]:
    """The settings that give stored arrays their meaning. All others may change freely."""
    settings = fleet.settings
    identity: dict[str, Any] = {
        "timezone": settings.timezone,
        "step": f"{fleet.calendar.hours * 60:g}min",
        "day_start": f"{settings.day_start:%H:%M}",
        "seed": settings.seed,
        "the list of [[devices]]": [f"{group.name} ({group.kind})" for group in fleet.groups],
    }
    for group in fleet.groups:
        identity |= {f"{key} of {group.name}": value for key, value in group.identity.items()}
    return identity


def save(loop: DailyLoop, last: Day, path: Path) -> None:
    header = {"identity": json.dumps(_identity(loop.fleet)), "last_day": last.date.isoformat()}
    write_arrays(path, loop.export() | {k: np.array(v) for k, v in header.items()}, kind=_KIND)


def load(fleet: Fleet) -> Stored | None:
    """None if there is no state file yet."""
    if fleet.state_file is None or not fleet.state_file.exists():
        return None
    arrays = read_arrays(fleet.state_file, kind=_KIND)
    stored = json.loads(str(arrays["identity"]))
    for key, value in _identity(fleet).items():
        if stored.get(key) != value:
            raise InputError(
                f"{fleet.name} no longer fits its state, {fleet.state_file}: {key} was "
                f"{stored.get(key)} and is now {value}. Change it back, or move the state file "
                "away, and the habits will be learnt again from the history."
            )
    return Stored(arrays, fleet.calendar.day(dt.date.fromisoformat(str(arrays["last_day"]))))
