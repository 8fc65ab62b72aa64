"""A fleet file together with the inputs that it names."""

import copy
import datetime as dt
import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from metacurl.csv_output import write_csv
from metacurl.errors import InputError
from metacurl.fleet.calendar import Calendar, Day, steps_of
from metacurl.fleet.devices import KINDS, Setting
from metacurl.fleet.inputs import InputLog, load_settings, read_series
from metacurl.fleet.inputs.files import find_files
from metacurl.fleet.inputs.sources import PUBLISHED
from metacurl.fleet.market import Market, Signal
from metacurl.fleet.settings import MOST_DAYS, SIGNALS, FleetSettings
from metacurl.model import Dynamics
from metacurl.model.validation import Floats

FleetSource: TypeAlias = "Fleet | str | os.PathLike[str] | Mapping[str, Any]"


class Fleet:
    """Reads a fleet file, or a mapping with the same keys in which `file` may be a DataFrame."""

    def __init__(self, source: str | os.PathLike[str] | Mapping[str, Any]) -> None:
        self.settings = settings = load_settings(source, FleetSettings)
        self.name, self.state_file = "the fleet", settings.state_file
        if not isinstance(source, Mapping):
            self.name = str(source)
            self.state_file = settings.state_file or Path(source).with_suffix(".state.npz")
        self.calendar = Calendar(settings.timezone, settings.step, settings.day_start)
        self.currency = settings.price.currency if settings.price else ""
        self.log = InputLog()
        self._tallied: tuple[Day, Floats] | None = None
        self.market = Market(dict(self._signals()))
        setting = Setting(self.calendar, self.market, settings.seed, self.log)
        self.calibrations: list[Floats] = []
        self.groups = self._as_read = [
            KINDS[options.kind](name, setting, options)
            for name, options in zip(settings.group_names, settings.devices, strict=True)
        ]

    @classmethod
    def of(cls, source: FleetSource) -> "Fleet":
        """A fleet that has something to plan."""
        fleet = source if isinstance(source, Fleet) else cls(source)
        if not fleet.groups:
            raise InputError(f"{fleet.name}: there is no [[devices]] table. Add one.")
        objective = fleet.settings.objective
        if not (fleet.settings.price or any(objective.model_dump().values())):
            raise InputError(f"{fleet.name}: nothing costs anything. Add a [price] table.")
        return fleet

    def _signals(self) -> list[tuple[str, Signal]]:
        settings, signals = self.settings, []
        published = settings.price.published if settings.price else PUBLISHED
        for name in SIGNALS:
            if source := getattr(settings, name):
                step = self.calendar.step
                series = read_series(source, timezone=settings.timezone, step=step, log=self.log)
                appears = None if getattr(source, "known", None) == "past" else published
                signals.append((name, Signal(name, source, series, self.calendar, appears)))
        return signals

    def calibrated(self, calibrations: Sequence[Floats]) -> "Fleet":
        """A copy for one run, whose groups' models are settled. Only such a copy builds them."""
        fleet = copy.copy(self)
        fleet.groups = [g.calibrated(c) for g, c in zip(self._as_read, calibrations, strict=True)]
        fleet.calibrations, fleet._tallied = list(calibrations), None
        vars(fleet).pop("dynamics", None)
        return fleet

    def starting_on(self, first: Day) -> "Fleet":
        return self.calibrated([group.calibration(first) for group in self._as_read])

    @cached_property
    def dynamics(self) -> Dynamics:
        return Dynamics.join([group.dynamics for group in self.groups])

    def devices(self, day: Day) -> int:
        return max(sum(group.devices(day) for group in self.groups), 1)

    def tally(self, day: Day) -> Floats:
        """[step, E]: the noise that all groups met in a day."""
        last = self._tallied  # read once, since threads share it
        if last is None or last[0] != day:
            last = self._tallied = day, np.hstack([group.tally(day) for group in self.groups])
        return last[1]

    def period(self) -> list[Day]:
        """The days to backtest: those of the file, or else all that every input covers."""
        calendar, signals = self.calendar, self.market.signals.values()
        if self.settings.period:
            days = calendar.days(*self.settings.period)
        else:
            spans = [g.span for g in self.groups] + [(s.steps.start, s.steps.stop) for s in signals]
            starts, ends = zip(*spans, strict=True)
            first, last = calendar.day_of(max(starts)), calendar.day_of(min(ends))
            days = calendar.days(max(first.date, last.date - dt.timedelta(MOST_DAYS)), last.date)
            days = [day for day in days if max(starts) <= day.first and day.end <= min(ends)]
            if not days:
                raise InputError(
                    f"{self.name}: no whole day is covered by all the files; one begins at "
                    f"{calendar.describe(max(starts))}, and one ends at "
                    f"{calendar.describe(min(ends))}. Give files for the same days, or set period."
                )
        steps = steps_of(days)
        for signal in signals:
            signal.require(steps, "Shorten period in the fleet file, or add the missing rows.")
        for group in self.groups:
            first_row, last_row = group.span
            overlaps = first_row < steps.stop and last_row >= steps.start
            covers = first_row <= steps.start and last_row >= steps.stop
            if not (covers if group.logs_every_step else overlaps):
                raise InputError(
                    f"{self.name}: the history of {group.name} runs from "
                    f"{calendar.describe(first_row)} to {calendar.describe(last_row)}, which does "
                    f"not cover the days {days[0].date} to {days[-1].date}. Change period."
                )
        return days

    def inputs(self) -> dict[str, pd.DataFrame]:
        """Every input as it was understood, by the name of the file that `write` gives it."""
        series = {name: signal.series for name, signal in self.market.signals.items()}
        tables = {name: each.rename_axis("time").reset_index() for name, each in series.items()}
        return tables | {f"history-{group.name}": group.history for group in self.groups}

    def write(self, folder: str | os.PathLike[str]) -> None:
        """Write the inputs as understood, and the rows that were dropped or repaired."""
        write_tables(self.inputs() | {"input-log": self.log.to_frame()}, folder, self)

    def __repr__(self) -> str:
        return f"Fleet({self.name!r}, groups={[group.name for group in self.groups]})"


def input_files(settings: FleetSettings) -> list[Path]:
    histories = [group.history for group in settings.devices]
    sources = [*(getattr(settings, name) for name in SIGNALS), *histories]
    named = [each.file for each in sources if each and not isinstance(each.file, pd.DataFrame)]
    return [path for patterns in named for path in find_files(patterns)]


def write_tables(
    tables: Mapping[str, pd.DataFrame], folder: str | os.PathLike[str], fleet: Fleet
) -> None:
    """Write NAME.csv for each table, unless one of them would replace an input."""
    paths = {name: Path(folder) / f"{name}.csv" for name in tables}
    inputs = input_files(fleet.settings)
    for path in paths.values():
        if path.exists() and any(map(path.samefile, inputs)):
            raise InputError(
                f"{path} is an input of {fleet.name}, and would be overwritten. "
                "Choose another folder for the output."
            )
    for name, path in paths.items():
        write_csv(tables[name], path)
