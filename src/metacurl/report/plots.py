"""Pictures for research. Each function returns a Matplotlib figure, and shows nothing."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from metacurl.errors import InputError
from metacurl.model import validation as check
from metacurl.model.validation import Floats
from metacurl.offline import Solution
from metacurl.report import style
from metacurl.study import Grid, Run, Study

_MOST_EXPERTS = 8
_LOG_RATIO = 30  # beyond it, a linear axis would press the best learners onto zero


def plot_regret(
    results: Study | Run | Iterable[Run], *, scenario: str | None = None, against: str = "optimum"
) -> Figure:
    """Cumulative regret: each learner's mean, in a band from its lowest to its highest seed.

    Runs with one name are that learner's seeds, and may be judged `against="fixed"`. A study of
    several scenarios needs `scenario`, and its warm-up is left out.
    """
    if isinstance(results, Study):
        if against != "optimum":
            raise InputError("a study has regret against the optimum only; use runs for others")
        regrets, skipped = _study_regrets(results, scenario), results.warm_up
    else:
        runs = [results] if isinstance(results, Run) else results
        regrets, skipped = _run_regrets(runs, against), 0
    figure, axes = style.new_chart("episode", "cumulative regret")
    lines, finals = {}, []
    for name, colour in style.colours(regrets).items():
        curves = np.cumsum(np.array(regrets[name])[:, skipped:], axis=1)
        episodes = skipped + 1 + np.arange(curves.shape[1])
        marker = "o" if len(episodes) == 1 else None
        (lines[name],) = axes.plot(episodes, curves.mean(axis=0), color=colour, marker=marker)
        if len(curves) > 1:
            axes.fill_between(
                episodes, curves.min(0), curves.max(0), color=colour, alpha=0.14, lw=0
            )
        finals.append(curves[:, -1].mean())
    if 0 < _LOG_RATIO * min(finals) < max(finals):
        style.use_log_scale(axes)
        axes.set_ylim(bottom=max(axes.get_ylim()[0], min(finals) / _LOG_RATIO))
        axes.set_ylabel("cumulative regret (log scale)")
    style.add_legend(figure, lines)
    return figure


def _study_regrets(study: Study, scenario: str | None) -> dict[str, list[Floats]]:
    if scenario not in study.scenarios and (scenario or len(study.scenarios) > 1):
        raise InputError(f"scenario must be one of {', '.join(study.scenarios)}, not {scenario!r}")
    trials = [trial for trial in study.trials if scenario in (None, trial.scenario)]
    return {name: [trial.regret(name) for trial in trials] for name in study.learners}


def _run_regrets(runs: Iterable[Run], against: str) -> dict[str, list[Floats]]:
    given = list(runs) if isinstance(runs, Iterable) else []
    if not given or not all(isinstance(each, Run) for each in given):
        raise InputError("plot_regret takes a Study, or one or more results of study.run")
    regrets: dict[str, list[Floats]] = {}
    for each in given:
        seeds = regrets.setdefault(each.name, [])
        seeds.append(each.regret(against))
        if len(seeds[0]) != len(seeds[-1]):
            raise InputError(f"the runs of {each.name} differ in length; give them other names")
    return regrets


def plot_expert_weights(weights: Run | pd.DataFrame) -> Figure:
    """The weights of the heaviest experts over time, from a run or from its `expert_weights`."""
    table = weights.expert_weights() if isinstance(weights, Run) else weights
    if not isinstance(table, pd.DataFrame) or table.empty:
        raise InputError("plot_expert_weights takes a recorded run of a learner that has experts")
    shown = table[table.sum().nlargest(_MOST_EXPERTS).index].fillna(0.0)
    colours = style.colours(shown, first=shown.columns[0])
    rest = (1 - shown.sum(axis=1)).clip(lower=0)
    if rest.max() > 0.005:
        shown, colours = shown.assign(**{"all others": rest}), colours | {"all others": "#d1d5db"}
    figure, axes = style.new_chart("episode", "weight")
    edges = np.append(shown.index, shown.index[-1] + 1) - 0.5
    shares = np.vstack((shown, shown.iloc[-1])).T
    areas = axes.stackplot(edges, shares, colors=list(colours.values()), step="post", lw=0)
    axes.set_ylim(0, 1)
    style.add_legend(figure, dict(zip(colours, areas, strict=True)))
    return figure


def plot_occupancy(
    occupancy: ArrayLike | Mapping[str, ArrayLike], grid: Grid, *, step: int | None = None
) -> Figure:
    """Where the population is on a map, at one `step` or on average over the episode.

    An occupancy is [N, X, A], or a law over states [X]. A mapping gives one titled map for each.
    """
    if not isinstance(grid, Grid):
        raise InputError(f"grid must be a study.Grid, such as a scenario's .grid, not {grid!r}")
    named = occupancy if isinstance(occupancy, Mapping) else {"": occupancy}
    masses = {name: 100 * _mass(each, grid, step) for name, each in named.items()}
    count = check.as_size(len(masses), "the number of occupancies")
    columns = 2 if count == 4 else min(count, 3)
    rows = -(-count // columns)
    figure = style.new_figure(rows * (min(3.6 / columns * grid.height / grid.width, 3) + 0.35))
    # The square root keeps routes visible beside the cells in which mass gathers.
    scale = PowerNorm(0.5, 0, max(mass.max() for mass in masses.values()))
    shades = colormaps["Blues"].with_extremes(bad="#9a948c")
    for place, (name, mass) in enumerate(masses.items(), start=1):
        axes = figure.add_subplot(rows, columns, place, xticks=[], yticks=[])
        cells = np.ma.array(mass.reshape(grid.walls.shape), mask=grid.walls)
        image = axes.imshow(cells, shades, scale, origin="lower", interpolation="none")
        axes.set_title(style.plain(name), fontsize=9.5)
    figure.colorbar(image, ax=figure.axes, label="% of the population", shrink=0.85)
    return figure


def _mass(occupancy: ArrayLike, grid: Grid, step: int | None) -> Floats:
    given = check.as_nonnegative(occupancy, "occupancy")
    if given.ndim == 3:
        steps = slice(None) if step is None else [int(check.as_indices(step, "step", len(given)))]
        given = given[steps].sum(axis=2).mean(axis=0)
    if given.shape != (grid.walls.size,):
        raise InputError(
            f"occupancy has shape {np.shape(occupancy)}, but must be [N, X, A] or [X], "
            f"with X = {grid.walls.size} for {grid!r}"
        )
    return given


def plot_gap(solutions: Solution | Mapping[str, Solution]) -> Figure:
    """The certified gap of `solve` by iteration, for one solution or for several by name."""
    named = solutions if isinstance(solutions, Mapping) else {"": solutions}
    if not named or not all(isinstance(each, Solution) for each in named.values()):
        raise InputError("plot_gap takes what solve returns, or a mapping of names to those")
    figure, axes = style.new_chart("iteration", "gap")
    lines = {}
    for name, colour in style.colours(named, first=next(iter(named))).items():
        iteration, _, gap = named[name].history.T
        (lines[name],) = axes.plot(iteration, gap, color=colour, marker=".", markersize=4)
    if any((each.history[:, 2] > 0).any() for each in named.values()):
        style.use_log_scale(axes)
    axes.margins(x=0.02)
    if isinstance(solutions, Mapping):
        style.add_legend(figure, lines)
    return figure
