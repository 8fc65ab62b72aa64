"""The tables of a backtest's report."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from metacurl.report.page import Table, number, percent
from metacurl.report.timeline import Timeline

_COMFORT = {
    "unmet_kwh": "unmet kWh",
    "unmet_share": "share unmet",
    "unmet_kwh_per_day_mean_home": "kWh a day unmet, mean home",
    "unmet_kwh_per_day_worst_5_percent": "kWh a day unmet, worst 5%",
}


def money(amount: float, beside: float | None = None) -> str:
    """Whole units when the amount, or the largest one `beside` it, is in the thousands."""
    decimals = 0 if abs(amount if beside is None else beside) >= 1000 else 2
    return f"{round(amount, decimals) + 0.0:,.{decimals}f}"


def _table(
    timeline: Timeline,
    figures: Mapping[str, Mapping[str, Any]],
    columns: Mapping[str, str],
    caption: str,
) -> Table:
    """A row for each controller that has figures, and a column for each that some have."""
    names = [name for name in timeline.by_cost if name in figures]
    keys = [key for key in columns if any(key in own for own in figures.values())]
    dearest = max(abs(own["total"]) for own in timeline.result.controllers.values())
    rows = [
        [name, *(_cell(key, figures[name].get(key), dearest) for key in keys)] for name in names
    ]
    bold = {
        (row, column)
        for row, name in enumerate(names)
        for column in range(len(keys) + 1)
        if name == timeline.subject
    }
    return Table(["controller", *(columns[key] for key in keys)], rows, caption, bold=bold)


def _cell(key: str, value: float | None, dearest: float) -> str:
    show: Callable[[float], str] = number
    if key == "total" or key.endswith("_cost"):
        show = partial(money, beside=dearest)
    elif key == "saving" or key.endswith("_share"):
        show = percent
    elif isinstance(value, int):
        show = "{:,}".format
    return "–" if value is None else show(round(value, 9))


def _in_words(keys: Iterable[str]) -> dict[str, str]:
    return {key: key.replace("_", " ") for key in keys}


def costs(timeline: Timeline) -> Table:
    result, reference = timeline.result, timeline.reference
    figures = {
        name: own | ({"saving": result.saving(name, reference)} if reference else {})
        for name, own in result.controllers.items()
    }
    parts = (k for own in figures.values() for k, v in own.items() if k.endswith("_cost") and v)
    columns = {"total": "total", "saving": "saving", **_in_words(parts)}
    columns |= {"energy_kwh": "kWh", "carbon_kg": "kg of CO₂"}
    caption = f"Costs are in {result.fleet.currency}. " if result.fleet.currency else ""
    if reference:
        caption += f"The saving is on the total of {reference}."
    return _table(timeline, figures, columns, caption)


def peaks(timeline: Timeline) -> Table:
    columns = {
        "peak_kw": "peak kW",
        "breaches": "steps over capacity",
        "worst_breach_kw": "worst excess kW",
    }
    caption = "The devices' highest mean load in any step."
    return _table(timeline, timeline.result.controllers, columns, caption)


def comfort(timeline: Timeline) -> list[Table]:
    """For each group, whatever its kind reports beside energy and money."""
    tables, controllers = [], timeline.result.controllers
    for group in timeline.result.fleet.groups:
        figures = {
            n: own["groups"][group.name] for n, own in controllers.items() if "groups" in own
        }
        keys = (
            k for own in figures.values() for k in own if not k.endswith(("_cost", "energy_kwh"))
        )
        columns = {key: _COMFORT.get(key, words) for key, words in _in_words(keys).items()}
        caption = f"Group {group.name}."
        if group.kind == "ev":
            caption += " Unmet energy includes needs that no charger could meet in the stay."
        elif group.kind == "servers":
            columns.pop("unmet_kwh", None)
        if figures:
            tables.append(_table(timeline, figures, columns, caption))
    return tables or [_table(timeline, controllers, _COMFORT, "")]
