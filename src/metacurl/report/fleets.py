"""The report of a backtest."""

import math
from pathlib import Path

import pandas as pd

from metacurl.fleet import Backtest
from metacurl.report import fleet_plots as plots
from metacurl.report import fleet_tables as tables
from metacurl.report.fleet_tables import money
from metacurl.report.page import Chart, Section, number, percent, render
from metacurl.report.timeline import NOTABLE_SHIFT, Timeline
from metacurl.words import counted

_MOST_LINES = 6
_MOST_GROUPS_DRAWN = 3
_MEANINGS = {
    "metacurl": "learns habits, and makes one plan a day, which each device follows alone.",
    "replan_28d": "the planner of metacurl, on the average habits of the last 28 days.",
    "hindsight": "the optimum, knowing every session and price in advance. Nobody can run it.",
    "on_arrival": "full power from plug-in.",
    "even_spread": "constant power over the stay.",
    "cheapest_hours": "each device takes its cheapest hours, ignoring the others.",
    "thermostat": "heats whenever the tank cools.",
    "night_timer": "heats at night, and when the tank is too cold.",
    "always_on": "every server stays awake.",
    "reactive": "wakes and rests servers by the load just seen.",
}


def fleet_page(result: Backtest) -> str:
    """`report.html` for a backtest, with whichever controllers and devices it had."""
    timeline = Timeline(result)
    first, last = map(_date, timeline.days[[0, -1]])
    period = first if first == last else f"{first} to {last}"
    title = f"Backtest of {Path(result.fleet.name).name}, {period}"
    parts = (_costs, _days, _load, _comfort, _habits, _inputs, _controllers)
    sections = [section for part in parts if (section := part(timeline))]
    return render(title, _headline(timeline), sections, _tiles(timeline))


def _date(day: pd.Timestamp) -> str:
    return f"{day.day} {day:%B %Y}"


def _amount(timeline: Timeline, amount: float) -> str:
    return f"{money(amount)} {timeline.result.fleet.currency}".strip()


def _difference(timeline: Timeline, other: str) -> float:
    controllers = timeline.result.controllers
    return controllers[other]["total"] - controllers[timeline.subject]["total"]


def _against(timeline: Timeline, other: str) -> str:
    saved, share = _difference(timeline, other), timeline.result.saving(timeline.subject, other)
    size = percent(abs(share)) if math.isfinite(share) else _amount(timeline, abs(saved))
    if not any(digit in size for digit in "123456789"):
        return f"about the same as {other}"
    return f"{size} {'less' if saved > 0 else 'more'} than {other}"


def _headline(timeline: Timeline) -> str:
    result, subject, reference = timeline.result, timeline.subject, timeline.reference
    total = _amount(timeline, result.controllers[subject]["total"])
    sentence = f"Over {counted(len(timeline.days), 'day')}, {subject} cost {total}"
    if reference:
        sentence += f": {_against(timeline, reference)}"
    if len(result.rules) > 1 and result.best_rule != subject:
        if result.best_rule != reference:
            sentence += f", and {_against(timeline, str(result.best_rule))}"
        sentence += ", the best simple rule"
    return sentence + "."


def _tiles(timeline: Timeline) -> dict[str, str]:
    controllers, reference = timeline.result.controllers, timeline.reference
    own, tiles = controllers[timeline.subject], {}
    if reference:
        saved = _difference(timeline, reference)
        label = f"{'saved' if saved >= 0 else 'lost'} against {reference}"
        tiles[label] = _amount(timeline, abs(saved))
        # A total may be mostly comfort or congestion, which no bill shows.
        bill = controllers[reference]["energy_cost"] - own["energy_cost"]
        if money(bill) != money(saved):
            label = f"{'less' if bill >= 0 else 'more'} paid for energy"
            tiles[label] = _amount(timeline, abs(bill))
        if "hindsight" in controllers and saved > 0:
            possible = saved - _difference(timeline, "hindsight")
            if possible >= saved:
                tiles["of the saving that hindsight allows"] = percent(saved / possible)
    shown = [("peak_kw", "peak", "kW")]
    if any(each["unmet_kwh"] > 1e-3 for each in controllers.values()):
        shown.append(("unmet_kwh", "unmet", "kWh"))
    for key, label, unit in shown:
        if reference:
            label += f", against {number(round(controllers[reference][key], 3))}\u00a0{unit}"
        tiles[label] = f"{number(round(own[key], 3))}\u00a0{unit}"
    if "breaches" in own:
        others = f", against {controllers[reference]['breaches']:,}" if reference else ""
        tiles[f"over capacity{others}"] = counted(own["breaches"], "step")
    return tiles


def _costs(timeline: Timeline) -> Section:
    result, charts = timeline.result, []
    if timeline.reference:
        charts.append(_saving_chart(timeline, timeline.reference, timeline.by_cost))
    if (best := result.best_rule) and best not in timeline.pair:
        planners = [name for name in timeline.by_cost if name not in result.rules]
        charts.append(_saving_chart(timeline, best, planners))
    notes = [f"Note: {note.rstrip('.')}." for note in result.notes]
    return Section("What each controller would have cost", notes, [tables.costs(timeline)], charts)


def _saving_chart(timeline: Timeline, against: str, others: list[str]) -> Chart:
    result = timeline.result
    names = [name for name in dict.fromkeys([timeline.subject, *others]) if name != against]
    caption = "Above zero, a controller has cost less so far."
    totals = [(result.step_costs[n].sum(), own["total"]) for n, own in result.controllers.items()]
    if not all(math.isclose(*pair, rel_tol=1e-6) for pair in totals):
        caption = "The cost of the load alone. The totals also count comfort."
    figure = plots.cumulative_saving(timeline, names[:_MOST_LINES], against)
    return Chart(f"Cumulative saving on {against}", caption, figure)


def _days(timeline: Timeline) -> Section:
    ranked, text = timeline.ranked_days, []
    chosen = {"A typical day": len(ranked) // 2, "The worst day": 0}
    charts = [
        _day_chart(timeline, title, place)
        for title, place in (chosen if len(ranked) > 1 else {"The day": 0}).items()
    ]
    if len(ranked) > 1 and timeline.reference:
        losing = int((ranked < -1e-9).sum())
        text.append(
            f"Days are ranked by what {timeline.subject} saved on the load of {timeline.reference}"
            f". It cost more on {f'{losing:,}' if losing else 'none'} of the {len(ranked):,} days. "
            "Load that moves across the start of a day counts on the day that it moves to."
        )
    if (coverage := timeline.result.band_coverage) is not None:
        text.append(
            "The band is the load that the day's plan expected. It is meant to hold the load in "
            f"90% of steps, and held it in {percent(coverage)}."
        )
    return Section("Days", [" ".join(text)] if text else [], charts=charts)


def _day_chart(timeline: Timeline, title: str, place: int) -> Chart:
    day, value = timeline.ranked_days.index[place], timeline.ranked_days.iloc[place]
    outcome = f"cost {_amount(timeline, value)}"
    if timeline.reference:
        outcome = f"{'saved' if value >= 0 else 'lost'} {_amount(timeline, abs(value))}"
    caption = f"From {day:%A} {_date(day)}: {timeline.subject} {outcome}."
    return Chart(title, caption, plots.one_day(timeline, day))


def _load(timeline: Timeline) -> Section:
    load, settings = timeline.result.load, timeline.result.fleet.settings
    heat = plots.by_hour_and_day(timeline, {name: load[name] for name in timeline.pair}, "kW")
    with_base = settings.objective.capacity_kw and "base_load" in load
    peaks = "The devices and the base load together." if with_base else "The devices together."
    charts = [
        Chart("Load by hour and day", f"Each column is a day, in {settings.timezone}.", heat),
        Chart("Daily peaks", peaks, plots.daily_peaks(timeline)),
    ]
    return Section("Load and peaks", tables=[tables.peaks(timeline)], charts=charts)


def _comfort(timeline: Timeline) -> Section:
    return Section("Comfort", tables=tables.comfort(timeline))


def _habits(timeline: Timeline) -> Section | None:
    beliefs, groups = timeline.result.beliefs, timeline.result.fleet.groups
    if beliefs is None:
        return None
    text, charts = [], []
    for index, group in enumerate(groups):
        own = beliefs[beliefs["group"] == group.name]
        changes = timeline.changes_of_mind(own["believed"])
        text.append(_changes_in_words(timeline, group.name, changes))
        if index < _MOST_GROUPS_DRAWN:
            figure = plots.habits(timeline, own, changes)
            charts.append(Chart(f"How much: {group.name}", f"In {group.habit}.", figure))
        if len(groups) == 1:
            panels = {"expected": own["believed"], "seen": own["seen"]}
            figure = plots.by_hour_and_day(timeline, panels, "each step")
            charts.append(Chart(f"When: {group.name}", "The same, by hour and day.", figure))
    text.append(
        "A change of mind is a day whose expected hourly pattern differs from that of a week "
        f"before by {NOTABLE_SHIFT:.0%} or more, where 100% is no overlap. The largest are shown."
    )
    return Section("What metacurl believed about habits", text, charts=charts)


def _changes_in_words(timeline: Timeline, group: str, changes: pd.Series) -> str:
    if len(timeline.days) <= 7:
        return f"For {group}, the period is too short to show a change of mind."
    if changes.empty:
        return f"For {group}, it did not change its mind."
    days = "; ".join(f"{_date(day)} ({shift:.0%})" for day, shift in changes.items())
    return f"For {group}, it changed its mind most on {days}."


def _inputs(timeline: Timeline) -> Section:
    text = [f"{entry}." for entry in timeline.result.fleet.log.entries]
    ending = "input-log.csv lists every line." if text else "Nothing: every row was read as it is."
    return Section("What was dropped or repaired", [*text, ending])


def _controllers(timeline: Timeline) -> Section:
    names = [part for name in timeline.result.controllers for part in name.split("+")]
    terms = {name: _MEANINGS[name] for name in names if name in _MEANINGS}
    mixed = len(names) > len(timeline.result.controllers)
    text = ["A name with + has one rule for each kind of device."] if mixed else []
    return Section("The controllers", text, terms=terms)
