"""Pictures of a backtest."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from metacurl.report import style
from metacurl.report.timeline import Timeline

_DAY = pd.Timedelta(days=1)
_SIGNALS = {"base_load": ("base load", ":"), "target": ("target", "--")}


def _colours(timeline: Timeline) -> dict[str, str]:
    """One colour for each controller, the same in every picture."""
    return style.colours(
        dict.fromkeys([*timeline.pair, *timeline.result.controllers]), first=timeline.subject
    )


def _show_dates(axes: Axes, days: pd.DatetimeIndex) -> None:
    count = len(days)
    if count > 100:
        ticks = pd.date_range(days[0], days[-1], freq=f"{-(-count // 140)}MS")
    else:
        ticks = days[:: next(gap for gap in (1, 2, 4, 7, 14, 21) if 5 * gap >= count)]
    labels = [f"{day:%b %Y}" if count > 100 else f"{day.day} {day:%b}" for day in ticks]
    axes.set_xticks(dates.date2num(ticks), labels)
    axes.set_xlim(*dates.date2num([days[0], days[-1] + _DAY]))


def _by_day(axes: Axes, values: pd.Series, colour: str, width: float = 1.3) -> object:
    """A flat step for each day, which shows even when there is only one."""
    edges = dates.date2num([*values.index, values.index[-1] + _DAY])
    heights = [*values, values.iloc[-1]]
    return axes.plot(edges, heights, drawstyle="steps-post", color=colour, lw=width)[0]


def cumulative_saving(timeline: Timeline, names: Sequence[str], against: str) -> Figure:
    currency, colours = style.plain(timeline.result.fleet.currency), _colours(timeline)
    figure, axes = style.new_chart("", f"saved so far, {currency}".rstrip(", "))
    ends, lines = dates.date2num([timeline.days[0], *timeline.days + _DAY]), {}
    for name in names:
        saved, own = [0, *timeline.daily_saving(name, against).cumsum()], name == timeline.subject
        (lines[name],) = axes.plot(
            ends, saved, "--" if name == "hindsight" else "-",
            color=colours[name], lw=2.2 if own else 1.2, zorder=2 + own,
        )  # fmt: skip
    axes.axhline(0, color=style.GREY, lw=0.8)
    _show_dates(axes, timeline.days)
    style.add_legend(figure, lines)
    return figure


def one_day(timeline: Timeline, day: pd.Timestamp) -> Figure:
    """The load, above the price."""
    result, steps, colours = timeline.result, timeline.day == day, _colours(timeline)
    load, figure = result.load[steps], style.new_figure(3.6)
    top, bottom = figure.subplots(2, sharex=True, height_ratios=(2.4, 1))
    style.dress(top, "", "load, kW")
    style.dress(bottom, "local time", f"{style.plain(result.fleet.currency) or 'price'}/kWh")
    handles: dict[str, object] = {
        name: top.stairs(load[name], baseline=None, color=colours[name], lw=1.7, zorder=2)
        for name in timeline.pair
    }
    if result.expected is not None:
        band = result.expected[steps]
        handles["90% band"] = top.stairs(
            band["high_kw"], baseline=band["low_kw"], fill=True, color=style.BLUE, alpha=0.13, lw=0
        )
    for signal, (label, dashes) in _SIGNALS.items():
        if signal in load:
            handles[label] = top.stairs(load[signal], baseline=None, color="black", ls=dashes)
    top.set_ylim(bottom=min(0, top.dataLim.ymin))
    bottom.stairs(load["price"], baseline=None, color=style.GREY, lw=1.5)
    bottom.yaxis.set_major_locator(MaxNLocator(3))
    every = round(6 / timeline.calendar.hours)
    labels = timeline.clock[steps].iloc[::every].dt.strftime("%H:%M")
    bottom.set_xticks(range(0, len(load), every), labels)
    style.add_legend(figure, handles)
    return figure


def by_hour_and_day(timeline: Timeline, panels: Mapping[str, ArrayLike], unit: str) -> Figure:
    """A heat map for each series of steps, all on one scale."""
    tables = {name: timeline.by_slot(values).to_numpy().T for name, values in panels.items()}
    figure = style.new_figure(1.2 + 1.2 * len(tables))
    # A few extreme steps would otherwise leave the rest pale.
    top = max(np.nanquantile(table, 0.995) for table in tables.values()) or 1.0
    extent = (*dates.date2num([timeline.days[0], timeline.days[-1] + _DAY]), 24, 0)
    hours = np.arange(-timeline.first_hour % 6, 24, 6)
    labels = [f"{round(timeline.first_hour + hour) % 24:02}:00" for hour in hours]
    stack = figure.subplots(len(tables), sharex=True, squeeze=False)[:, 0]
    for axes, (name, table) in zip(stack, tables.items(), strict=True):
        scale = PowerNorm(0.7, 0, top)
        image = axes.imshow(
            table, "Blues", scale, extent=extent, aspect="auto", interpolation="none"
        )
        axes.set_yticks(hours, labels)
        axes.set_title(style.plain(name), fontsize=10, loc="left")
    _show_dates(stack[-1], timeline.days)
    figure.colorbar(image, ax=stack, label=unit, aspect=30, pad=0.03, ticks=MaxNLocator(4))
    return figure


def daily_peaks(timeline: Timeline) -> Figure:
    load, colours = timeline.result.load, _colours(timeline)
    capacity = timeline.result.fleet.settings.objective.capacity_kw
    base = load.get("base_load", 0) if capacity else 0
    figure, axes = style.new_chart("", "highest load of the day, kW")
    lines = {
        name: _by_day(axes, timeline.daily(load[name] + base, "max"), colours[name])
        for name in timeline.pair
    }
    if capacity:
        lines["capacity"] = axes.axhline(capacity, color="black", ls="--", lw=1)
    axes.set_ylim(bottom=min(0, axes.dataLim.ymin))
    _show_dates(axes, timeline.days)
    style.add_legend(figure, lines)
    return figure


def habits(timeline: Timeline, beliefs: pd.DataFrame, changes: pd.Series) -> Figure:
    figure, axes = style.new_chart("", "each day")
    lines = {
        "seen": _by_day(axes, timeline.daily(beliefs["seen"]), "#a8aeb8", width=1),
        "expected": _by_day(axes, timeline.daily(beliefs["believed"]), style.BLUE),
    }
    for day in changes.index:
        lines["changed its mind"] = axes.axvline(
            dates.date2num(day), color=style.ORANGE, ls="--", lw=1
        )
    axes.set_ylim(bottom=0)
    _show_dates(axes, timeline.days)
    style.add_legend(figure, lines)
    return figure
