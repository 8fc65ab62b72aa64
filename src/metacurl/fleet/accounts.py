"""Adding up what each controller's load cost."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from metacurl.fleet.calendar import Day, steps_of
from metacurl.fleet.costs import Tariff
from metacurl.fleet.devices import Replay
from metacurl.fleet.fleet import Fleet
from metacurl.model.validation import Floats

_BREACH_KW = 1e-6  # below this, an excess is rounding


@dataclass(frozen=True)
class Run:
    """One group under one controller, and its load on each day."""

    replay: Replay
    loads: list[Floats] = field(default_factory=list)


class Accounts:
    """The figures of each controller over a period, at the true prices."""

    def __init__(self, fleet: Fleet, days: Sequence[Day]) -> None:
        self._fleet, self._period = fleet, steps_of(days)
        self._times = fleet.calendar.times(self._period)
        self._devices = np.concatenate([np.full(len(d.steps), fleet.devices(d)) for d in days])
        self.tariff = Tariff.of(
            fleet.settings.objective, self._signal, self._devices, fleet.calendar.hours
        )
        self.figures: dict[str, dict[str, Any]] = {}
        self._loads: dict[str, Floats] = {}
        self._runs: dict[str, Sequence[Run]] = {}

    def _signal(self, name: str) -> Floats:
        return self._fleet.market.actual(name, self._period)

    def add_runs(self, name: str, runs: Sequence[Run]) -> None:
        hours, self._runs[name] = self._fleet.calendar.hours, runs
        price = max(float(np.sum(list(self.tariff.slopes.values()), axis=0).mean()) / hours, 0.0)
        loads = [np.concatenate(run.loads) for run in runs]
        groups = {
            group.name: {"energy_kwh": float(hours * load.sum())} | run.replay.figures(price)
            for group, run, load in zip(self._fleet.groups, runs, loads, strict=True)
        }
        sums: Counter[str] = Counter()
        for figures in groups.values():
            sums.update(
                {k: v for k, v in figures.items() if k.endswith("_cost") or k == "unmet_kwh"}
            )
        self.add(name, np.sum(loads, axis=0), dict(sums))
        self.figures[name]["groups"] = groups

    def add(self, name: str, load: Floats, others: dict[str, float]) -> None:
        hours, self._loads[name] = self._fleet.calendar.hours, load
        figures = {
            part: float(cost.sum()) for part, cost in self.tariff.parts(load).items()
        } | others
        total = sum(value for key, value in figures.items() if key.endswith("_cost"))
        figures |= {"energy_kwh": float(hours * load.sum()), "peak_kw": float(load.max())}
        if "carbon" in self._fleet.market.signals:
            figures["carbon_kg"] = float(hours * load @ self._signal("carbon"))
        if self.tariff.room is not None:
            excess = load - self.tariff.room
            figures["breaches"] = int((excess > _BREACH_KW).sum())
            figures["worst_breach_kw"] = float(excess.max(initial=0))
        self.figures[name] = {"total": total} | figures

    def load(self) -> pd.DataFrame:
        signals = {name: self._signal(name) for name in ("price", *self._fleet.market.signals)}
        return pd.DataFrame({"time": self._times, "devices": self._devices} | signals | self._loads)

    def step_costs(self) -> pd.DataFrame:
        costs = {name: sum(self.tariff.parts(load).values()) for name, load in self._loads.items()}
        return pd.DataFrame({"time": self._times} | costs)

    def details(self) -> dict[str, pd.DataFrame]:
        """A table for each group's sessions or homes, and one of every breach of the capacity."""
        tables = {}
        for index, group in enumerate(self._fleet.groups):
            if (subjects := group.subjects(self._period)) is not None:
                results = {
                    id(runs[index]): (name, runs[index])
                    for name, runs in reversed(self._runs.items())
                }
                columns = [
                    pd.DataFrame(run.replay.details()).add_prefix(f"{name}_")
                    for name, run in reversed(results.values())
                ]
                noun = f"per-{group.subject}"
                name = noun if len(self._fleet.groups) == 1 else f"{noun}-{group.name}"
                tables[name] = pd.concat([subjects, *columns], axis=1)
        if self.tariff.room is not None and self._loads:
            excess = pd.DataFrame(self._loads, self._times).sub(self.tariff.room, axis=0)
            breaches = excess.rename_axis(columns="controller").stack().rename("excess_kw")
            tables["breaches"] = breaches[breaches > _BREACH_KW].reset_index()
        return tables
