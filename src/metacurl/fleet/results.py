"""What a backtest found."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from metacurl.fleet.fleet import Fleet, write_tables
from metacurl.fleet.plans import DayPlan
from metacurl.writing import write_text


@dataclass(frozen=True, repr=False, eq=False)
class Backtest:
    """Every frame with a `time` column has one row for each step of the period, in UTC."""

    fleet: Fleet  # .name .currency .calendar .settings .groups .log
    controllers: dict[str, dict[str, Any]]  # total, *_cost, energy_kwh, unmet_kwh, peak_kw, ...
    rules: tuple[str, ...]  # the simple rules; the first is what the devices do when left alone
    load: pd.DataFrame  # time, devices, price, other signals in use, and each controller's kW
    step_costs: pd.DataFrame  # time and each controller's cost of load; comfort is not in it
    expected: pd.DataFrame | None  # time, and expected_kw, low_kw, high_kw of `metacurl`
    beliefs: pd.DataFrame | None  # time, group, believed, seen: parts of each group's `habit`
    details: dict[str, pd.DataFrame]  # per-session, per-home, breaches
    plans: list[DayPlan]  # those of `metacurl`, if they were asked for
    notes: tuple[str, ...]

    @property
    def best_rule(self) -> str | None:
        return min(self.rules, key=lambda name: self.controllers[name]["total"], default=None)

    def saving(self, name: str, against: str) -> float:
        """The share of the cost of `against` that `name` saves; NaN if that cost is 0."""
        own, other = (self.controllers[each]["total"] for each in (name, against))
        return (other - own) / abs(other) if other else float("nan")

    @property
    def band_coverage(self) -> float | None:
        """The share of steps whose load lay within the 90% band of the day's plan."""
        if self.expected is None:
            return None
        low, high = self.expected["low_kw"] - 1e-9, self.expected["high_kw"] + 1e-9
        return float(self.load["metacurl"].between(low, high).mean())

    def to_frame(self) -> pd.DataFrame:
        """One row for each controller."""
        return (
            pd.DataFrame(self.controllers).T.drop(columns="groups", errors="ignore").astype(float)
        )

    def summary(self) -> dict[str, Any]:
        """What `summary.json` holds."""
        calendar = self.fleet.calendar
        ends = calendar.position(self.load["time"].iloc[[0, -1]])
        return {
            "period": [calendar.day_of(step).date.isoformat() for step in ends],
            "timezone": calendar.zone.key,
            "steps": len(self.load),
            "step_hours": calendar.hours,
            "currency": self.fleet.currency,
            "objective": self.fleet.settings.objective.model_dump(),
            "sessions": sum(
                len(f) for name, f in self.details.items() if name.startswith("per-session")
            ),
            "best_rule": self.best_rule,
            "band_coverage": self.band_coverage,
            "controllers": self.controllers,
            "input_log": [
                {"file": Path(e.file).name, "action": e.action, "reason": e.reason, "rows": e.count}
                for e in self.fleet.log.entries
            ],
            "notes": list(self.notes),
        }

    def write(self, folder: str | os.PathLike[str]) -> None:
        """Write `summary.json`, `load.csv` and the other tables."""
        tables = {"load": self.load, "input-log": self.fleet.log.to_frame(), **self.details}
        if self.expected is not None:
            tables["expected"] = self.expected
        write_tables(tables, folder, self.fleet)
        write_text(json.dumps(self.summary(), indent=2) + "\n", Path(folder) / "summary.json")

    def __repr__(self) -> str:
        totals = ", ".join(
            f"{name}={each['total']:,.2f}" for name, each in self.controllers.items()
        )
        return f"Backtest({totals})"
